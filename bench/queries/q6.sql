WITH ranked AS (
    SELECT a.id, a.seller, b.price, b.dateTime,
           row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.dateTime) AS place
    FROM auction a JOIN bid b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
)
SELECT seller, div(sum(price) OVER recent, count(*) OVER recent) AS avg_price
FROM ranked
WHERE place = 1
WINDOW recent AS (PARTITION BY seller ORDER BY dateTime, id ROWS BETWEEN 10 PRECEDING AND CURRENT ROW)
