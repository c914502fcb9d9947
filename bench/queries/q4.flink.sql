SELECT category, avg(price) AS avg_price
FROM (
    SELECT a.category, max(b.price) AS price
    FROM auction a JOIN bid b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
    GROUP BY a.id, a.category
) AS winners
GROUP BY category
