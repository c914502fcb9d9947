-- What each test of a driver starts with.
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    name VARCHAR(20) NOT NULL,
    price DECIMAL(8,2) DEFAULT 1.50 CHECK (price >= 0)
);
CREATE INDEX items_by_name ON items (name);
INSERT INTO items VALUES (1, 'bolt', 0.10), (2, 'nut', 0.05), (3, 'washer', NULL);

CREATE VIEW cheap AS SELECT id, name FROM items WHERE price < 0.10;
CREATE MATERIALIZED VIEW stock AS SELECT count(*) AS kinds FROM items;

CREATE TABLE samples (
    flag BOOLEAN, small SMALLINT, medium INTEGER, big BIGINT, single REAL, wide DOUBLE PRECISION,
    exact DECIMAL(30,5), words TEXT, bytes BYTEA, date_only DATE, time_only TIME, stamp TIMESTAMP,
    instant TIMESTAMPTZ, span INTERVAL, token UUID, document JSONB, numbers INTEGER[], labels TEXT[]
);
INSERT INTO samples VALUES (
    true, -32768, 2147483647, -9007199254740993, 1.5, -2.25e100,
    -12345678901234567890.00012, 'it''s "żółw" \ 🐢', '\x00ff5c27', '1999-12-31', '23:59:58.123456',
    '1969-07-20 20:17:40.5', '2024-02-29 12:00:00.25+05:30', '3 days 04:05:06.5',
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1, null], "b": "é"}', '{1,NULL,-3}', '{"a,b","","NULL","\"q\""}'
);

-- The tests cancel a query on this, which would take hours.
CREATE VIEW slow AS
    SELECT count(*) FROM generate_series(1, 1000000) AS a(x), generate_series(1, 1000000) AS b(y) WHERE x % y < 0;
