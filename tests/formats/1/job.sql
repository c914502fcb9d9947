CREATE STREAM s (k TEXT, ts TIMESTAMP, n INT, WATERMARK FOR ts AS ts - INTERVAL '10' SECOND)
WITH (path = 'in.csv', on_error = 'skip');
CREATE STREAM kept (k TEXT, ts TIMESTAMP) WITH (path = 'in.csv', retain = '1MB');
CREATE TABLE names (k TEXT PRIMARY KEY, name TEXT, weight DECIMAL(5,2), tags TEXT[]);
CREATE TABLE edges (a INT, b INT);
INSERT INTO names VALUES ('k0', 'zero', 0.5, '{a}'), ('k1', 'one', 1.25, NULL), ('k2', NULL, 2, '{b,c}');
INSERT INTO edges VALUES (1, 2), (2, 3), (3, 1), (3, 4);
CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x;
CREATE MATERIALIZED VIEW totals AS
SELECT k, count(*) AS rows, sum(twice(n)) AS total, avg(n::double precision) AS mean, count(DISTINCT n) AS kinds,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY n) AS middle
FROM s GROUP BY k;
CREATE INDEX ON totals (total);
CREATE MATERIALIZED VIEW large AS SELECT * FROM s WHERE n > 15;
DEFINE rise(k: string, n: int) FROM s(k = $k) AS second AND LAST s(k = $k) AS first WITHIN 1 min FROM second
AND second.n > first.n WHERE k = $k, n = second.n;

CREATE SINK out_totals WITH (path = 'out_totals.csv', envelope = 'changes') AS TABLE totals;
CREATE SINK out_extremes WITH (path = 'out_extremes.csv', envelope = 'changes') AS SELECT min(total), max(total) FROM totals;
CREATE SINK out_large WITH (path = 'out_large.csv') AS TABLE large;
CREATE SINK out_distinct WITH (path = 'out_distinct.csv') AS SELECT DISTINCT k, n FROM s;
CREATE SINK out_hop WITH (path = 'out_hop.csv') AS
SELECT window_start, k, max(n) FROM HOP(s, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE) GROUP BY window_start, k;
CREATE SINK out_session WITH (path = 'out_session.csv') AS
SELECT window_start, k, sum(n) FROM SESSION(s PARTITION BY k, ts, INTERVAL '30' SECOND) GROUP BY window_start, k;
CREATE SINK out_lookup WITH (path = 'out_lookup.csv') AS
SELECT ts, name, n * weight AS worth, tags FROM s JOIN names FOR SYSTEM_TIME AS OF PROCTIME() USING (k);
CREATE SINK out_join WITH (path = 'out_join.csv', envelope = 'changes') AS SELECT k, name, total FROM totals LEFT JOIN names USING (k);
CREATE SINK out_interval WITH (path = 'out_interval.csv') AS
SELECT a.ts, b.ts AS later FROM s a LEFT JOIN s b ON a.n = b.n AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL '2' MINUTE;
CREATE SINK out_asof WITH (path = 'out_asof.csv') AS SELECT s.ts, l.ts AS before FROM s ASOF JOIN large l ON s.k = l.k AND s.ts > l.ts;
CREATE SINK out_top WITH (path = 'out_top.csv', envelope = 'changes') AS
SELECT k, ts, n FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC, ts) <= 2;
CREATE SINK out_over WITH (path = 'out_over.csv') AS
SELECT k, ts, sum(n) OVER (PARTITION BY k ORDER BY ts ROWS 3 PRECEDING) FROM s;
CREATE SINK out_bracket WITH (path = 'out_bracket.csv') AS SELECT ISTREAM(k, count(*)) FROM s [RANGE 1 MINUTE] GROUP BY k;
CREATE SINK out_pattern WITH (path = 'out_pattern.csv') AS
SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES a.ts AS began, count(*) AS length
                                 PATTERN (a b+) DEFINE b AS n > PREV(n));
CREATE SINK out_rule WITH (path = 'out_rule.csv') AS TABLE rise;
CREATE SINK out_sorted WITH (path = 'out_sorted.csv') AS SELECT ts, n FROM s ORDER BY n, ts LIMIT 20;
CREATE SINK out_reach WITH (path = 'out_reach.csv', envelope = 'changes') AS
WITH RECURSIVE reach(a, b) AS (TABLE edges UNION SELECT r.a, e.b FROM reach r JOIN edges e ON r.b = e.a) TABLE reach;
CREATE SINK out_rejected WITH (path = 'out_rejected.csv') AS SELECT position, reason FROM tailrace.rejected;
COPY (SELECT k, count(*) FROM kept GROUP BY k) TO 'out_kept.csv' (header);
