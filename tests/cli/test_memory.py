"""State beyond --memory-limit goes to disk. The same run without a limit says what has to come out."""

import resource
import signal
import subprocess

import pytest

TIGHT = ["--memory-limit", "1MB", "--batch-rows", 1000]
INPUTS = "".join(
    f"""CREATE STREAM {name} (WATERMARK FOR dateTime AS dateTime - INTERVAL '4' SECOND)
        WITH (connector = 'nexmark', table = '{name}', events = 60000, events_per_second = 1000);"""
    for name in ("bid", "auction")
)
LAST_BIDS = """SELECT auction, bidder, price, extra FROM (
    SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY dateTime DESC, extra) AS place FROM bid) AS b
    WHERE place = 1"""
IN_ORDER = {
    "group_by": """SELECT url, nullif(price % 3, 0), -bidder / 7.0::float8, count(*), max(extra),
        count(DISTINCT auction) FROM bid GROUP BY 1, 2, 3""",
    "hopping_windows": """SELECT window_start, auction, bidder, sum(price), min(url)
        FROM TABLE(HOP(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '20' SECOND, INTERVAL '40' SECOND))
        GROUP BY window_start, window_end, auction, bidder""",
    "window_function": "SELECT price, lag(url) OVER (PARTITION BY auction, bidder ORDER BY dateTime) FROM bid",
    "pattern": """SELECT * FROM bid MATCH_RECOGNIZE (PARTITION BY auction, bidder ORDER BY dateTime
        MEASURES A.price AS low, B.price AS high PATTERN (A B) DEFINE B AS B.price > A.price)""",
    "deduplication": LAST_BIDS,
    "top_by_window": """SELECT window_start, bidder, price FROM (
        SELECT *, rank() OVER (PARTITION BY window_start, window_end, bidder ORDER BY price DESC) AS place
        FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))) AS b WHERE place <= 2""",
}
IN_ANY_ORDER = {
    "join": "SELECT b.price, b.extra, a.seller FROM bid b JOIN auction a ON b.auction = a.id WHERE a.category = 10",
    "outer_join": "SELECT b.price, a.seller FROM bid b LEFT JOIN auction a ON b.auction = a.id AND a.category = 10",
    "interval_join": """SELECT b.price, b.extra, a.id FROM bid b FULL JOIN auction a ON b.auction = a.id
        AND a.dateTime BETWEEN b.dateTime AND b.dateTime + INTERVAL '8' SECOND""",
    "table_read_while_written": """CREATE TABLE t (id BIGINT PRIMARY KEY, twice BIGINT);
        CREATE MATERIALIZED VIEW v AS SELECT id, twice + 1 FROM t;
        INSERT INTO t SELECT i, 2 * i FROM generate_series(1, 10000) AS s(i);
        INSERT INTO t SELECT id + 10000, twice FROM t;
        DELETE FROM t WHERE id % 3 = 0;
        UPDATE t SET twice = 0 WHERE id = 7;
        SELECT * FROM t UNION ALL SELECT * FROM v""",
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.mark.parametrize("name", IN_ORDER | IN_ANY_ORDER)
def test_the_limit_changes_no_result(tailrace, scratch, name):
    sql = INPUTS + (IN_ORDER | IN_ANY_ORDER)[name]
    arrange = list if name in IN_ORDER else sorted
    untouched = scratch.stat().st_mtime_ns
    expected = tailrace.run(sql).splitlines()
    assert len(expected) > 500 and scratch.stat().st_mtime_ns == untouched

    assert arrange(tailrace.run(sql, *TIGHT).splitlines()) == arrange(expected)
    assert scratch.stat().st_mtime_ns != untouched
    assert not list(scratch.iterdir())


def test_a_missing_folder_is_named(tailrace, scratch):
    scratch.rmdir()
    assert f"cannot keep state beyond the memory limit in {scratch}: No such" in tailrace.fail(
        INPUTS + LAST_BIDS, *TIGHT
    )


def test_a_disk_that_takes_no_more_stops_the_run(tailrace, scratch):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = [tailrace.binary, "run", "-c", INPUTS.replace("60000", "300000") + LAST_BIDS, *map(str, TIGHT)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, preexec_fn=allow_only_small_files)
    assert done.returncode == 1
    assert "cannot keep state beyond the memory limit" in done.stderr and "File too large" in done.stderr
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("limit", ["much", "-1", "1.5x"])
def test_a_limit_has_to_be_a_size(tailrace, limit):
    done = tailrace.call("run", "-c", "SELECT 1", f"--memory-limit={limit}")
    assert done.returncode == 2 and "--memory-limit" in done.stderr
