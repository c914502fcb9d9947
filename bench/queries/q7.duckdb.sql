SELECT b.auction, b.price, b.bidder, b.dateTime, b.extra
FROM bid b JOIN (
    SELECT max(price) AS price, make_timestamp((epoch_us(dateTime) // 10000000 + 1) * 10000000) AS window_end
    FROM bid GROUP BY ALL
) AS tops ON b.price = tops.price
WHERE b.dateTime BETWEEN tops.window_end - INTERVAL '10' SECOND AND tops.window_end
