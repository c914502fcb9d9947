"""POST /v1/sql, and subscriptions."""

import http.client
import json

import pytest
from serving import Server
from web import Web, next_changes, next_event

PAIR = "SELECT * FROM (VALUES (1, 'a\"b'), (2, NULL)) t(n, s)"
LARGE = "SELECT n, repeat('x', 200) AS s FROM generate_series(1, 3000) t(n)"


@pytest.fixture(scope="module")
def web():
    with Server() as server:
        yield Web(server)


def test_json_result(web):
    assert web.sql(PAIR).json == {
        "columns": [{"name": "n", "type": "integer"}, {"name": "s", "type": "text"}],
        "rows": [{"n": 1, "s": 'a"b'}, {"n": 2, "s": None}],
        "command": "SELECT",
        "row_count": 2,
    }
    assert web.sql("SELECT 1 WHERE false").json["rows"] == []
    assert web.sql("SELECT 1 AS a, 2 AS a, 3 AS a_2").json["rows"] == [{"a": 1, "a_3": 2, "a_2": 3}]
    assert web.sql("CREATE TABLE plain (n INT)").json == {"command": "CREATE TABLE"}
    assert web.sql("INSERT INTO plain VALUES (1), (2)").json == {"command": "INSERT", "row_count": 2}


@pytest.mark.parametrize(
    "accept, content_type, start",
    [
        ("text/csv", "text/csv", 'n,s\n1,"a""b"\n2,\n'),
        ("application/x-ndjson", "application/x-ndjson", '{"n":1,"s":"a\\"b"}\n{"n":2,"s":null}\n'),
        ("application/json;q=0.5, text/*", "text/csv", "n,s\n"),
        ("*/*, text/csv", "text/csv", "n,s\n"),
        ("text/html, */*;q=0.1", "application/json", '{"columns"'),
        ("text/event-stream", "text/event-stream", "event: columns\n"),
    ],
)
def test_accept(web, accept, content_type, start):
    answer = web.sql(PAIR, Accept=accept)
    assert answer.headers.get_content_type() == content_type and answer.text.startswith(start)


def test_parameters(web):
    sql = "SELECT $1::text, $2 + 1, $3::bigint[], $4::jsonb, $5::date, $6::boolean, $7::int"
    given = ["'); DROP TABLE t; --\n", 41, [2**62 + 1, None], {"a": [1]}, "2024-02-29", True, None]
    assert web.rows(sql, *given) == [(given[0], 42, *given[2:])]
    assert web.sql("SELECT $1::int", "x").message.startswith("parameter $1")
    assert "takes 1 parameters, and the request has 2" in web.sql("SELECT $1::int", 1, 2).message


