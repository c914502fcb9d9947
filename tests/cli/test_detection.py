"""Files that could be taken in several ways: what is detected, what is said about it, and what overrides it."""

import csv
import io
import select
from decimal import Decimal

import pytest
from tables import query, read, stream


def table(tailrace, content, name="in.csv", options=""):
    """The header and the rows, as text."""
    sql = f"SELECT * FROM read_csv('{tailrace.write(name, content)}'{options and ', '}{options})"
    return ["|".join(row) for row in csv.reader(io.StringIO(tailrace.run(sql)))]


def notices(tailrace, sql):
    done = tailrace.call("run", "-c", sql)
    assert done.returncode == 0, done.stderr
    return done.stderr


READINGS = {
    "semicolons in a list": ("id,tags\n1,a;b\n2,c;d\n", ["id|tags", "1|a;b", "2|c;d"]),
    "the same without a header": ("1,a;b\n2,c;d\n", ["column1|column2", "1|a;b", "2|c;d"]),
    "decimal commas without a header": ("a;1,5\nb;2,5\n", ["column1|column2", "a|1.5", "b|2.5"]),
    "commas in text": ("name;n\nDoe, Jane;1\nRoe, Rick;2\n", ["name|n", "Doe, Jane|1", "Roe, Rick|2"]),
    "one column with semicolons": ("note\na;b\nc;d\n", ["note", "a;b", "c;d"]),
    "one column with spaces": ("full name\nJane Doe\nRick Roe\n", ["full name", "Jane Doe", "Rick Roe"]),
    "one column of addresses": ("street\nMain 5\nHigh 7\n", ["street", "Main 5", "High 7"]),
    "one column of times": (
        "2024-01-01 10:00:00\n2024-01-02 11:00:00\n",
        ["column1", "2024-01-01 10:00:00", "2024-01-02 11:00:00"],
    ),
    "one column with decimal commas": ("price\n1,5\n2\n3,25\n", ["price", "1.5", "2", "3.25"]),
    "a time before a comma": ("2024-01-01 10:00:00,5\n", ["column1|column2", "2024-01-01 10:00:00|5"]),
    "spaces and decimal commas": ("1,5  2,5\n3,5  4,5\n", ["column1|column2", "1.5|2.5", "3.5|4.5"]),
    "aligned text with spaces": ("city      n\nNew York  5\nRome      6\n", ["city|n", "New York|5", "Rome|6"]),
    "aligned times": (
        "2024-01-01 10:00:00   5\n2024-01-01 10:00:01  16\n",
        ["column1|column2", "2024-01-01 10:00:00|5", "2024-01-01 10:00:01|16"],
    ),
    "single spaces": ("x y\n1 2\n3 4\n", ["x|y", "1|2", "3|4"]),
    "names behind a hash": ("# made today\n# x y\n1 2\n3 4\n", ["x|y", "1|2", "3|4"]),
    "colours": ("#ff0000,1\n#00ff00,2\n", ["column1|column2", "#ff0000|1", "#00ff00|2"]),
    "a column called hash": ("#,name\n1,a\n", ["#|name", "1|a"]),
    "psql's output": (" id | name\n----+------\n  1 | a b\n  2 | c\n", ["id|name", "1|a b", "2|c"]),
    "Excel's hint": ("sep=;\na,b;c\n1,2x;3\n", ["a,b|c", "1,2x|3"]),
    "tabs without quoting": ('id\ttitle\n1\t"Weird" Al\n2\t12" single\n', ["id|title", '1|"Weird" Al', '2|12" single']),
    "apostrophes": ("id,word\n1,'tis\n2,dogs'\n", ["id|word", "1|'tis", "2|dogs'"]),
    "a backslash before a closing quote": ('id,path\n1,"C:\\"\n2,"D:\\"\n', ["id|path", "1|C:\\", "2|D:\\"]),
    "a space in one value": ("a,b\n1, x\n2,y\n", ["a|b", "1| x", "2|y"]),
    "an index from pandas": (",name\n0,a\n1,b\n", ["column1|name", "0|a", "1|b"]),
    "years as names": ("land,2019,2020\na,1,2\nb,3,4\n", ["land|2019|2020", "a|1|2", "b|3|4"]),
    "years as values": ("a,2019\nb,2020\nc,2021\n", ["column1|column2", "a|2019", "b|2020", "c|2021"]),
    "a first row with a gap": ("a,NA\nb,1\nc,2\n", ["column1|column2", "a|", "b|1", "c|2"]),
    "a first row that ends early": ("a,\nb,1\nc,2\n", ["column1|column2", "a|", "b|1", "c|2"]),
    "words that recur": ("red,big\n" + "red,tiny\n" * 3, ["column1|column2", "red|big", *["red|tiny"] * 3]),
    "a list of columns": ("name,type\nid,int\nname,text\n", ["name|type", "id|int", "name|text"]),
    "a hash before the names": ("#id,name,n\na,Bob,\nb,Al,5\nc,Cy,6\n", ["#id|name|n", "a|Bob|", "b|Al|5", "c|Cy|6"]),
    "a note behind a hash": ("#made: by me, today\na,n\nx,1\n", ["a|n", "x|1"]),
    "a series from pandas": (",value\nhost,db1\nport,5432\n", ["column1|value", "host|db1", "port|5432"]),
    "pandas' own names": (",0,1\n0,1.5,2.5\n", ["column1|0|1", "0|1.5|2.5"]),
    "a word in the first row": (
        "id,name,\nA1,Bob,late\n2,Al,\n3,Cy,\n",
        ["id|name|column3", "A1|Bob|late", "2|Al|", "3|Cy|"],
    ),
    "dates as names": ("sku,2024-01-01,2024-02-01\nA,1,2\n", ["sku|2024-01-01|2024-02-01", "A|1|2"]),
    "one number like a year": ("rent,2000\nfood,300\n", ["column1|column2", "rent|2000", "food|300"]),
    "one column of amounts": ("Net weight\n5 kg\n12 kg\n", ["Net weight", "5 kg", "12 kg"]),
    "two columns like spaced thousands": ("x y\n1 100\n2 101\n", ["x|y", "1|100", "2|101"]),
    "tabs and one comma": ("id\tname\n1\tRoe, J\n2\t\n3\tCher\n", ["id|name", "1|Roe, J", "2|", "3|Cher"]),
    "dashes between commas": ("a,b\n---,---\nx,y\n", ["a|b", "---|---", "x|y"]),
    "a padded title above text": ("Staff list,\nname,city\nBob,Paris\n", ["name|city", "Bob|Paris"]),
    "Markdown": ("| id | name |\n|---|:--|\n| 1 | Bob |\n", ["id|name", "1|Bob"]),
    "MySQL's output": ("+----+---+\n| id | a |\n+----+---+\n|  1 | x |\n+----+---+\n", ["id|a", "1|x"]),
    "psql's count": (" id | a\n----+---\n  1 | x\n(1 row)\n", ["id|a", "1|x"]),
    "R's defaults": ('"a" "b"\n"1" 1 "x"\n"2" 2 "y"\n', ["column1|a|b", "1|1|x", "2|2|y"]),
    "R's row names": ("a\tb\ng1\t1\t2\ng2\t3\t4\n", ["column1|a|b", "g1|1|2", "g2|3|4"]),
    "the end of a DOS file": ("a,b\r\n1,2\r\n\x1a", ["a|b", "1|2"]),
    "a statistic called Sum": ("stat,v\nMin,1\nMax,2\nSum,3\n", ["stat|v", "Min|1", "Max|2", "Sum|3"]),
    "three places beside a list": ('w,ids\n48.137,"1,2"\n', ["w|ids", "48.137|1.2"]),
    "groups above the names": ("who,what,\nname,x,y\na,1,2\nb,3,4\n", ["name|x|y", "a|1|2", "b|3|4"]),
    "facts above the names": (
        "Station,Rome\nHeight,21\n\nday,temp\n2024-01-01,5\n2024-01-02,6\n2024-01-03,7\n",
        ["day|temp", "2024-01-01|5", "2024-01-02|6", "2024-01-03|7"],
    ),
    "a title above text": ("Staff\n\nname,city\nJo,Rome\n", ["name|city", "Jo|Rome"]),
    "a title above rows": ("Staff\n\n1,a\n2,b\n", ["column1|column2", "1|a", "2|b"]),
    "a last column without a name": ("a,\n1,\n2,x\n", ["a|column2", "1|", "2|x"]),
    "totals that add up": ("item,n\na,1\nb,2\nTotal,3\n", ["item|n", "a|1", "b|2"]),
    "a firm called Total": ("firm,n\nShell,1\nBP,2\nTotal,4\n", ["firm|n", "Shell|1", "BP|2", "Total|4"]),
    "a mark for each column": ("lat;price\n52.52;1,5\n48.137;2,125\n", ["lat|price", "52.52|1.5", "48.137|2.125"]),
    "thousands, by another column": ("n;price\n1.234;1,5\n", ["n|price", "1234|1.5"]),
    "decimals, by another column": ("n;price\n1.234;1.5\n", ["n|price", "1.234|1.5"]),
    "three places between commas": ("n,m\n1.234,5\n", ["n|m", "1.234|5"]),
    "lakhs": ('n,m\n"12,34,567",5\n', ["n|m", "1234567|5"]),
}


