SELECT bidder, bids, make_timestamp(n * 10000000) AS window_start, make_timestamp((n + 1) * 10000000) AS window_end
FROM (SELECT bidder, epoch_us(dateTime) // 10000000 AS n, count(*) AS bids FROM bid GROUP BY ALL)
