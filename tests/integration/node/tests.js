// Runs the test that is named. It needs a fresh database with schema.sql, which libpq's variables point to.
"use strict";

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const pg = require("pg");
const copy = require("pg-copy-streams");
const Cursor = require("pg-cursor");

const REPEATS = 8;
const NEW_ITEM = "INSERT INTO items VALUES (4, 'screw', 0.20)";

async function connect(options = {}) {
  const authority = process.env.PGSSLROOTCERT;
  const client = new pg.Client({ ssl: authority ? { ca: readFileSync(authority) } : false, ...options });
  await client.connect();
  return client;
}

const rows = async (client, query, values) => (await client.query({ rowMode: "array", ...query }, values)).rows;
const ids = async (client) => (await rows(client, { text: "SELECT id FROM items ORDER BY id" })).flat();
const changes = (found) => found.map(({ diff, kinds }) => [Number(diff), Number(kinds)]);

const tests = {
  async testParameters(client) {
    const query = "SELECT name, price FROM items WHERE id = ANY($1) AND name LIKE $2 AND price < $3 LIMIT $4";
    for (let i = 0; i < REPEATS; i++) {
      const result = await client.query({ name: i % 2 ? "named" : undefined, text: query }, [[1, 2], "%t", 0.07, 5]);
      assert.deepEqual(result.rows, [{ name: "nut", price: "0.05" }]);
      assert.equal(result.fields[1].dataTypeID, pg.types.builtins.NUMERIC);
    }
    const results = await client.query(`${NEW_ITEM}; DELETE FROM items WHERE id < 3`);
    assert.deepEqual(results.map((result) => [result.command, result.rowCount]), [["INSERT", 1], ["DELETE", 2]]);
  },

  async testAllTypes(client) {
    const select = { name: "select", text: "SELECT DISTINCT * FROM samples" };
    const [sample] = await rows(client, select);
    assert.deepEqual(sample.map((value) => value.toPostgres?.() ?? value), [
      true, -32768, 2147483647, "-9007199254740993", 1.5, -2.25e100, "-12345678901234567890.00012",
      "it's \"żółw\" \\ 🐢", Buffer.from("00ff5c27", "hex"), new Date("1999-12-31Z"), "23:59:58.123456",
      new Date("1969-07-20T20:17:40.5Z"), new Date("2024-02-29T06:30:00.25Z"), "6.5 seconds 5 minutes 4 hours 3 days",
      "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", { a: [1, null], b: "é" }, [1, null, -3], ["a,b", "", "NULL", '"q"'],
    ]);
    const insert = { name: "insert", text: `INSERT INTO samples VALUES (${sample.map((_, i) => `$${i + 1}`)})` };
    for (let i = 0; i < REPEATS; i++) {
      await rows(client, insert, sample);
      assert.deepEqual(await rows(client, select), [sample]);
    }
    // The driver misreads binary results, also PostgreSQL's, so the bytes are compared.
    const types = { getTypeParser: () => (bytes) => Buffer.from(bytes).toString("hex") };
    const binary = { text: "SELECT flag, $1::integer FROM samples LIMIT 1", binary: true, types };
    assert.deepEqual(await rows(client, binary, [258]), [["01", "00000102"]]);
  },

  async testTransactionsAndErrors(client) {
    const other = await connect();
    await client.query("BEGIN");
    await client.query(NEW_ITEM);
    assert.deepEqual(await ids(other), [1, 2, 3]);
    await client.query("COMMIT");
    await client.query("BEGIN");
    await client.query("DELETE FROM items");
    await assert.rejects(client.query("SELECT nothing"), { code: "42703", position: "8", severity: "ERROR" });
    assert.equal((await client.query("COMMIT")).command, "ROLLBACK");
    await assert.rejects(client.query("INSERT INTO items VALUES ($1, $2)", [1, "again"]), { code: "23505" });
    await assert.rejects(client.query("SELECT * FROM items WHERE id = $1", ["one"]), { code: "22P02" });
    assert.deepEqual(await ids(other), [1, 2, 3, 4]);
  },

  async testCopyAndCursor(client) {
    await pipeline(Readable.from(["4\tscr", "ew\t\\N\n"]), client.query(copy.from("COPY items FROM STDIN")));
    const out = client.query(copy.to("COPY (SELECT * FROM items WHERE id = 4) TO STDOUT CSV HEADER"));
    assert.equal(await text(out), "id,name,price\n4,screw,\n");
    const cursor = client.query(new Cursor("SELECT id FROM items WHERE id > $1 ORDER BY id", [1]));
    assert.deepEqual([await cursor.read(2), await cursor.read(2)], [[{ id: 2 }, { id: 3 }], [{ id: 4 }]]);
  },

  async testCancel(client) {
    const query = new pg.Query("SELECT * FROM slow");
    const failed = new Promise((resolve) => client.query(query).on("error", resolve));
    // One that comes before the query has no effect.
    const timer = setInterval(() => new pg.Client().cancel(client, query), 200);
    assert.equal((await failed).code, "57014");
    clearInterval(timer);
    assert.deepEqual(await ids(client), [1, 2, 3]);
    const impatient = await connect({ statement_timeout: 50, lock_timeout: 50 });
    await assert.rejects(impatient.query("SELECT * FROM slow"), { code: "57014" });
  },

  async testLogin(client) {
    assert.equal(client.connection.stream.authorized, true);
    assert.deepEqual(await ids(client), [1, 2, 3]);
    await assert.rejects(connect({ password: "wrong" }), { code: "28P01" });
  },

  async testSubscribeByRowLimit(client) {
    const cursor = client.query(new Cursor("SUBSCRIBE stock"));
    assert.deepEqual(changes(await cursor.read(1)), [[1, 3]]);
    await (await connect()).query(NEW_ITEM);
    assert.deepEqual(changes(await cursor.read(100)), [[-1, 3], [1, 4]]);
    await cursor.close();
    assert.deepEqual(await ids(client), [1, 2, 3, 4]);
  },

  async testSubscribeByCursor(client) {
    const next = async (wait) => changes((await client.query(`FETCH ALL changes WITH (timeout = '${wait}')`)).rows);
    await client.query("BEGIN; DECLARE changes CURSOR FOR SUBSCRIBE stock");
    assert.deepEqual(await next("30s"), [[1, 3]]);
    assert.deepEqual(await next("10ms"), []);
    await (await connect()).query(NEW_ITEM);
    assert.deepEqual(await next("30s"), [[-1, 3], [1, 4]]);
  },

  async testSubscribeByCopy(client) {
    const input = client.query(copy.to("COPY (SUBSCRIBE stock) TO STDOUT CSV"));
    const lines = createInterface({ input })[Symbol.asyncIterator]();
    const next = async () => (await lines.next()).value.split(",").slice(1).map(Number);
    assert.deepEqual(await next(), [1, 3]);
    await (await connect()).query(NEW_ITEM);
    assert.deepEqual([await next(), await next()], [[-1, 3], [1, 4]]);
  },
};

connect().then(tests[process.argv[2]]).then(() => process.stdout.write("PASS\n", () => process.exit()));
