"""Log lines: by a pattern, as a web server's access log, and as logfmt."""

import json
import random
import re
from decimal import Decimal

import pytest
from tables import SETTINGS, column_types, query, read, stream

TIME = "[10/Oct/2000:13:55:36 -0700]"
COMMON = f'127.0.0.1 - frank {TIME} "GET /a.gif HTTP/1.0" 200 2326'
COMBINED = COMMON + ' "http://example.com/" "Mozilla/4.08 [en] (Win98; I ;Nav)"'
ACCESS_LOG = "format = 'access_log'"
LOGFMT = "format = 'logfmt'"


def rejected(tailrace, columns, content, options):
    """The (position, detail) of the lines that are set aside."""
    sql = stream(columns, tailrace.write("in.log", content), options + ", on_error = 'skip'")
    tailrace.run(sql + "CREATE SINK bad WITH (path = 'bad.jsonl') AS SELECT * FROM tailrace.rejected; SELECT * FROM s")
    rows = map(json.loads, (tailrace.folder / "bad.jsonl").read_text().splitlines())
    return [(row["position"], row["detail"]) for row in rows]


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?P<a>\d+) (?P<b>\w*)",
        r"^(x|y)+(?P<b>[(\]]+)?(?:\((?P<a>\d+)\))?",
        r"(?i)(?P<b>X+(?P<a>[^x ]*))",
        r"[](?<](?P<a>.)(?P<b>.*?)(y|$)",
    ],
)
@pytest.mark.parametrize("opener", ["(?P<", "(?<"])
def test_groups_are_those_that_python_finds(tailrace, pattern, opener):
    rng = random.Random(1)
    lines = ["".join(rng.choices(["x", "y", "(", ")", "(12)", "]", "7", " ", "<", "é"], k=6)) for _ in range(500)]
    matches = [re.search(pattern, line, re.ASCII) for line in lines if line.strip()]
    options = f"pattern = '{pattern.replace('(?P<', opener)}', on_error = 'skip'"
    rows = read(tailrace, "a TEXT, b TEXT", "in.log", "\r\n".join(lines), options)
    assert rows == [(match["a"], match["b"]) for match in matches if match] and rows


def test_a_pattern_gives_inferred_columns(tailrace):
    tailrace.write("in.log", "2024-01-02 03:04:05 INFO took=12 code=007\n\n2024-01-02 03:04:06 WARN took= code=1\n")
    pattern = r"^(?<ts>\S+ \S+) (?<level>\w+) took=(?<took>\d*) code=(?<code>\d+)"
    sql = f"SELECT extract(second FROM ts)::INT, level, took + 1, code FROM read_log('in.log', pattern => '{pattern}')"
    assert query(tailrace, sql) == [(5, "INFO", 13, "007"), (6, "WARN", None, "1")]


def test_columns_find_their_groups_by_name(tailrace):
    options = r"format = 'regex', pattern = '(?<UserId>\S+) (?<unused>\S+) (?<n>\S+)', null = '-'"
    assert read(tailrace, "n INTEGER, user_id TEXT", "in.csv", "a b 1\n- b -", options) == [(1, "a"), (None, None)]


def test_a_stray_byte_does_not_keep_a_line_from_matching(tailrace):
    assert read(tailrace, "n INTEGER", "in.log", b"caf\xe9 12\n", r"pattern = '^.* (?<n>\d+)$'") == [(12,)]


def test_a_line_that_does_not_match_is_a_bad_record(tailrace):
    [(position, detail)] = rejected(tailrace, "n INTEGER", "1\n\nnone\n2\n", r"pattern = '(?<n>\d+)'")
    assert position == "in.log line 3" and "does not match the pattern" in detail


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("pattern = '(?<n>'", "invalid regular expression"),
        ("pattern = '(?<n>?i)'", "invalid regular expression"),
        ("pattern = '(?<=a)(?<n>b)'", "look-around"),
        (r"pattern = '(\d+) \(?<n>'", "no named group"),
        (r"pattern = '\Q(?<n>a)\E[[:alpha:](?<n>]'", "no named group"),
        ("pattern = '(?<n>a)(?P<n>b)'", "two groups"),
        ("pattern = '(?<m>a)'", 'no group for column "n"'),
        ("format = 'regex'", 'needs the option "pattern"'),
        ("format = 'csv', pattern = '(?<n>a)'", "regex"),
        (ACCESS_LOG, 'no column "n"'),
    ],
)
def test_what_cannot_work_is_refused_at_create(tailrace, options, message):
    assert message in tailrace.fail(stream("n TEXT", "absent.log", options))


