"""A shared join index comes back from a data folder, although other joins may borrow from it by then."""

import pytest

INPUTS = """
    CREATE STREAM item (id INT, kind INT, name TEXT, price INT);
    CREATE STREAM sale (item INT, amount INT);
    CREATE STREAM few (item INT, amount INT) WITH (path = 'few.csv', header = false, on_error = 'skip');"""
ITEM_INDEXES = "SELECT count(*) FROM tailrace.operators WHERE operator LIKE 'Index (%) by id%'"
ITEMS = [(i, i % 4, f"n{i}", 10 * i) for i in range(40)]
SALES = [(i % 40, i) for i in range(60)]
# The column that each view reads of an item, and the kind that it leaves out.
VIEWS = {"a": ("name", 0), "b": ("name", 1), "c": ("price", 2), "d": ("name", None)}


def create(view, other="sale"):
    column, kind = VIEWS[view]
    where = "" if kind is None else f"WHERE i.kind <> {kind}"
    return f"""CREATE MATERIALIZED VIEW {view} AS
        SELECT s.amount, i.{column} FROM {other} s JOIN item i ON s.item = i.id {where};"""


def insert(stream, rows):
    return f"INSERT INTO {stream} VALUES {', '.join(map(repr, rows))};"


def expected(view, sales):
    column, kind = VIEWS[view]
    rows = [(amount, ITEMS[item]) for item, amount in sales if kind != ITEMS[item][1]]
    return [f"amount,{column}", *(f"{amount},{item[2 if column == 'name' else 3]}" for amount, item in rows)]


def check_later_runs(tailrace, view, flags):
    """The second run converts what the first saved, and the third reads what the second saved."""
    for sales, rows in ((SALES[:30], SALES[10:30]), (SALES, SALES[30:])):
        script = insert("sale", rows) + f"SELECT * FROM {view} ORDER BY 1"
        assert tailrace.run(script, *flags).splitlines() == expected(view, sales)


@pytest.fixture(params=[[], ["--memory-limit", "1KB", "--threads", 3]], ids=["in_memory", "spilled"])
def flags(request, tailrace):
    tailrace.write("few.csv", "3,1\n")
    return ["--data", "data", "--at-end", "hold", *request.param]


@pytest.mark.parametrize(("views", "dropped"), [("ab", "b"), ("abc", "b"), ("abc", "c"), ("ad", "d"), ("da", "a")])
def test_a_join_has_been_dropped(tailrace, flags, views, dropped):
    script = INPUTS + "".join(map(create, views)) + insert("item", ITEMS) + insert("sale", SALES[:10])
    assert tailrace.run(f"{script} {ITEM_INDEXES}; DROP MATERIALIZED VIEW {dropped}", *flags) == "count\n1\n"
    check_later_runs(tailrace, views[0], flags)


def test_a_join_had_given_its_loan_back(tailrace, flags):
    """Once its other side has ended, a DROP narrows the index without it. In the next run it borrows again."""
    script = INPUTS + create("a") + create("b") + create("c", "few")
    script += insert("item", ITEMS) + insert("sale", SALES[:10])
    ending = ["close" if flag == "hold" else flag for flag in flags]
    done = tailrace.call(*ending, stdin=f"{script} {ITEM_INDEXES}; SELECT * FROM c; DROP MATERIALIZED VIEW b;".encode())
    assert done.stdout.startswith("count\n1\namount,price\n1,30\n"), done.stderr
    check_later_runs(tailrace, "a", flags)
    assert tailrace.run("SELECT * FROM c", *flags) == "amount,price\n1,30\n"
