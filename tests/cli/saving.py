"""One table, and the ways in which programs save it."""

import csv
import io
import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

NAMES = ["order_id", "customer_name", "zip", "amount", "units", "placed_at"]
COLUMNS = "order_id BIGINT, customer_name TEXT, zip TEXT, amount DECIMAL(12,2), units INTEGER, placed_at TIMESTAMP"
CUSTOMERS = ["Zoë Müller", "O'Hara", 'The "Best" Shop', "Smith, Jones; Co | Ltd", "Çelik – 5 €", "NA", "plain"]


def orders(seed, count=40):
    """Its dates start with the second of a month, so that only later ones tell day from month."""
    rng = random.Random(seed)
    return [
        (
            number + 1,
            rng.choice(CUSTOMERS),
            f"{rng.randrange(10 ** rng.randint(3, 5)):05}",
            Decimal(rng.randint(-(10**9), 10**9) // 10 ** rng.randrange(8)).scaleb(-2),
            None if number % 7 == 3 else rng.randrange(10 ** rng.randint(1, 7)),
            datetime(2024, 1, 2)
            + timedelta(days=30 * number / count, seconds=rng.randrange(3600))
            // timedelta(seconds=1)
            * timedelta(seconds=1),
        )
        for number in range(count)
    ]


def by_format(pattern):
    return lambda time: time.strftime(pattern)


def at_offset(minutes, pattern):
    return lambda time: time.replace(tzinfo=UTC).astimezone(timezone(timedelta(minutes=minutes))).strftime(pattern)


@dataclass(frozen=True)
class Style:
    delimiter: str = ","
    quote: str = '"'
    quote_all: bool = False
    backslash: bool = False
    padding: str = ""
    aligned: bool = False
    titles: tuple = ()
    padded_titles: bool = False
    header: object = str
    reverse: bool = False
    trailing: tuple = ("", "")  # After the header, and after the rows.
    empty_row: object = None
    header_again: bool = False
    line_end: str = "\n"
    last_line_end: bool = True
    encoding: str = "utf-8"
    mark: str = "."
    thousands: str = ""
    null: str = ""
    time: object = str

    def number(self, value):
        return f"{value:,}".translate({ord(","): self.thousands, ord("."): self.mark})

    def field(self, text):
        special = (self.delimiter, self.quote, "\n") + ((" ",) if self.aligned else ())
        if not (self.quote_all or any(mark in text for mark in special) or (self.aligned and not text)):
            return text
        escaped = "\\" + self.quote if self.backslash else self.quote * 2
        return self.quote + text.replace(self.quote, escaped) + self.quote

    def line(self, cells, trailing):
        fields = [self.field(cell) for cell in (cells[::-1] if self.reverse else cells)]
        if self.aligned:
            return "".join(f"{field:>14} " if n % 2 else f"{field:<12} " for n, field in enumerate(fields))
        return (self.delimiter + self.padding).join(fields) + trailing.replace(",", self.delimiter)

    def save(self, rows):
        lines = [
            self.line(
                [
                    str(key),
                    name,
                    code,
                    self.number(amount),
                    self.null if units is None else self.number(units),
                    self.time(time),
                ],
                self.trailing[1],
            )
            for key, name, code, amount, units, time in rows
        ]
        header = [self.line([self.header(name) for name in NAMES], self.trailing[0])] if self.header else []
        if self.header_again:
            lines[20:20] = header
        if self.empty_row is not None:
            for place in (len(lines), 9, 1):
                lines.insert(place, self.empty_row.replace(",", self.delimiter))
        filler = self.delimiter * (len(NAMES) - 1) if self.padded_titles and not self.aligned else ""
        text = self.line_end.join([title + filler for title in self.titles] + header + lines)
        return (text + (self.line_end if self.last_line_end else "")).encode(self.encoding)


def by_csv_module(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([NAMES, *rows])
    return out.getvalue().encode()


# Each is one way in which a file differs from the plain one. The ways of one group exclude each other.
WAYS = {
    "delimiter": {
        "semicolons": {"delimiter": ";"},
        "tabs": {"delimiter": "\t"},
        "pipes": {"delimiter": "|"},
        "runs of spaces": {"delimiter": " ", "aligned": True},
        "a space after each comma": {"padding": " "},
    },
    "quoting": {
        "all in quotes": {"quote_all": True},
        "single quotes": {"quote": "'", "quote_all": True},
        "backslashes": {"backslash": True},
    },
    "titles": {
        "a title": {"titles": ("Orders of January",)},
        "a title and a gap": {"titles": ("Orders, by time of arrival", "Printed 2024-02-01", "")},
        "a title from a spreadsheet": {"titles": ("Orders", ""), "padded_titles": True},
        "comments": {"titles": ("# exported: 2024-02-01", "# by: shop, till 3")},
    },
    "names": {
        "upper case": {"header": str.upper},
        "words": {"header": lambda name: name.replace("_", " ").title()},
        "camel case": {"header": lambda name: name.title().replace("_", "")},
        "spaces around": {"header": lambda name: f" {name} "},
        "reverse order": {"reverse": True},
        "the header again": {"header_again": True},
    },
    "trailing": {
        "a trailing delimiter": {"trailing": (",", ",")},
        "one in the rows only": {"trailing": ("", ",")},
        "one in the header only": {"trailing": (",", "")},
        "several": {"trailing": (",,,", ",,,")},
    },
    "empty rows": {
        "blank lines": {"empty_row": ""},
        "lines of spaces": {"empty_row": "  "},
        "rows of delimiters": {"empty_row": ",,,,,"},
    },
    "line ends": {
        "CR LF": {"line_end": "\r\n"},
        "CR": {"line_end": "\r"},
        "no last line end": {"last_line_end": False},
    },
    "encoding": {
        "a byte order mark": {"encoding": "utf-8-sig"},
        "UTF-16": {"encoding": "utf-16"},
        "UTF-16 without a mark": {"encoding": "utf-16-be"},
        "Windows-1252": {"encoding": "cp1252"},
    },
    "numbers": {
        "decimal commas": {"mark": ","},
        "commas in thousands": {"thousands": ","},
        "points in thousands": {"mark": ",", "thousands": "."},
        "no-break spaces in thousands": {"mark": ",", "thousands": "\u00a0"},
        "apostrophes in thousands": {"thousands": "'"},
    },
    "nulls": {name: {"null": name} for name in ["NA", "NULL", "\\N", "n/a"]},
    "times": {
        "ISO with Z": {"time": by_format("%Y-%m-%dT%H:%M:%S.000000000Z")},
        "ISO with an offset": {"time": at_offset(330, "%Y-%m-%dT%H:%M:%S%z")},
        "slashes": {"time": by_format("%Y/%m/%d %H:%M:%S")},
        "day first": {"time": by_format("%d/%m/%Y %H:%M:%S")},
        "dots": {"time": by_format("%d.%m.%Y %H:%M:%S")},
        "month first": {"time": by_format("%-m/%-d/%y %-I:%M:%S %p")},
        "month names": {"time": by_format("%b %-d, %Y %I:%M:%S %p")},
        "mail style": {"time": at_offset(-300, "%a, %d %b %Y %H:%M:%S %z")},
        "web-log style": {"time": at_offset(60, "%d/%b/%Y:%H:%M:%S %z")},
    },
}
SINGLE_WAYS = {name: Style(**change) for group in WAYS.values() for name, change in group.items()}


def random_style(seed):
    rng = random.Random(seed)
    style = Style()
    for group in WAYS.values():
        if rng.random() < 0.5:
            style = replace(style, **rng.choice(list(group.values())))
    return style