def test_an_access_log_is_known_by_its_content(tailrace):
    tailrace.write("access.log", f"{COMMON}\n{COMBINED}\n")
    lines = tailrace.run("SELECT * FROM 'access.log'", "--format", "jsonl").splitlines()
    common = {"client": "127.0.0.1", "ident": None, "user": "frank", "time": "2000-10-10 20:55:36+00"}
    common |= {"method": "GET", "path": "/a.gif", "protocol": "HTTP/1.0"}
    assert [json.loads(line) for line in lines] == [
        {**common, "status": 200, "bytes": 2326, "referer": referer, "user_agent": agent}
        for referer, agent in [(None, None), ("http://example.com/", "Mozilla/4.08 [en] (Win98; I ;Nav)")]
    ]


def access_line(origin="::1 - -", request="GET / HTTP/1.1", rest="200 5"):
    return f'{origin} {TIME} "{request}" {rest}'


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (access_line("2001:db8::1 - Ann [x] Lee"), {"client": "2001:db8::1", "user": "Ann [x] Lee", "vhost": None}),
        (access_line("host.example id Ann Lee"), {"client": "host.example", "ident": "id", "user": "Ann Lee"}),
        (access_line("a.example:443 10.0.0.1 - bo"), {"vhost": "a.example:443", "client": "10.0.0.1", "user": "bo"}),
        (access_line("a.example ::1 - -"), {"vhost": "a.example", "client": "::1", "user": None}),
        (access_line("10.0.0.1, 10.0.0.2 - -"), {"client": "10.0.0.1, 10.0.0.2", "ident": None}),
        (access_line('::1 - ""'), {"user": ""}),
        (access_line(request="-", rest="408 -"), {"request": None, "method": None, "status": "408", "bytes": None}),
        (access_line(request=""), {"request": "", "path": None}),
        (access_line(request=r"\x16\x03\x00 \xfc"), {"request": r"\x16\x03\x00 \xfc", "method": None, "path": None}),
        (access_line(request="hello there"), {"request": "hello there", "method": None, "path": None}),
        (access_line(request="GET /old"), {"method": "GET", "path": "/old", "protocol": None}),
        (access_line(request=r"GET /a b\"c HTTP/2.0"), {"path": '/a b"c', "protocol": "HTTP/2.0"}),
        (access_line(request=r"GET /caf\xC3\xA9\x22 HTTP/1.1"), {"path": '/café"', "method": "GET"}),
        (access_line(rest=r'200 5 "-" "a \"b\" c\\"'), {"referer": None, "user_agent": 'a "b" c\\', "extra": None}),
        (access_line(rest='200 5 "r" "u" "10.1.1.1, ::2"'), {"forwarded_for": "10.1.1.1, ::2", "extra": None}),
        (access_line(rest='200 5 "r" "u" "-" rt=0.1 "x"'), {"forwarded_for": None, "extra": 'rt=0.1 "x"'}),
        (access_line(rest='200 5 "r" "u" "0.25"'), {"forwarded_for": None, "extra": '"0.25"'}),
        (access_line(rest="200 5 1234"), {"bytes": "5", "referer": None, "extra": "1234"}),
    ],
)
def test_parts_of_an_access_log(tailrace, line, expected):
    columns = ", ".join(f'"{name}" TEXT' for name in expected)
    assert read(tailrace, columns, "in.log", line, ACCESS_LOG) == [tuple(expected.values())]


def test_synonyms(tailrace):
    columns = 'status_code SMALLINT, remote_addr TEXT, url TEXT, size BIGINT, "Referrer" TEXT'
    assert read(tailrace, columns, "in.log", COMBINED) == [(200, "127.0.0.1", "/a.gif", 2326, "http://example.com/")]


def test_rare_parts_get_columns_if_the_sample_has_them(tailrace):
    types = column_types(tailrace, "in.log", f'a.example:80 {COMBINED} "10.1.1.1" 0.5\n')
    assert list(types)[-4:] == ["user_agent", "vhost", "forwarded_for", "extra"]


