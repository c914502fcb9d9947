"""Runs a script in PostgreSQL, and then in Tailrace as a sqllogictest file that expects PostgreSQL's answers."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache

RESTART = "restart"
# What a change may fail with: a row met twice, a bad value, a constraint, an aborted transaction.
CHANGE_ERRORS = ("21", "22", "23", "25")
# Temporary objects go away with the connection.
PREAMBLE = r"""
\set ON_ERROR_STOP off
\pset tuples_only off
\pset footer off
\pset null NULL
\pset fieldsep '\t'
SET search_path = pg_temp;
SET statement_timeout = '60s';
"""


@dataclass(frozen=True)
class Step:
    """A statement, on one line. A comment /*postgres: text*/ in it is text that only PostgreSQL sees."""

    sql: str
    is_query: bool = False
    oracle: str | None = None  # What PostgreSQL runs instead.
    pinned: bool = False  # The script means something else without it.

    @property
    def ours(self):
        return re.sub(r"/\*postgres:.*?\*/", "", self.sql)

    @property
    def theirs(self):
        if self.oracle is not None:
            return self.oracle
        return re.sub(r"/\*postgres:(.*?)\*/", r"\1", self.sql).replace("CREATE MATERIALIZED VIEW", "CREATE VIEW")


@dataclass(frozen=True)
class Answer:
    state: str
    columns: int
    rows: list


@dataclass(frozen=True)
class Difference:
    step: int
    kind: str  # The same for a shorter script that fails in the same way.
    report: str


class Refused(Exception):
    """PostgreSQL does not accept the script, so it proves nothing."""


def in_transaction(steps):
    inside = False
    for step in steps:
        inside = step.sql == "BEGIN" or (inside and step.sql not in ("COMMIT", "ROLLBACK"))
        yield inside


def ask(postgres, steps):
    """PostgreSQL's answer to each step. Queries are prepared once, since planning takes longer than running."""
    prepared, lines = {}, [PREAMBLE]
    for step, may_be_aborted in zip(steps, in_transaction(steps), strict=True):
        sql = step.theirs or "RESET work_mem"  # Anything that succeeds.
        if step.is_query and sql in prepared:
            sql = f"EXECUTE {prepared[sql]}"
        elif step.is_query and not may_be_aborted:
            name = prepared[sql] = f"look{len(prepared)}"
            sql = rf"PREPARE {name} AS {sql}\; EXECUTE {name}"
        lines.append(f"{sql};\n\\echo @ :SQLSTATE :LAST_ERROR_MESSAGE")
    parts = re.split(r"^@ (\w{5}) ?(.*)\n", postgres.psql("\n".join(lines)), flags=re.MULTILINE)
    if len(parts) != 3 * len(steps) + 1:
        raise Refused("a statement does not end")
    answers = []
    for step, output, state, message in zip(steps, parts[::3], parts[1::3], parts[2::3], strict=False):
        if state != "00000" and not state.startswith("25" if step.is_query else CHANGE_ERRORS):
            raise Refused(f"{state} {message}\n{step.theirs}")
        header, *rows = [line.split("\t") for line in output.splitlines()] or [[]]
        answers.append(Answer(state, len(header), [tuple(map(_cell, header, row)) for row in rows]))
    return answers


@cache
def _cell(column, text):
    """As a sqllogictest file has it. The generators call boolean columns b1, b2 and so on."""
    if re.fullmatch(r"b\d+", column):
        return {"t": "true", "f": "false"}.get(text, text)
    return text or "(empty)"


def _record(step, answer):
    if step.sql == RESTART or step.sql.startswith("clock "):
        return step.sql
    if answer.state != "00000":
        # Only the class: which of two broken constraints is met first is open.
        return f"statement error ERROR {answer.state[:2]}\n{step.ours}"
    if not step.is_query:
        return f"statement ok\n{step.ours}"
    return "\n".join([f"query {'T' * answer.columns} rowsort", step.ours, "----", *map(" ".join, sorted(answer.rows))])


def compare(tailrace, postgres, steps, flags, name="case.slt", timeout=120):
    """The first difference, if any. The script stays in the file `name`."""
    records = [_record(*pair) + "\n\n" for pair in zip(steps, ask(postgres, steps), strict=True)]
    command = [tailrace.binary, "test", tailrace.write(name, "".join(records)), *map(str, flags)]
    try:
        done = subprocess.run(command, cwd=tailrace.folder, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return Difference(len(steps) - 1, "hang", f"no end after {timeout} s")
    if done.returncode == 0 and not done.stderr:
        return None
    first = re.search(rf"^{name}:(\d+): (.*?)\n\n", done.stdout, flags=re.MULTILINE | re.DOTALL)
    if done.returncode != 1 or not first:
        return Difference(len(steps) - 1, f"status {done.returncode}", done.stderr[:4000])
    line, index = 1, 0
    while line < int(first[1]):
        line += records[index].count("\n")
        index += 1
    error = re.search(r"^ERROR \w{5}", first[2], flags=re.MULTILINE)
    return Difference(index, error[0] if error else "wrong answer", first[2][:4000])
