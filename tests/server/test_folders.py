"""--allow-folder."""

import os

import pytest
from serving import Server
from web import Web, next_changes, next_event


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("folders")
    for name, number in [("open/a.csv", 1), ("open/deep/b.csv", 2), ("closed/c.csv", 666), ("open2/d.csv", 666)]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"n\n{number}\n")
    links = {"in": "deep/b.csv", "out.csv": "../closed/c.csv", "door": "../closed", "dangling": "../closed/new.csv"}
    for name, target in (links | {"loop": "loop", "to_db": "db"}).items():
        (root / "open" / name).symlink_to(target)
    (root / "alias").symlink_to("open")
    return root


@pytest.fixture(scope="module")
def web(root):
    with Server("--allow-folder", "alias/", "--data", "open/db", cwd=root) as server:
        yield Web(server)


@pytest.mark.parametrize(
    "path, numbers",
    [
        ("open/a.csv", [1]),
        ("{root}/alias/deep/../a.csv", [1]),
        ("open/in", [2]),
        ("open/*.csv", [1]),
        ("open/*/*.csv", [2]),
        ("open/{{a,door/c}}.csv", [1]),
    ],
)
def test_reading_inside(web, root, path, numbers):
    assert web.rows(f"SELECT n FROM '{path.format(root=root)}'") == [(n,) for n in numbers]


@pytest.mark.parametrize(
    "path",
    [
        "closed/c.csv",
        "closed/missing.csv",
        "open2/d.csv",
        "open/../closed/c.csv",
        "open/missing/../../closed/c.csv",
        "open/out.csv",
        "open/door/c.csv",
        "open/door/../closed/c.csv",
        "open/dangling",
        "open/loop",
        "*/c.csv",
        "open/*/../../closed/c.csv",
        "open/db/new",
        "open/to_db/new",
    ],
)
def test_outside(web, root, path):
    for sql in (f"SELECT * FROM '{path}'", f"COPY (SELECT 1) TO '{path}'", f"BACKUP TO '{path}'"):
        assert web.sql(sql).failure == (403, "42501"), sql
    assert os.listdir(root / "closed") == ["c.csv"] and (root / "closed/c.csv").read_text() == "n\n666\n"


@pytest.mark.parametrize("path", ["-", "open/d[o]or/*", "open/.*/closed/*", "open/{..,x}/closed/*", "open/d[b]/*"])
def test_a_glob_finds_nothing_outside(web, path):
    assert web.sql(f"SELECT * FROM read_csv('{path}')").status in (400, 403, 404)


def test_writing_inside(web, root):
    web.rows("CREATE TABLE t (n INT); INSERT INTO t VALUES (5)")
    web.rows("COPY t TO 'open/copy.txt'")
    web.rows("BACKUP TO 'open/new/backup'")
    assert (root / "open/copy.txt").read_text() == "5\n" and os.listdir(root / "open/new/backup")
    web.rows("CREATE STREAM s (n INT)")
    assert web.sql("CREATE SINK inside WITH (path = 'open/parts/', format = 'csv') AS SELECT * FROM s").status == 200
    for path in ("closed/parts/", "open/door/sink.csv"):
        assert web.sql(f"CREATE SINK o WITH (path = '{path}', format = 'csv') AS SELECT * FROM s").status == 403


def test_following_passes_over_links_that_lead_out(web, root):
    web.rows("CREATE STREAM logs (n INT) WITH (path = 'open/*.log', format = 'csv', follow = true)")
    with web.subscribe("logs") as events:
        next_event(events)
        (root / "open/1.log").symlink_to("../closed/c.csv")
        (root / "open/2.log").write_text("n\n7\n")
        assert next_changes(events) == [(1, 7)]


def test_there_is_no_folder_by_default(tailrace):
    tailrace.write("a.csv", "n\n1\n")
    tailrace.write("init.sql", "SELECT * FROM 'a.csv'")
    done = tailrace.call("serve", "--listen", "0", "--http", "0", "--init", "init.sql")
    assert done.returncode == 1 and "--allow-folder" in done.stderr and "ready" not in done.stderr
