"""Cuts a script on which Tailrace differs from PostgreSQL down to a few short statements."""

import itertools
import os
import re
import time
from dataclasses import replace

import pytest
from differential import Refused, Step, compare, in_transaction

SECONDS = float(os.environ.get("TAILRACE_SHRINK_SECONDS", "20"))


def check(tailrace, postgres, steps, flags, seed):
    """Fails the test, with a short script that shows why, unless the two agree on every step."""
    difference = compare(tailrace, postgres, steps, flags)
    if not difference:
        return
    shrinker = Shrinker(tailrace, postgres, steps, flags, difference)
    shrinker.run()
    difference = compare(tailrace, postgres, shrinker.steps, shrinker.flags, "shrunk.slt") or difference
    command = " ".join(["tailrace test", str(tailrace.folder / "shrunk.slt"), *map(str, shrinker.flags)])
    script = "".join(f"{step.ours};\n" for step in shrinker.steps[-40:])
    pytest.fail(f"seed {seed}: {difference.kind}\n{command}\n\n{script}\n{difference.report}", pytrace=False)


class Shrinker:
    """Keeps any simpler script that PostgreSQL accepts and that still fails in the same way."""

    def __init__(self, tailrace, postgres, steps, flags, difference):
        self.tailrace, self.postgres = tailrace, postgres
        self.steps, self.flags, self.kind = steps[: difference.step + 1], flags, difference.kind
        self.deadline = time.monotonic() + SECONDS

    def run(self):
        self.attempt([step for step in self.steps[:-1] if not step.is_query] + self.steps[-1:])
        self.attempt(self.steps, flags=["--threads", 1])
        before = None
        while before != self.steps and self.has_time():
            before = self.steps
            self.drop_steps()
            for index in range(len(self.steps)):
                self.simplify(index)

    def has_time(self):
        return time.monotonic() < self.deadline

    def attempt(self, steps, flags=None):
        if not steps or not self.has_time() or _uses_a_view_in_a_transaction(steps):
            return False
        try:
            difference = compare(self.tailrace, self.postgres, steps, flags or self.flags, "attempt.slt", timeout=10)
        except Refused:
            return False
        if not difference or difference.kind != self.kind:
            return False
        self.steps, self.flags = steps[: difference.step + 1], flags or self.flags
        return True

    def drop_steps(self):
        size = len(self.steps)
        while size := size // 2:
            for end in range(len(self.steps), 0, -size):
                dropped = range(end - size, end)
                kept = [step for i, step in enumerate(self.steps) if step.pinned or i not in dropped]
                if kept != self.steps:
                    self.attempt(kept)

    def simplify(self, index):
        tried = 0  # Edits that failed once are likely to fail again.
        while index < len(self.steps) and self.has_time():
            edits = list(_simpler(self.steps[index]))
            if tried >= len(edits):
                return
            tried += not self.attempt([*self.steps[:index], edits[tried], *self.steps[index + 1 :]])


def _uses_a_view_in_a_transaction(steps):
    """There PostgreSQL's views show the transaction's writes, and materialized ones do not."""
    inside = itertools.compress(steps, in_transaction(steps))
    return any(re.search(r"\bv\d+\b|^CREATE|^restart", step.sql) for step in inside)


def _groups(sql):
    """Where each parenthesis starts and ends, outer ones first. Those of calls and windows stay as they are."""
    opened, groups = [], []
    for match in re.finditer(r"[()]", sql):
        if match[0] == "(":
            opened.append(match.start())
        elif not re.search(r"(\w|OVER |GROUP |ON )$", sql[max(0, (start := opened.pop()) - 6) : start]):
            groups.append((start, match.end()))
    return sorted(groups)


def _simpler(step: Step):
    """Shorter statements. Most are not SQL, which PostgreSQL finds out quickly."""
    if step.oracle is not None or step.sql.startswith("CREATE TABLE"):
        return
    sql = step.sql
    groups = _groups(sql)
    head = re.match(r"(CREATE MATERIALIZED VIEW \w+ AS )?", sql)[0]
    is_query = re.compile(r"\((SELECT|WITH) ").match
    texts = [
        head + sql[start + 1 : end - 1] for start, end in groups if is_query(sql, start) and (head or step.is_query)
    ]
    for start, end in groups:
        if sql.startswith("INSERT") and " VALUES " in sql[:start]:
            texts.append(sql[: start - 2] + sql[end:] if sql[start - 2] == "," else sql[:start] + sql[end + 2 :])
            continue
        inner = [sql[left:right] for left, right in groups if start < left < end][:2]
        texts += [sql[:start] + text + sql[end:] for text in ["true", "NULL", *inner]]
    yield from (replace(step, sql=text) for text in texts if len(text) < len(sql))