def test_an_access_line_that_is_cut_off_is_a_bad_record(tailrace):
    lines = [COMBINED[:size] for size in [5, 30, 55, len(COMMON) - 5, len(COMMON) + 5, len(COMBINED) - 1]]
    found = rejected(tailrace, "client TEXT", "\n".join([COMBINED, *lines]), ACCESS_LOG)
    assert [position for position, _ in found] == [f"in.log line {i + 2}" for i in range(len(lines))]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("b=2 other=x a=1", ("1", "2")),
        (r'a="x \"y\" \\ \n \u00e9 \ud83d\ude00 \q" b=""', ('x "y" \\ \n é 😀 \\q', "")),
        ("a= b", ("", "true")),
        ('a=/p?q=1&r="2" A=3', ('/p?q=1&r="2"', None)),
        ("  a=1\ta=2 ", ("2", None)),
        ('other="a=1 b=2"', (None, None)),
    ],
)
def test_logfmt_values(tailrace, line, expected):
    assert read(tailrace, "a TEXT, b TEXT", "in.log", line, LOGFMT) == [expected]


@pytest.mark.parametrize("line", ['a="open', 'a="x"y', "=1", '"a"=1', "panic: plain text"])
def test_a_line_that_is_not_logfmt_is_a_bad_record(tailrace, line):
    [(position, detail)] = rejected(tailrace, "a TEXT", f"a=1\n{line}\na=2\n", LOGFMT)
    assert position == "in.log line 2" and "logfmt" in detail


def test_logfmt_is_known_by_its_content(tailrace):
    content = 'ts=2024-01-02T03:04:05Z msg="up, at last" port=80 tls\nts=2024-01-02T03:04:06Z port= took=0.5\n'
    types = column_types(tailrace, "app.log", content)
    assert types.pop("ts").startswith("timestamp")
    assert types == {"msg": "text", "port": "bigint", "tls": "boolean", "took": "double precision"}
    assert query(tailrace, "SELECT port, tls FROM read_file('-')", stdin=content.encode()) == [(80, True), (None, None)]


@pytest.mark.parametrize("flags", SETTINGS, ids=" ".join)
def test_random_logfmt_comes_back(tailrace, flags):
    rng = random.Random(2)
    rows = [(i, "".join(rng.choices(['"', "\\", " ", "=", "\n", "é", "😀", "word"], k=9))) for i in range(20_000)]
    lines = [" ".join(rng.sample([f"n={n}", f"msg={json.dumps(text)}", "x"], 3)) for n, text in rows]
    sql = stream("n INTEGER, msg TEXT", tailrace.write("in.log", "\n".join(lines)), LOGFMT) + "SELECT * FROM s"
    assert query(tailrace, sql, *flags) == rows


def test_a_logfmt_key_after_the_sample_gets_a_remark(tailrace):
    tailrace.write("in.log", f"a=1 b={'x' * 200}\n" * 6000 + "a=1 late=2\n")
    assert 'line 6001: the key "late"' in tailrace.call("run", "-c", "SELECT count(*) FROM 'in.log'").stderr


@pytest.mark.parametrize(
    "content",
    [
        "a=1 b=2,c\nx,y\n",
        "a=1,b=2\n3,4\n",
        "a=1;b=2 c=3\n3;4\n",
        "a=1\tb=2\n3\t4\n",
        "n=10 n=20\n1 2\n3 4\n",
        "x=1\nx=2\n",
        f"1,{COMMON}\n2,{COMMON}\n",
        f"{COMMON},1\n{COMMON},2\n",
        f"{COMBINED},1\n{COMBINED},2\n",
        f"{COMMON}\tx\n{COMMON}\ty\n",
    ],
)
def test_csv_is_not_taken_for_a_log(tailrace, content):
    tailrace.write("in.txt", content)
    guessed, told = (tailrace.call("run", "-c", f"SELECT * FROM {f}('in.txt')") for f in ["read_file", "read_csv"])
    assert (guessed.returncode, guessed.stdout) == (told.returncode, told.stdout)


@pytest.mark.parametrize(("line", "column", "expected"), [(COMMON, "status", b"200"), ("a=1 b=2", "b", b"2")])
def test_the_first_line_of_a_live_pipe_is_not_held_back(tailrace, line, column, expected):
    with tailrace.start(f"SELECT {column} FROM '-'") as process:
        process.stdin.write(line.encode() + b"\n")
        assert [process.stdout.readline().strip() for _ in range(2)] == [column.encode(), expected]


