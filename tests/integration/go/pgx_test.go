// Tests with pgx. Each needs a fresh database with schema.sql, which libpq's variables point to.
package integration

import (
	"bytes"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	_ "github.com/jackc/pgx/v5/stdlib"
)

const (
	repeats = 8
	newItem = "INSERT INTO items VALUES (4, 'screw', 0.20)"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func state(err error) string {
	var fromServer *pgconn.PgError
	if errors.As(err, &fromServer) {
		return fromServer.Code
	}
	return fmt.Sprint(err)
}

func connect(t *testing.T) *pgx.Conn {
	conn := must(pgx.Connect(ctx, ""))
	t.Cleanup(func() { conn.Close(ctx) })
	return conn
}

func column[T any](conn *pgx.Conn, query string, args ...any) []T {
	return must(pgx.CollectRows(must(conn.Query(ctx, query, args...)), pgx.RowTo[T]))
}

func ids(conn *pgx.Conn) []int { return column[int](conn, "SELECT id FROM items ORDER BY id") }

// The row of the table samples, as Rows.Values gives it.
func sample() []any {
	digits, _ := new(big.Int).SetString("-1234567890123456789000012", 10)
	return []any{
		true, int16(-32768), int32(2147483647), int64(-9007199254740993), float32(1.5), -2.25e100,
		pgtype.Numeric{Int: digits, Exp: -5, Valid: true}, `it's "żółw" \ 🐢`, []byte("\x00\xff\\'"),
		time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC), pgtype.Time{Microseconds: 86398123456, Valid: true},
		time.Date(1969, 7, 20, 20, 17, 40, 5e8, time.UTC), time.Date(2024, 2, 29, 6, 30, 0, 25e7, time.UTC).Local(),
		pgtype.Interval{Days: 3, Microseconds: 14706500000, Valid: true},
		[16]byte{0xa0, 0xee, 0xbc, 0x99, 0x9c, 0x0b, 0x4e, 0xf8, 0xbb, 0x6d, 0x6b, 0xb9, 0xbd, 0x38, 0x0a, 0x11},
		map[string]any{"a": []any{1.0, nil}, "b": "é"},
		[]any{int32(1), nil, int32(-3)}, []any{"a,b", "", "NULL", `"q"`},
	}
}

func values(conn *pgx.Conn, query string, args ...any) [][]any {
	return must(pgx.CollectRows(must(conn.Query(ctx, query, args...)), pgx.CollectableRow.Values))
}

func TestQueriesInEachMode(t *testing.T) {
	conn := connect(t)
	check(conn.Ping(ctx))
	const query = "SELECT name FROM items WHERE id = ANY($1) AND name LIKE $2 AND price < $3 ORDER BY id LIMIT $4"
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		for i := 0; i < repeats; i++ {
			equal(t, column[string](conn, query, mode, []int32{1, 2, 3}, "%t", 0.07, 5), []string{"nut"})
		}
	}
	equal(t, must(conn.Exec(ctx, "UPDATE items SET price = price + $1 WHERE id < $2", 1, 3)).String(), "UPDATE 2")
}

func TestAllTypes(t *testing.T) {
	conn := connect(t)
	var places []string
	for i := range sample() {
		places = append(places, fmt.Sprintf("$%d", i+1))
	}
	insert := "INSERT INTO samples VALUES (" + strings.Join(places, ", ") + ") RETURNING *"
	for i := 0; i < repeats; i++ {
		equal(t, values(conn, insert, sample()...), [][]any{sample()})
		equal(t, values(conn, "SELECT DISTINCT * FROM samples"), [][]any{sample()})
	}
	nulls := make([]any, len(places))
	equal(t, values(conn, insert, nulls...), [][]any{nulls})
}

func TestDescribe(t *testing.T) {
	described := must(connect(t).Prepare(ctx, "q", "SELECT id, price * 2 AS twice FROM items WHERE id > $1 LIMIT $2"))
	equal(t, described.ParamOIDs, []uint32{pgtype.Int4OID, pgtype.Int8OID})
	equal(t, described.Fields[1].Name, "twice")
	equal(t, described.Fields[1].DataTypeOID, uint32(pgtype.NumericOID))
}

func TestTransactionsAndErrors(t *testing.T) {
	conn, other := connect(t), connect(t)
	outer := must(conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.Serializable, AccessMode: pgx.ReadWrite}))
	must(outer.Exec(ctx, newItem))
	inner := must(outer.Begin(ctx))
	_, err := inner.Exec(ctx, "INSERT INTO items VALUES ($1, $2)", 1, "again")
	equal(t, state(err), "23505")
	check(inner.Rollback(ctx))
	equal(t, ids(other), []int{1, 2, 3})
	check(outer.Commit(ctx))
	equal(t, ids(other), []int{1, 2, 3, 4})

	reading := must(conn.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly}))
	_, err = reading.Exec(ctx, "DELETE FROM items")
	equal(t, state(err), "25006")
	equal(t, reading.Commit(ctx), pgx.ErrTxCommitRollback)
}

