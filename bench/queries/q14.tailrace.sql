CREATE FUNCTION count_char(s TEXT, c TEXT) RETURNS INTEGER RETURN char_length(s) - char_length(replace(s, c, ''));

SELECT auction, bidder, 0.908 * price AS price,
       CASE
           WHEN extract(HOUR FROM dateTime) BETWEEN 8 AND 18 THEN 'dayTime'
           WHEN extract(HOUR FROM dateTime) <= 6 OR extract(HOUR FROM dateTime) >= 20 THEN 'nightTime'
           ELSE 'otherTime'
       END AS time_of_day,
       dateTime, extra, count_char(extra, 'c') AS c_count
FROM bid
WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000
