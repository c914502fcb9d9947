WITH neighbours AS (
    SELECT auction, dateTime, price, row_number() OVER bids AS place,
           lead(price) OVER bids AS next_price, lead(dateTime) OVER bids AS next_time
    FROM bid
    WINDOW bids AS (PARTITION BY auction ORDER BY dateTime, bidder, price)
), climbs AS (
    -- Each bid with the top of its climb: the first bid from there on that no higher one follows.
    SELECT auction, dateTime, price,
           first_value(if(next_price > price, NULL, {'place': place, 'price': price, 'next_price': next_price,
                                                     'next_time': next_time}) IGNORE NULLS) OVER onward AS top
    FROM neighbours
    WINDOW onward AS (PARTITION BY auction ORDER BY place ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
)
SELECT auction, min(dateTime) AS started, top.next_time AS ended,
       min(price) AS first_price, top.price AS top_price, top.next_price AS last_price, count(*) - 1 AS rises
FROM climbs
WHERE top.next_price < top.price AND top.next_time < dateTime + INTERVAL 10 SECONDS
GROUP BY auction, top
HAVING count(*) > 1
