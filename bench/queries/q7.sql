SELECT b.auction, b.price, b.bidder, b.dateTime, b.extra
FROM bid b JOIN (
    SELECT max(price) AS price, window_end
    FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))
    GROUP BY window_start, window_end
) AS tops ON b.price = tops.price
WHERE b.dateTime BETWEEN tops.window_end - INTERVAL '10' SECOND AND tops.window_end
