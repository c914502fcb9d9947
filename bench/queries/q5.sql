WITH counts AS (
    SELECT auction, count(*) AS bids, window_start, window_end
    FROM TABLE(HOP(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
    GROUP BY auction, window_start, window_end
), tops AS (
    SELECT max(bids) AS bids, window_start, window_end FROM counts GROUP BY window_start, window_end
)
SELECT c.auction, c.bids
FROM counts c JOIN tops t ON c.window_start = t.window_start AND c.window_end = t.window_end AND c.bids >= t.bids