@pytest.mark.parametrize(("content", "expected"), READINGS.values(), ids=READINGS)
def test_readings(tailrace, content, expected):
    assert table(tailrace, content) == expected


OVERRIDES = {
    "delimiter => ','": ("a;b\n1;2\n", ["a;b", "1;2"]),
    "delimiter => 'whitespace'": ("a b\nx\t y\n", ["a|b", "x|y"]),
    "delimiter => '  '": ("a b  c\nx y  z\n", ["a b|c", "x y|z"]),
    "delimiter => ' '": ("a b c\n1  3\n", ["a|b|c", "1||3"]),
    "quote => ''": ('a,b\n"x",y\n', ["a|b", '"x"|y']),
    "quote => '\"'": ("'a','b'\n'x','y'\n", ["'a'|'b'", "'x'|'y'"]),
    "escape => '\\'": ('a,b\n"x\\\\y",1\n', ["a|b", "x\\y|1"]),
    "trim => false": ("a, b\n1, x\n", ["a|b", "1| x"]),
    "trim => true": ("a,b\n1, x \n", ["a|b", "1|x"]),
    "header => false": ("a,b\nx,y\n", ["column1|column2", "a|b", "x|y"]),
    "header => true": ("1,2\n3,4\n", ["1|2", "3|4"]),
    "skip_rows => 2": ("1,2\n3,4\na,b\n5,6\n", ["a|b", "5|6"]),
    "skip_rows => 0": ("t,\n,\na,b\nx,y\n", ["t|column2", "a|b", "x|y"]),
    "trailing_delimiter => false": ("a,\n1,\n", ["a|column2", "1|"]),
    "trailing_delimiter => true": ("a,b\n1,2\n3,4,\n", ["a|b", "1|2", "3|4"]),
    "skip_empty_rows => false": ("a,b\n,\n1,2\n", ["a|b", "|", "1|2"]),
    "skip_empty_rows => true": ("a\n1\n\n2\n\n", ["a", "1", "2"]),
    "skip_totals => false": ("a,n\nx,1\ny,2\nTotal,3\n", ["a|n", "x|1", "y|2", "Total|3"]),
    "skip_totals => true": ("a,n\nx,1\nTotal,7\n", ["a|n", "x|1"]),
    "decimal_separator => ','": ("a;b\n1,234;1.234\n", ["a|b", "1.234|1234"]),
    "thousands_separator => ','": ("a;b\n1,234;1.234\n", ["a|b", "1234|1.234"]),
    "thousands_separator => ''": ('a,b\n"1,234.5",1\n', ["a|b", "1,234.5|1"]),
    "null => '-'": ("a,b\n-,NA\n1,2\n", ["a|b", "|NA", "1|2"]),
    "null => '-999'": ('a,b\n"-999",x\n1,y\n', ["a|b", "|x", "1|y"]),
}


