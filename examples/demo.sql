-- Five million events of an online auction site, from the built-in generator.
CREATE STREAM bid (
    WATERMARK FOR dateTime AS dateTime - INTERVAL '4' SECOND
) WITH (connector = 'nexmark', table = 'bid', events = 5000000);

-- Each window comes out as soon as the watermark closes it.
SELECT window_start,
       count(*) AS bids,
       count(DISTINCT bidder) AS bidders,
       count(*) FILTER (WHERE channel = 'Apple') AS from_apple,
       round(avg(price)) AS average_price
FROM TUMBLE(bid, dateTime, INTERVAL '1' MINUTE)
GROUP BY window_start;
