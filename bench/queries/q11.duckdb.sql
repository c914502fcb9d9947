-- A pause of more than the gap cannot lie inside a slice as long as the gap, so sessions are runs of slices. That
-- leaves far fewer rows to sort than there are bids.
WITH slices AS (
    SELECT bidder, count(*) AS bids, min(dateTime) AS first_bid, max(dateTime) AS last_bid
    FROM bid GROUP BY bidder, epoch_us(dateTime) // 10000000
), marked AS (
    SELECT *, first_bid > lag(last_bid) OVER (PARTITION BY bidder ORDER BY first_bid) + INTERVAL 10 SECOND AS opens
    FROM slices
), numbered AS (
    SELECT *, count(*) FILTER (WHERE opens) OVER (PARTITION BY bidder ORDER BY first_bid) AS session FROM marked
)
SELECT bidder, sum(bids) AS bids, min(first_bid) AS window_start, max(last_bid) + INTERVAL 10 SECOND AS window_end
FROM numbered GROUP BY bidder, session