@pytest.mark.parametrize(
    "body, failure",
    [
        ("SELEC 1", (400, "42601")),
        (" -- nothing", (400, "42601")),
        ("SELECT * FROM missing", (404, "42P01")),
        ("SELECT 1 / 0", (422, "22012")),
        ("SELECT $1", (400, "42P02")),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, (400, "54001")),
        (b"SELECT '\xff'", (400, "22023")),
        ('{"sql": "SELECT 1"', (400, "22P02")),
        ('{"query": "SELECT 1"}', (400, "22023")),
        ('{"sql": "SELECT 1; SELECT $1", "parameters": [1]}', (400, "42601")),
        ("COPY plain FROM STDIN", (400, "0A000")),
        ("DECLARE c CURSOR FOR SELECT 1", (400, "0A000")),
        ("SUBSCRIBE plain; SELECT 1", (400, "0A000")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors(web, body, failure):
    assert web.sql(body).failure == failure


def test_an_error_points_into_the_sql(web):
    assert web.sql("SELECT 1; SELECT nope").json["error"]["offset"] == 17


def test_a_request_is_one_transaction(web):
    web.rows("CREATE TABLE once (n INT)")
    assert web.sql("INSERT INTO once VALUES (1); SELECT 1 / 0").status == 422
    assert web.sql("BEGIN; INSERT INTO once VALUES (2)").failure == (400, "25001")
    assert web.sql("INSERT INTO once VALUES (3)", Accept="image/png").status == 406
    assert web.rows("INSERT INTO once VALUES (4); SELECT * FROM once") == [(4,)]


def test_a_setting_lasts_for_its_request(web):
    connection = web.connect()
    for setting, time in [("SET TIME ZONE 'Asia/Tokyo';", "09:00:00+09"), ("", "00:00:00+00")]:
        connection.request("POST", "/v1/sql", setting + "SELECT TIMESTAMPTZ '2024-01-01 00:00Z' AS t")
        assert json.load(connection.getresponse())["rows"] == [{"t": "2024-01-01 " + time}]
    connection.close()


def test_a_large_result_is_streamed(web):
    answer = web.sql(LARGE)
    assert answer.headers["Transfer-Encoding"] == "chunked"
    assert [row["n"] for row in answer.json["rows"]] == list(range(1, 3001))


def test_http_1_0_gets_a_large_result_with_its_length(web):
    head, body = web.raw(f"POST /v1/sql HTTP/1.0\r\nContent-Length: {len(LARGE)}\r\n\r\n{LARGE}".encode()).split(
        b"\r\n\r\n"
    )
    assert f"Content-Length: {len(body)}\r\n".encode() in head and json.loads(body)["row_count"] == 3000


@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_an_error_after_the_first_bytes_cuts_the_response_off(web, accept):
    with web.open("POST", "/v1/sql", f"BEGIN; {LARGE}", Accept=accept) as response:
        assert response.status == 200
        with pytest.raises(http.client.IncompleteRead) as cut:
            response.read()
    assert json.loads(cut.value.partial.splitlines()[-1])["error"]["sqlstate"] == "25001"


def test_an_event_has_all_changes_of_a_step(web):
    web.rows("CREATE TABLE seats (who TEXT, position INT); INSERT INTO seats VALUES ('a\n\nb', 1)")
    with web.subscribe("SEATS") as events:
        assert events.headers["Content-Type"] == "text/event-stream"
        columns = next_event(events)
        assert columns["event"] == "columns"
        assert [column["name"] for column in columns["data"]] == ["step", "diff", "who", "position"]
        assert next_changes(events) == [(1, "a\n\nb", 1)]
        web.rows("UPDATE seats SET position = 2")
        assert next_changes(events) == [(-1, "a\n\nb", 1), (1, "a\n\nb", 2)]
        web.rows("INSERT INTO seats SELECT 'c', n FROM generate_series(1, 10000) t(n)")
        assert len(next_changes(events)) == 10000


def test_a_retained_stream_resumes(web):
    web.rows("CREATE STREAM orders (item TEXT) WITH (retain = '1MB')")
    web.rows("INSERT INTO orders VALUES ('tea'), ('milk')")
    with web.subscribe("orders") as events:
        next_event(events)
        assert next_event(events)["id"] == "2"
    web.rows("INSERT INTO orders VALUES ('bread')")
    with web.subscribe("orders", "?after=0", Last_Event_ID="2") as events:
        next_event(events)
        assert next_changes(events) == [(1, 3, "bread")]
    assert web.get("/v1/relations/orders/subscribe?after=1;DROP").status == 400
    assert web.get("/v1/relations/orders/subscribe?after=9").failure == (409, "55000")


def test_a_column_named_position_is_no_event_id(web):
    web.rows("CREATE TABLE ranks (position TEXT); INSERT INTO ranks VALUES ('first')")
    with web.subscribe("ranks") as events:
        next_event(events)
        assert "id" not in next_event(events)


def test_subscribe_by_sql_with_a_parameter(web):
    web.rows("CREATE STREAM divisors (n INT)")
    body = json.dumps({"sql": "SUBSCRIBE (SELECT $1 / n FROM divisors)", "parameters": [12]})
    with web.open("POST", "/v1/sql", body) as events:
        next_event(events)
        web.rows("INSERT INTO divisors VALUES (4)")
        assert next_changes(events) == [(1, 3)]


def test_a_subscription_as_json_lines(web):
    web.rows("CREATE STREAM ticks (n INT)")
    with web.subscribe("ticks", Accept="application/x-ndjson") as lines:
        web.rows("INSERT INTO ticks VALUES (5)")
        assert json.loads(lines.readline())["n"] == 5
    assert web.get("/v1/relations/ticks/subscribe", Accept="application/json").status == 406
    assert web.get("/v1/relations/missing/subscribe").failure == (404, "42P01")


def test_a_query_on_endless_input_needs_events(web):
    web.rows("CREATE STREAM clicks (n INT)")
    assert "SUBSCRIBE" in web.sql("SELECT * FROM clicks").text
    with web.open("POST", "/v1/sql", "SELECT n FROM clicks", Accept="text/event-stream") as events:
        next_event(events)
        web.rows("INSERT INTO clicks VALUES (1), (2)")
        assert next_event(events)["data"] == [{"n": 1}, {"n": 2}]


def test_a_subscription_to_what_ends(web):
    with web.open("POST", "/v1/sql", "SUBSCRIBE (SELECT 1)") as events:
        assert [next_event(events)["event"] for _ in range(3)] == ["columns", "message", "end"]
        assert events.read() == b""
