CREATE TABLE accounts (
  id INT PRIMARY KEY,
  owner VARCHAR(40) NOT NULL,
  balance NUMERIC(12,2),
  visits INT DEFAULT 5,
  doubled INT GENERATED ALWAYS AS (visits * 2) STORED,
  CONSTRAINT visited CHECK (visits > 0),
  UNIQUE (owner, visits)
);
CREATE TABLE "Every Type" (
  a BOOLEAN, b SMALLINT, c BIGINT, d REAL, e FLOAT(53), f TEXT, g BYTEA, h DATE, i TIME, j TIMESTAMP WITHOUT TIME ZONE,
  k TIMESTAMPTZ DEFAULT now(), l INTERVAL, m UUID, n JSONB, "O" INT[], "select" NUMERIC(5,1)[],
  PRIMARY KEY (c, b)
);
CREATE INDEX by_balance ON accounts (balance, id);
CREATE UNIQUE INDEX ON "Every Type" ("select");
CREATE VIEW rich AS SELECT id, balance FROM accounts WHERE balance > 1000;
CREATE MATERIALIZED VIEW totals AS SELECT visits, count(*) AS n FROM accounts GROUP BY visits;
CREATE INDEX ON totals (visits);
CREATE FUNCTION scaled(amount BIGINT, DOUBLE PRECISION) RETURNS DOUBLE PRECISION LANGUAGE SQL RETURN amount * $2;
