"""Reads a table as people save one, into rows numbered as a spreadsheet shows them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, TypeVar

from ordersaga.terminal import Failure
from ordersaga_contracts.errors import InvalidInput

T = TypeVar("T")

MAX_BYTES = 256 * 2**20
MAX_ROWS_ABOVE_HEADER = 50
SEPARATORS = ",;\t"


class Problem(TypedDict):
    row: int
    message: str


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    cells: dict[str, str]  # trimmed, under every known column
    fault: str | None = None  # why the cells may not be under their columns

    def read(self, column: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.cells[column])
        except ValueError as error:
            raise InvalidInput([{"field": column, "message": str(error)}]) from None


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    separator: str
    ignored: list[str]  # columns that nothing reads


def read_table(
    path: Path, encoding: str, required: Collection[str], optional: Collection[str] = ()
) -> Table:
    text = _text_of(path, encoding)
    separator, header_number, header = _find_header(path, text, required)
    known = [*required, *optional]
    if twice := [name for name in known if header.count(name) > 1]:
        raise Failure(f"{path}, row {header_number}: the column {twice[0]} appears twice.")

    places = {name: header.index(name) for name in known if name in header}
    width = max(place for place, name in enumerate(header, 1) if name)
    rows = []
    for number, cells in itertools.islice(_records(path, text, separator), header_number, None):
        if not any(cells) or _names(cells) == header:  # blank, or files joined end to end
            continue
        fault = None
        if any(cells[width:]) or len(cells) > len(header):
            fault = f"has more cells than the header; put quotes around a value with {separator!r}"
        elif len(cells) <= max(places[name] for name in required):
            fault = f"has {len(cells)} cells where the header has {width}"
        named = {name: cells[place] for name, place in places.items() if place < len(cells)}
        rows.append(Row(number, dict.fromkeys(known, "") | named, fault))
    return Table(rows, separator, [name for name in header if name and name not in known])


def _text_of(path: Path, encoding: str) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise Failure(f"{path} is larger than {MAX_BYTES // 2**20} MiB. Split it.")
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Failure(
            f"{path}, line {line}: this is not {encoding} text. Save the file as CSV UTF-8, or "
            "name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except (OSError, LookupError) as error:
        raise Failure(f"Cannot read {path}: {error}") from None


def _find_header(path: Path, text: str, required: Collection[str]) -> tuple[str, int, list[str]]:
    """The first row that holds the required columns, which also fixes the separator."""
    candidates = [
        (separator, number, _names(cells))
        for separator in SEPARATORS
        for number, cells in itertools.islice(
            _records(path, text, separator, strict=False), MAX_ROWS_ABOVE_HEADER + 1
        )
    ]
    if not candidates:
        raise Failure(f"{path} is empty.")
    best = min(candidates, key=lambda each: (len(set(required) - set(each[2])), each[1]))
    if missing := [name for name in required if name not in best[2]]:
        raise Failure(
            f"{path}, row {best[1]}: the header lacks the columns {', '.join(missing)}. "
            "Columns are separated by commas, semicolons or tabs."
        )
    return best


def _records(
    path: Path, text: str, separator: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        if strict:  # nothing after a stray quote can be trusted, so nothing is imported
            raise Failure(f"{path}, row {number + 1}: check its quotes ({error}).") from None


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.lstrip("\ufeff").lower()) for cell in cells]