func TestBatchIsOneTransaction(t *testing.T) {
	conn := connect(t)
	send := func(ids ...int) error {
		batch := &pgx.Batch{}
		for _, id := range ids {
			batch.Queue("INSERT INTO items VALUES ($1, 'batch')", id)
		}
		return conn.SendBatch(ctx, batch).Close()
	}
	equal(t, state(send(4, 1, 5)), "23505")
	check(send(6, 7))
	equal(t, ids(conn), []int{1, 2, 3, 6, 7})
}

func TestCopy(t *testing.T) {
	conn := connect(t)
	var names []string
	for _, field := range must(conn.Prepare(ctx, "", "SELECT * FROM samples")).Fields {
		names = append(names, field.Name)
	}
	rows := pgx.CopyFromRows([][]any{sample(), sample()})
	equal(t, must(conn.CopyFrom(ctx, pgx.Identifier{"samples"}, names, rows)), int64(2))
	equal(t, values(conn, "SELECT * FROM samples"), [][]any{sample(), sample(), sample()})
	var out bytes.Buffer
	must(conn.PgConn().CopyTo(ctx, &out, "COPY (SELECT * FROM items ORDER BY id) TO STDOUT (FORMAT csv)"))
	equal(t, out.String(), "1,bolt,0.10\n2,nut,0.05\n3,washer,\n")
}

func TestCancel(t *testing.T) {
	conn := connect(t)
	ended := make(chan error)
	go func() {
		_, err := conn.Exec(ctx, "SELECT * FROM slow")
		ended <- err
	}()
	for { // One that comes before the query has no effect.
		select {
		case err := <-ended:
			equal(t, state(err), "57014")
			equal(t, ids(conn), []int{1, 2, 3})
			return
		case <-time.After(200 * time.Millisecond):
			check(conn.PgConn().CancelRequest(ctx))
		}
	}
}

func TestDatabaseSQL(t *testing.T) {
	db := must(sql.Open("pgx", "target_session_attrs=read-write"))
	defer db.Close()
	check(db.Ping())
	rows := must(db.Query("SELECT id, price FROM items WHERE id = $1", 1))
	defer rows.Close()
	types := must(rows.ColumnTypes())
	precision, scale, _ := types[1].DecimalSize()
	equal(t, []any{types[0].DatabaseTypeName(), precision, scale}, []any{"INT4", int64(8), int64(2)})
}

func TestLogin(t *testing.T) {
	conn := connect(t)
	_, isEncrypted := conn.PgConn().Conn().(*tls.Conn)
	equal(t, isEncrypted, true)
	equal(t, ids(conn), []int{1, 2, 3})
	_, err := pgx.Connect(ctx, "password=wrong")
	equal(t, state(err), "28P01")
}

type change struct{ Diff, Kinds int }

func toChange(row pgx.CollectableRow) (c change, err error) {
	err = row.Scan(nil, &c.Diff, &c.Kinds)
	return c, err
}

func TestSubscribeByQuery(t *testing.T) {
	conn := connect(t)
	rows := must(conn.Query(ctx, "SUBSCRIBE (SELECT count(*) FROM items WHERE id > $1)", 0))
	next := func() change {
		equal(t, rows.Next(), true)
		return must(toChange(rows))
	}
	equal(t, next(), change{1, 3})
	must(connect(t).Exec(ctx, newItem))
	equal(t, []change{next(), next()}, []change{{-1, 3}, {1, 4}})
	check(conn.PgConn().CancelRequest(ctx))
	equal(t, rows.Next(), false)
	equal(t, state(rows.Err()), "57014")
}

func TestSubscribeByCursor(t *testing.T) {
	tx := must(connect(t).Begin(ctx))
	must(tx.Exec(ctx, "DECLARE changes CURSOR FOR SUBSCRIBE stock"))
	fetch := func(timeout string) []change {
		return must(pgx.CollectRows(must(tx.Query(ctx, "FETCH ALL changes WITH (timeout = '"+timeout+"')")), toChange))
	}
	equal(t, fetch("30s"), []change{{1, 3}})
	equal(t, len(fetch("10ms")), 0)
	must(connect(t).Exec(ctx, newItem))
	equal(t, fetch("30s"), []change{{-1, 3}, {1, 4}})
}
