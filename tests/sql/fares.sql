-- Included by sinks.slt, where the files become memory and the variable need not be set.
CREATE STREAM trips (taxi TEXT, dropoff TIMESTAMP, fare INTEGER, WATERMARK FOR dropoff AS dropoff - INTERVAL '2' SECOND)
WITH (path = '${TRIPS}/*.csv', follow = true);

CREATE SINK large WITH (path = 'large.jsonl') AS SELECT taxi, fare FROM trips WHERE fare > 50;

CREATE SINK per_window WITH (path = 'windows.csv') AS
SELECT window_end, count(*), sum(fare) FROM TUMBLE(trips, dropoff, INTERVAL '10' SECOND) GROUP BY window_end;

CREATE SINK changes WITH (path = 'changes.csv', envelope = 'changes') AS
SELECT taxi, sum(fare) FROM trips GROUP BY taxi;
