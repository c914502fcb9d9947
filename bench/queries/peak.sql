SELECT auction, started, ended, first_price, top_price, last_price, rises
FROM bid MATCH_RECOGNIZE (
    PARTITION BY auction
    ORDER BY dateTime, bidder, price
    MEASURES A.dateTime AS started, C.dateTime AS ended,
             A.price AS first_price, LAST(B.price) AS top_price, C.price AS last_price, count(B.price) AS rises
    AFTER MATCH SKIP TO LAST C
    PATTERN (A B+ C) WITHIN INTERVAL '10' SECOND
    DEFINE B AS B.price > coalesce(LAST(B.price, 1), A.price),
           C AS C.price < LAST(B.price)
) AS peaks
