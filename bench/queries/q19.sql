SELECT *
FROM (
    SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, dateTime, extra) AS place FROM bid
) AS ranked
WHERE place <= 10
