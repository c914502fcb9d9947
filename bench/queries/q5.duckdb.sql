-- Counting slices first is much faster than copying each bid into five windows.
WITH slices AS (
    SELECT auction, epoch_us(dateTime) // 2000000 AS slice, count(*) AS bids FROM bid GROUP BY ALL
), windows AS (
    SELECT auction, slice - back AS first_slice, sum(bids) AS bids FROM slices, range(5) AS hops(back) GROUP BY ALL
)
SELECT auction, bids,
       make_timestamp(first_slice * 2000000) AS window_start,
       make_timestamp((first_slice + 5) * 2000000) AS window_end
FROM windows