@pytest.mark.parametrize(
    "line",
    [
        "Oct  9 13:55:36 h sshd[12]: session opened",
        "2023-10-10 13:55:36,123 INFO x",
        "2023-10-10 13:55:36 INFO started",
        "2023-10-10T13:55:36.5+02:00 INFO started, at last",
        "[Tue Oct 10 13:55:36.123 2023] [core:notice] up",
        "[    0.123456] usb 1-1: new device",
    ],
)
@pytest.mark.parametrize("path", ["messages", "-"])
def test_a_time_and_then_words_is_a_plain_log(tailrace, line, path):
    content = f"{line}\n" * 3
    tailrace.write("messages", content)
    assert query(tailrace, f"SELECT line FROM '{path}'", stdin=content.encode()) == [(line,)] * 3


@pytest.mark.parametrize("line", ["2023-10-10 13:55:36 UTC,up", "2023-10-10 13:55:36 1 2", "2023-10-10 13:55:36,a b"])
def test_a_table_may_start_with_a_time(tailrace, line):
    tailrace.write("in", f"{line}\n" * 3)
    assert len(query(tailrace, "SELECT * FROM 'in'")[0]) > 1


def test_read_log_reads_csv_only_when_told(tailrace):
    tailrace.write("in", "a,b\n1,2\n")
    assert query(tailrace, "SELECT * FROM read_log('in')") == [("a,b",), ("1,2",)]
    assert query(tailrace, "SELECT * FROM read_log('in', format => 'csv')") == [(1, 2)]


@pytest.mark.parametrize("source", ["'in.log'", "read_log('-')"])
@pytest.mark.parametrize(
    ("line", "column", "expected"),
    [(COMBINED + " 99 0.1 [web] [] 10.0.0.1:80, 10.0.0.2:80 502, 200", "status", 200), ("a=1 ids=1,2", "ids", "1,2")],
)
def test_a_list_does_not_hide_the_format_of_a_log(tailrace, source, line, column, expected):
    tailrace.write("in.log", line + "\n")
    assert query(tailrace, f"SELECT {column} FROM {source}", stdin=line.encode()) == [(expected,)]


def test_the_commas_of_logfmt_are_no_part_of_numbers_unless_stated(tailrace):
    tailrace.write("in.log", "a=1,2 b=1,234 c=1.234\n")
    assert query(tailrace, "SELECT * FROM 'in.log'") == [("1,2", "1,234", Decimal("1.234"))]
    assert query(tailrace, "SELECT a FROM read_log('in.log', decimal_separator => ',')") == [(Decimal("1.2"),)]
    assert query(tailrace, "SELECT b FROM read_log('in.log', thousands_separator => ',')") == [(1234,)]


def test_what_comes_before_the_pairs_of_logfmt_is_a_time_and_a_prefix(tailrace):
    lines = [f"2023-10-10T13:00:0{i}+00:00 heroku[router]: at=info status=20{i}\n" for i in range(2)]
    tailrace.write("in.log", "".join(lines) + "tls at=warn\n")
    source = "read_log('in.log', format => 'logfmt')"
    assert tailrace.run(f"SELECT * FROM {source}").startswith("time,prefix,at,status,tls\n")
    assert query(tailrace, f"SELECT extract(second FROM time)::INT, prefix, status, tls FROM {source}") == [
        (0, "heroku[router]", 200, None),
        (1, "heroku[router]", 201, None),
        (None, None, None, True),
    ]


def test_syslog_gets_its_year_in_a_computed_column(tailrace):
    columns = "t TEXT, ts TIMESTAMPTZ AS (to_timestamp('2023 ' || t, 'YYYY Mon DD HH24:MI:SS')), program TEXT"
    pattern = r"^(?<t>\w+ +\d+ \S+) (?<host>\S+) (?<program>[^\[:]+)\S* (?<message>.*)"
    sql = stream(columns, tailrace.write("messages", "Oct  9 13:55:36 h sshd[12]: up\n"), f"pattern = '{pattern}'")
    assert query(tailrace, sql + "SELECT ts = '2023-10-09 13:55:36', program FROM s") == [(True, "sshd")]