@pytest.mark.parametrize("option", OVERRIDES)
def test_each_can_be_overridden(tailrace, option):
    content, expected = OVERRIDES[option]
    assert table(tailrace, content, options=option) == expected


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("n;m\n1.234;5\n", ["line 2", '"1.234"', "1234", "decimal_separator"]),
        ("n\tm\n1,234\t5\n", ["line 2", '"1,234"', "decimal_separator"]),
        ("a\tb\n1.125\t1,2\n", ["line 2", '"1.125"', "decimal_separator"]),
        ("d\n24/01/31\n24/02/15\n", ["line 2", "year", "timestamp_format"]),
        ("name\nDoe, Jane\nRoe, Rick\n", ["line 2", "skip_rows", "lines"]),
        ("a;b\n1;2;3\n4;5;6\n", ["line 2", "expected 2 fields but found 3"]),
        ("a,b\n1,x\n2,y\n3,z,w\n", ["line 4", "expected 2 fields but found 3"]),
        ("a,b\n1,x\n2,y\n3,z,\n", ["line 4", "trailing_delimiter = true"]),
        ("a,b,\n" + "1,x,\n" * 4_000_000 + "2,y,z\n", ["line 4000002", "trailing_delimiter = false"]),
        ("a,b\n" + "1,x\n" * 30_000 + '2,"say \\"y\\" now"\n', ["line 30002", "escape = '\\'"]),
        ("id,name\n1,Дмитрий\n".encode("cp1251"), ["line 2", "encoding"]),
        ("id,name\n1,山田太郎\n".encode("cp932"), ["line 2", "encoding"]),
        ("id,name\n1,Zoë\n2,Noël\n".encode() + b"3,caf\xc3\n", ["line 4", "UTF-8"]),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_what_cannot_be_told_is_refused(tailrace, content, parts):
    message = tailrace.fail(f"SELECT * FROM '{tailrace.write('in.csv', content)}'", "--format", "none")
    assert all(part in message for part in ["in.csv", *parts]), message


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("My report\na,b\n1,2\n", ["line 2", "My report", "skip_rows"]),
        ("a,b\n1,2\n,\n", ["line 3", "skip_empty_rows"]),
        ("a,b\n1,2\na,b\n3,4\n", ["line 3", "header"]),
        ("a,n\nx,1\ny,2\nTotal,3\n", ["line 4", "skip_totals = false"]),
        ("a,n\nx,1\ny,2\nTotal,4\n", ["line 4", "skip_totals = true"]),
        ("lat;price\n48.137;1,50\n", ['"lat"', "48137", "decimal_separator"]),
        ('id,l\n1,"1,2"\n', ['"1,2"', "1.2"]),
        ("Mounted on  Size\n/  5 G\n/a b c  6 G\n/d\n", ["one column"]),
        ('a,n\nx,"1,234"\n', ['"1,234"', "decimal_separator"]),
        ("a,n\nx,1\ny,#DIV/0!\nz,3\n", ["line 3", '"n"', "#DIV/0!", "text"]),
        (b"a,n\n" + b"x,1\n" * 500_000 + b"caf\xe9,2\n", ["line 500002", "Windows-1252", "café"]),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_nothing_is_left_out_or_presumed_in_silence(tailrace, content, parts):
    [notice] = notices(tailrace, f"SELECT * FROM '{tailrace.write('in.csv', content)}' OFFSET 999999").splitlines()
    assert all(part in notice for part in ["in.csv", *parts]), notice


