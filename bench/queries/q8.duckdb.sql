SELECT id, name, make_timestamp(n * 10000000) AS window_start
FROM (SELECT DISTINCT id, name, epoch_us(dateTime) // 10000000 AS n FROM person)
JOIN (SELECT DISTINCT seller AS id, epoch_us(dateTime) // 10000000 AS n FROM auction) USING (id, n)
