"""Encodings, line ends, and files that are not text."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
import zipfile

import pytest
from tables import query, read, read_skipping, stream

PAIR = "id INTEGER, note TEXT"
ROWS = [(1, "é"), (2, "日本 😀"), (3, "two\nlines"), (4, "上不 \u0d0a")]
CSV = "id,note\n" + "".join(f'{number},"{note}"\n' for number, note in ROWS)
JSON = "".join(json.dumps({"id": number, "note": note}, ensure_ascii=False) + "\n" for number, note in ROWS)
MARKED = [("\ufeff", name) for name in ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]]
UNMARKED = [("", name) for name in ["utf-8", "utf-16-le", "utf-16-be"]]


@pytest.mark.parametrize(("mark", "encoding"), MARKED + UNMARKED)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [CSV, JSON], ids=["csv", "json"])
def test_unicode_and_line_ends_are_detected(tailrace, text, line_end, mark, encoding):
    content = (mark + text.replace("\n", line_end).replace(f"two{line_end}", "two\n")).encode(encoding)
    assert read(tailrace, PAIR, "in", content) == ROWS
    assert query(tailrace, "SELECT id, note FROM 'in'") == ROWS
    assert query(tailrace, stream(PAIR, "-") + "SELECT * FROM s", stdin=gzip.compress(content)) == ROWS


@pytest.mark.parametrize(("mark", "encoding"), [MARKED[0], MARKED[1], UNMARKED[0]])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_characters_and_line_ends_may_straddle_reads(tailrace, line_end, mark, encoding):
    rows = [(number, "😀" * (number % 7) + "é") for number in range(60_000)]
    text = mark + "".join(f"{number},{note}{line_end}" for number, note in rows)
    assert read(tailrace, PAIR, "in.csv", text.encode(encoding)) == rows


@pytest.mark.parametrize("text", ["名前,都市\n山田,東京\n", "имя,город\nИван,Москва\n"])
def test_utf16_without_a_mark_need_not_be_latin(tailrace, text):
    tailrace.write("in.csv", text.encode("utf-16-le"))
    assert tailrace.run("SELECT * FROM 'in.csv'") == text


def test_stray_zero_bytes_are_not_utf16(tailrace):
    tailrace.write("in.csv", b"1,ab\0\n" * 9)
    assert query(tailrace, stream(PAIR, "in.csv") + "SELECT sum(id) FROM s") == [(9,)]


def test_each_file_of_a_glob_has_its_own_encoding(tailrace):
    tailrace.write("1.csv", "id,note\r1,é\r".encode("utf-16"))
    tailrace.write("2.csv", "id,note\n2,é\n")
    assert query(tailrace, "SELECT * FROM '*.csv'") == [(1, "é"), (2, "é")]


@pytest.mark.parametrize(
    ("name", "codec", "note"),
    [
        ("UTF8", "utf-8-sig", "é"),
        ("latin-1", "latin1", "Ã©"),
        ("windows-1252", "cp1252", "€5"),
        ("WIN1251", "cp1251", "Иван"),
        ("utf_16_le", "utf-16-le", "😀"),
        ("utf-16", "utf-16-be", "😀"),
        ("utf-32le", "utf-32-le", "😀"),
        ("shift_jis", "shift_jis", "表\\~"),
        ("iso-2022-jp", "iso2022_jp", "日本"),
        ("ibm037", "cp037", "é"),
        ("cp1258", "cp1258", "a"),
        ("latin1", "utf-16", "a mark wins"),
    ],
)
def test_a_stated_encoding(tailrace, name, codec, note):
    assert read(tailrace, PAIR, "in.csv", f"id,note\n1,{note}".encode(codec), f"encoding = '{name}'") == [(1, note)]


@pytest.mark.parametrize(
    "option", ["encoding = 'utf-9'", "encoding = ''", "encoding = 'ascii//IGNORE'", "line_end = 1"]
)
def test_a_wrong_option_is_refused_at_once(tailrace, option):
    assert f'option "{option.split()[0]}" must be' in tailrace.fail(stream(PAIR, "absent.csv", option))


@pytest.mark.parametrize(
    ("encoding", "bad"),
    [("utf-16le", b"\x00\xd8"), ("utf-16be", b"\xdc\x00"), ("utf-32le", b"\0\0\x11\0"), ("shift_jis", b"\x81")]
    + [("ascii", "é".encode()), ("windows-1252", b"\x81"), ("utf-8", b"\xe9")],
)
def test_a_faulty_byte_costs_only_its_record(tailrace, encoding, bad):
    tailrace.write("in.csv", "1,a\n2,b".encode(encoding) + bad + "\n3,c\n4,d".encode(encoding) + bad[:1])
    sql = stream(PAIR, "in.csv", f"encoding = '{encoding}', on_error = 'skip'")
    rows = query(tailrace, sql + "SELECT * FROM s; SELECT position FROM tailrace.rejected")
    assert rows == [(1, "a"), (3, "c"), ("in.csv line 2",), ("in.csv line 4",)]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("1,a\r2,b\r\n3,c\n4,d", "", [(1, "a"), (2, "b"), (3, "c"), (4, "d")]),
        ('1,"a""\rb"\n2,"c\rd"\n', "", [(1, 'a"\rb'), (2, "c\rd")]),
        ('1,5" disk\r2,b\r', "", [(1, '5" disk'), (2, "b")]),
        ("1,a\r\r\n2,b\r\r\n", "", [(1, "a"), (2, "b")]),
        ("1,a\n2,b\r3,c\r", "line_end = 'cr'", [(1, "a"), (2, "b"), (3, "c")]),
    ],
)
def test_the_first_line_end_decides(tailrace, content, options, rows):
    assert read(tailrace, PAIR, "in.csv", content, options) == rows


def test_cr_can_be_kept_as_a_character(tailrace):
    options = "format = 'lines', line_end = 'lf'"
    assert read(tailrace, "line TEXT", "in.log", "1%\r2%\ndone\n", options) == [("1%\r2%",), ("done",)]


def test_lines_that_end_with_cr_are_counted(tailrace):
    _, [(position, _, record)] = read_skipping(tailrace, PAIR, "in.csv", "id,note\r1,a\r\nx,b\r")
    assert (position, record) == ("in.csv line 3", "x,b")


def zipped():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("in.csv", CSV)
    return out.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (a)")
    return connection.serialize()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (zipped(), "xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Excel"),
        (b"PAR1\x15\x04\x15", "Parquet"),
        (b"%PDF-1.7\n", "PDF"),
        (bz2.compress(CSV.encode()), "bzip2"),
        (lzma.compress(CSV.encode()), "xz"),
        (database(), "SQLite"),
        (gzip.compress(tarfile.TarInfo("in.csv").tobuf()), "tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_text_is_named_for_what_it_is(tailrace, content, kind):
    tailrace.write("in.csv", content)
    for sql in ["SELECT * FROM 'in.csv'", stream(PAIR, "in.csv") + "SELECT * FROM s"]:
        message = tailrace.fail(sql)
        assert all(part in message for part in ["in.csv", "not text", kind, "HINT"]), message


def test_a_header_may_start_like_a_binary_file(tailrace):
    tailrace.write("in.csv", "PAR1,PAR2\n1,2\n")
    assert query(tailrace, "SELECT * FROM 'in.csv'") == [(1, 2)]


def test_a_folder_gets_a_glob_for_a_hint(tailrace):
    (tailrace.folder / "logs").mkdir()
    assert "'logs/*'" in tailrace.fail("SELECT * FROM 'logs'")


@pytest.mark.parametrize(("mark", "encoding"), MARKED + UNMARKED)
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_script_may_be_saved_in_any_of_these_ways(tailrace, line_end, mark, encoding):
    assert tailrace.run(f"{mark}-- Note{line_end}SELECT 'é' AS a;{line_end}".encode(encoding)) == "a\né\n"
