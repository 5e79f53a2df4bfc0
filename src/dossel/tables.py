"""Read a CSV file however a spreadsheet saved it, and write one that is safe to open in one."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from dossel.errors import InputError, LimitError

MAX_TEXT_BYTES = 128_000_000
MAX_TITLE_LINES = 50
MAX_HEADER_CHARACTERS = 20_000

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
# A heading may follow exiftool's group, and end in a unit: in brackets, or after a space or mark.
_HEADING = re.compile(
    r"(?:\w+:(?=\w))?(.*?)(?:[(\[](.*)[)\]]|[\W_](m|meters|metres|metros|ft|feet|cm|km|deg|degrees"
    r"|graus|dd|decimal|rad|radians|e7|wgs ?84|utc|[nsewo]|south|west|sul|oeste))?\W*",
    re.DOTALL,
)

Columns = Mapping[str, Sequence[str]]
"""The headings that people give each column, the most telling first."""
Heading = tuple[str, str, int]
"""The name that a column was found by and its unit, both `plain`, and its place in the row."""


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]
    headings: Mapping[str, Heading] = field(default_factory=dict)
    record: Sequence[str] = ()

    def __getitem__(self, column: str) -> str:
        """The cell's text, which is empty if the file has no such column."""
        return self.cells.get(column, "")

    def heading(self, column: str) -> str:
        return self.headings.get(column, ("", "", 0))[0]

    def unit(self, column: str) -> str:
        return self.headings.get(column, ("", "", 0))[1]

    def around(self, column: str) -> list[str]:
        """The row's cells, whatever their headings: the nearest first, and right before left."""
        own = self.headings.get(column, ("", "", 0))[2] + 0.1
        return [cell for _, cell in sorted(enumerate(self.record), key=lambda c: abs(c[0] - own))]

    def error(self, complaint: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {complaint}")


def read_text(path: Path) -> str:
    """A text file from any editor or spreadsheet: UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size or MAX_TEXT_BYTES, MAX_TEXT_BYTES) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_TEXT_BYTES:
        raise LimitError(f"{path} is past the limit of {MAX_TEXT_BYTES // 10**6} MB for text.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive, not text. Save it as CSV.")
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def plain(text: str) -> str:
    """`text` without what typists vary: letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the `required` columns, but for empty ones."""
    if (rows := find_table(path, read_text(path), columns, required)) is None:
        raise InputError(f"{path} needs a header row with the columns {', '.join(required)}.")
    return rows


def find_table(
    path: Path, text: str, columns: Columns, required: Sequence[str], *, spaces: bool = False
) -> list[Row] | None:
    """As `read_table`, but None with no header. With `spaces`, they too may part the cells."""
    lines = io.StringIO(text, newline="").readlines()
    names = {column: [plain(name) for name in names] for column, names in columns.items()}
    try:
        for separators in (",;\t|", " " * spaces):  # spaces last, since a title has them too
            for (at, line), mark in product(enumerate(lines[:MAX_TITLE_LINES]), separators):
                if len(line) > MAX_HEADER_CHARACTERS:
                    continue
                if mark == " ":
                    line = re.sub(r" (?=[(\[])|^[#%] ", "", " ".join(line.split()))
                header = next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
                places = _places(header, names)
                if all(column in places for column in required) and len(header) >= len(required):
                    body = lines[at + 1 :]
                    # Metashape lists its headings with commas, and its values with tabs.
                    if mark == " " or (line[0] == "#" and body and mark not in body[0]):
                        mark, body = " ", [" ".join(line.split()) for line in body]
                    return list(_rows(path, body, mark, at + 1, header, places))
    except csv.Error as error:
        raise InputError(f"{path} is not well-formed CSV: {error}.") from error
    return None


def _places(header: Sequence[str], columns: Columns) -> dict[str, list[Heading]]:
    """Where each column is. A heading may be there twice, but only its first unit counts."""
    known, headings = set().union(*columns.values()), []
    for at, cell in enumerate(header):
        parts = _HEADING.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:80]).casefold())
        if not parts or plain(parts[0]) in known:
            headings.append((plain(cell), "", at))
        else:
            headings.append((plain(parts[1]), plain(parts[2] or parts[3] or ""), at))
    places, firsts = {}, {found[0]: found for found in reversed(headings)}
    for column, names in columns.items():
        if first := next((firsts[name] for name in names if name in firsts), None):
            places[column] = [found for found in headings if found[:2] == first[:2]]
    return places


def _rows(
    path: Path,
    lines: Iterable[str],
    separator: str,
    header_line: int,
    header: Sequence[str],
    places: Mapping[str, Sequence[Heading]],
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    headings = {column: spots[0] for column, spots in places.items()}
    for record in reader:
        cells: dict[str, str] = {}
        row = Row(path, header_line + reader.line_num, cells, headings, record)
        # Two files pasted together, or a remark in a file whose header is one.
        if record == header or (record and header[0][:1] == record[0][:1] == "#"):
            continue
        if "".join(record[len(header) :]).strip():
            raise row.error(f"more cells than headings. Quote any cell that holds {separator!r}.")
        for column, spots in places.items():
            texts = {_unguard(record[at].strip()) for *_, at in spots if at < len(record)} - {""}
            if len(texts) > 1:
                raise row.error(f"two columns are named {column}, and they differ.")
            cells[column] = texts.pop() if texts else ""
        if any(cells.values()):
            yield row


def _unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read_times(rows: Sequence[Row], column: str) -> list[str | None]:
    """A column as ISO 8601 times. If it cannot be read without a guess, say so and give none."""
    readings = [[_time(row[column], first) for row in rows] for first in (True, False)]
    # Day and month come in one order throughout a file, so one 13th settles it for all.
    best, other = sorted(readings, key=lambda times: times.count(None))
    for row, time, rival in zip(rows, best, other, strict=True):
        if row[column] and time is None:
            trouble = "is not a date and time"
        elif time != rival and best.count(None) == other.count(None):
            trouble = "could have the day or the month first"
        else:
            continue
        advice = "so this column is left out. Write times like 2024-06-30 14:05:00."
        logging.getLogger("dossel").warning(row.error(f"{row[column][:40]!r} {trouble}, {advice}"))
        return [None] * len(rows)
    return best


def _time(text: str, day_first: bool) -> str | None:
    from dateutil import parser

    if not text or len(text) > 40:
        return None
    text = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text)  # as copied from EXIF
    if re.fullmatch(r"1\d{9}(\.\d+|\d{3})?", text):  # Unix time, in seconds or their thousandths
        return datetime.fromtimestamp(
            float(f"{text[:10]}.{text[10:].lstrip('.')}"), UTC
        ).isoformat()
    numeric = re.match(r"(\d\d?)[/.-](\d\d?)[/.-]\d\d", text)
    if numeric and int(numeric[2 if day_first else 1]) > 12:
        return None
    try:
        if re.fullmatch(r"[12]\d{3}-\d\d-\d\d[ T][\d:.]+Z?", text) and text[13:14] == ":":
            return datetime.fromisoformat(text).isoformat()  # a long track, quickly
        moment = parser.parse(
            text,
            default=datetime.min,
            dayfirst=bool(numeric) and day_first,
            tzinfos=lambda name, offset: offset,
        )
        return moment.isoformat() if moment.year > 1900 else None
    except ValueError, ArithmeticError:
        return None


def table_text(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, excel: bool = False
) -> str:
    """CSV in which no text can run as a formula. Pass numbers as numbers, and None for nothing.

    `excel` adds the byte-order mark without which Excel garbles UTF-8. A program that reads plain
    UTF-8 takes the mark for a part of the first heading, so tables for programs go without.
    """
    stream = io.StringIO()
    stream.write("\N{BYTE ORDER MARK}" if excel else "")
    writer = csv.writer(stream)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)
    return stream.getvalue()


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