def test_a_clean_file_gets_no_notice(tailrace):
    tailrace.write("in.csv", "id;name;zip;day\n1;a;01234;31.01.2024\n2;b;12345;01.02.2024\n")
    assert notices(tailrace, "SELECT * FROM 'in.csv'") == ""


def test_a_further_column_in_a_later_file_is_named(tailrace):
    tailrace.write("1.csv", "a,b\n1,2\n")
    tailrace.write("2.csv", "a,extra,b\n3,x,4\n")
    assert "extra" in notices(tailrace, "SELECT * FROM '*.csv'")


@pytest.mark.parametrize(
    ("columns", "content", "expected"),
    [
        ("line TEXT", "a|b\nc|d\n", [("a|b",), ("c|d",)]),
        ("a TEXT, b TEXT", "Ann,\nBob,b\nCy,1\n", [("Ann", None), ("Bob", "b"), ("Cy", "1")]),
        ("a INT, b INT", "1 100\n2 200\n", [(1, 100), (2, 200)]),
        ("lat DECIMAL(9,3), n DOUBLE", "48.137;1,5\n", [(Decimal("48.137"), 1.5)]),
        ("word TEXT", "a\nword\nb\n", [("a",), ("word",), ("b",)]),
        ("a TEXT, b TEXT", "Title,\n,\nb,a\nx,y\n", [("y", "x")]),
        ("a TEXT, b TEXT", "x y,z,w\n", [("x y", "z")]),
        ("price INTEGER", "Price,\nid,price\n1,5\n", [(5,)]),
        ('"price ($)" INTEGER, "price (%)" INTEGER', "Price (%),Price ($)\n1,2\n", [(2, 1)]),
        ("größe INTEGER", "id,GRO\u0308SSE\n1,2\n", [(2,)]),
        ("n INTEGER", "n\n12.0\n1.2E+03\n\u22125\n", [(12,), (1200,), (-5,)]),
        ("n INTEGER, t DATE, b BOOLEAN, s TEXT", "NA,NULL,\\N,NA\n", [(None, None, None, "NA")]),
    ],
)
def test_declared_columns(tailrace, columns, content, expected):
    assert read(tailrace, columns, "in.csv", content) == expected


def test_names_that_are_alike_are_not_guessed_between(tailrace):
    tailrace.write("in.csv", "id,Price ($),Price (%)\n1,2,3\n")
    assert '"price" is not in the header' in tailrace.fail(stream("id INT, price INT", "in.csv") + "SELECT * FROM s")


