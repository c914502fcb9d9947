-- Counting slices first is much faster than copying each bid into five windows.
WITH slices AS (
    SELECT auction, epoch_us(dateTime) // 2000000 AS slice, count(*) AS bids FROM bid GROUP BY ALL
), counts AS MATERIALIZED (
    SELECT auction, slice - back AS first_slice, sum(bids) AS bids FROM slices, range(5) AS hops(back) GROUP BY ALL
), tops AS (
    SELECT first_slice, max(bids) AS bids FROM counts GROUP BY ALL
)
SELECT auction, bids FROM counts JOIN tops USING (first_slice, bids)