def test_a_question_is_settled_far_into_the_file(tailrace):
    content = "n;day\n" + "1.250;01/02/2024\n" * 200_000 + "0,5;13/02/2024\n"
    sql = f"SELECT max(n), min(day) FROM '{tailrace.write('in.csv', content)}'"
    assert query(tailrace, sql) == [(1250, "2024-02-01")]


def test_a_column_goes_by_its_own_values_however_late_they_come(tailrace):
    content = "lat;p\n" + "48.137;1,5\n" * 200_000 + "48.13;1,5\n"
    assert query(tailrace, f"SELECT max(lat) FROM '{tailrace.write('in.csv', content)}'") == [(Decimal("48.137"),)]


def test_another_header_in_a_later_file_is_not_data_in_silence(tailrace):
    tailrace.write("1.csv", "a,b\nx,y\n")
    tailrace.write("2.csv", "c,d\nz,w\n")
    assert "2.csv line 1" in notices(tailrace, "SELECT * FROM '*.csv'")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        "(' x', ' y', 1.125)",
        "('x y', NULL, NULL), (NULL, NULL, NULL), ('p', 'q', 1)",
        "('A', '', 1), ('B', '', 2), ('Total', '', 3)",
    ],
)
def test_copy_reads_back_what_it_wrote(tailrace, rows, delimiter):
    sql = f"""
        CREATE TABLE s (a TEXT, b TEXT, c DOUBLE); CREATE TABLE t (a TEXT, b TEXT, c DOUBLE);
        INSERT INTO s VALUES {rows};
        COPY (VALUES {rows}) TO 'o.txt' (delimiter '{delimiter}'); COPY t FROM 'o.txt' (delimiter '{delimiter}');
        (SELECT * FROM s EXCEPT ALL SELECT * FROM t) UNION ALL (SELECT * FROM t EXCEPT ALL SELECT * FROM s);
    """
    assert query(tailrace, sql) == []


def test_a_question_is_settled_by_another_file(tailrace):
    for day in (1, 2, 13):
        tailrace.write(f"{day}.csv", f"day,n\n02/{day:02}/2024,1\n")
    assert query(tailrace, "SELECT day FROM '*.csv'") == [("2024-02-01",), ("2024-02-02",), ("2024-02-13",)]
    tailrace.write("20.csv", "day,n\n20/02/2024,1\n")
    assert "timestamp_format" in tailrace.fail("SELECT day FROM '*.csv'")


@pytest.mark.parametrize("source", ["SELECT * FROM '-'", stream("id INTEGER, price DOUBLE", "-") + "SELECT * FROM s"])
@pytest.mark.parametrize(
    "start",
    [
        b"id;price\n1;2,5\n",
        b"1  2.5\n",
        b"Prices of today\n\nid\tprice\n1\t2.5\n",
        "id|price\r1|2.5\r".encode("utf-16"),
    ],
    ids=ascii,
)
def test_a_live_pipe_gives_its_first_row_without_a_second(tailrace, source, start):
    with tailrace.start(source) as process:
        process.stdin.write(start)
        output = b""
        while not output.endswith(b"1,2.5\n"):
            assert select.select([process.stdout], [], [], 60)[0], output
            piece = process.stdout.read(100)
            assert piece, process.stderr.read()
            output += piece


def test_a_bad_first_row_on_a_live_pipe_is_reported_without_a_second(tailrace):
    with tailrace.start(stream("a INTEGER, b INTEGER", "-") + "SELECT * FROM s") as process:
        process.stdin.write(b"a,b\n1,2,3\n")
        assert process.wait(120) == 1
        assert b"line 2" in process.stderr.read()


def test_an_abbreviated_option_is_recognised(tailrace):
    assert 'Did you mean "delimiter"' in tailrace.fail("SELECT * FROM read_csv('-', delim => ';')")


@pytest.mark.parametrize("comment", ["# a remark, at length\n", "##key=value\n", "#\n\n"])
def test_comments_may_outlast_any_sample(tailrace, comment):
    assert table(tailrace, comment * 20_000 + "a;b\n1;2\n") == ["a|b", "1|2"]
    assert query(tailrace, stream("b INTEGER", "in.csv") + "SELECT * FROM s") == [(2,)]


def test_a_file_without_line_ends_is_not_a_million_columns(tailrace):
    assert "at most 50000" in tailrace.fail(f"SELECT * FROM '{tailrace.write('in.csv', 'a,' * 200_000)}'")
