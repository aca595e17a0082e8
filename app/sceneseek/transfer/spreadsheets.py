"""Reads CSV files as spreadsheets save them, and writes ones that spreadsheets can safely open."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from charset_normalizer import from_bytes

from sceneseek.errors import InvalidRequestError

UNICODE = ["utf_8", "utf_16"]  # any other encoding must be named, since code pages cannot be told apart
FILE_COLUMNS = ("sourcefile", "path", "file", "filename", "file name", "file_name", "name", "image", "photo")
HEADER_WITHIN = 20  # the headings must be within this many rows of the top
DECIMAL_COMMA = re.compile(r"[-+]?(\d+,\d*|,\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?\d[\d.]*([,\s]\d[\d.]*)+")  # digits in groups, as in 1,234,567 or 1 234
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234 groups thousands in one locale, and has decimals in another
# The start of a cell that a spreadsheet would run as a formula. Leading apostrophes match too: such a cell gets one
# more when it is written, so reading can always remove exactly one.
FORMULA = re.compile(r"[' ]*[=+\-@\t\r\n]")
DELIMITERS = ",;\t|"

csv.field_size_limit(2**31 - 1)  # an image's tags alone can pass the default


@dataclass(frozen=True)
class Sheet:
    key: str  # the column that says which image a row is about, in lower case
    columns: list[str]
    rows: list[tuple[int, dict[str, str]]]  # each row's line number, and its filled cells by heading


def read_sheet(data: bytes, keys: Sequence[str], encodings: Sequence[str] = UNICODE, cased: bool = False) -> Sheet:
    """Read the table below the first row that has one of `keys` as a heading.

    Cells are stripped, and empty rows left out. Headings that differ only in case are refused, unless they are `cased`.
    """
    decoded = from_bytes(data, cp_isolation=list(encodings), threshold=1).best()
    text = str(decoded)
    if decoded is None or "\0" in text:
        tried = "Unicode" if encodings == UNICODE else encodings[-1]
        raise InvalidRequestError(
            f"the file is not CSV text in {tried}: save it as CSV in UTF-8, or name its encoding, such as cp1252"
        )
    # Try each delimiter, and keep the one that finds the most key columns, and then the most columns.
    headers = filter(None, (_find_header(text, delimiter, keys) for delimiter in DELIMITERS))
    header = max(headers, key=lambda header: (len(header.keys), len(header.columns)), default=None)
    if header is None:
        raise InvalidRequestError(f"the CSV needs a heading row with a column called {' or '.join(keys)}")
    if len({column if cased else column.casefold() for column in header.columns}) < len(header.columns):
        raise InvalidRequestError(f"line {header.line}: two columns have the same heading")
    key, cells = header.keys[0], header.cells.copy()
    cells[[cell.casefold() for cell in cells].index(key)] = key
    rows = [(line, _named(cells, row)) for line, row in header.below if row not in (cells, header.cells)]
    for line, row in rows:
        if "" in row:
            raise InvalidRequestError(
                f"line {line}: {row['']!r} is in a column without a heading; "
                "a value with the delimiter in it needs quotes"
            )
    return Sheet(key, list(filter(None, cells)), rows)


@dataclass(frozen=True)
class _Header:
    """A row of headings, as one delimiter would split it."""

    line: int
    cells: list[str]
    keys: list[str]  # the wanted key columns that this row has
    below: Iterator[tuple[int, list[str]]]  # the later rows, each as its line number and its cells

    @property
    def columns(self) -> list[str]:
        return list(filter(None, self.cells))


def _find_header(text: str, delimiter: str, keys: Sequence[str]) -> _Header | None:
    rows = _rows(text, delimiter)
    with contextlib.suppress(InvalidRequestError):  # under the wrong delimiter, quotes seem misplaced
        for line, cells in itertools.islice(rows, HEADER_WITHIN):
            lowered = {cell.casefold() for cell in cells}
            if not lowered.isdisjoint(keys):
                return _Header(line, cells, [key for key in keys if key in lowered], rows)
    return None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not empty, each with its line number."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True
    )
    try:
        for row in reader:
            cells = list(map(_unguarded, row))
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InvalidRequestError(f"line {reader.line_num}: a quote is unmatched or misplaced ({error})") from None


def _named(header: list[str], cells: list[str]) -> dict[str, str]:
    """Key a row's filled cells by their headings. A cell beyond the last heading gets the empty string as its key."""
    return {heading: cell for heading, cell in zip(header + [""] * len(cells), cells, strict=False) if cell}


def _guarded(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    """Strip a cell of its padding, and of the apostrophe that `write_rows` gave it."""
    cell = cell.strip()
    return cell[1:].strip() if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def read_back(value: object) -> str:
    """Give the cell that `read_sheet` finds where `write_rows` has written a value."""
    return "" if value is None else _unguarded(_guarded(str(value)))


def with_decimal_point(cell: str, column: Collection[str] = ()) -> str:
    """Rewrite a number that has a decimal comma, and refuse one whose separators may group thousands.

    `1,234` could be either, unless another cell of its `column` shows that commas are decimal. Other text is unchanged.
    """
    if DECIMAL_COMMA.fullmatch(cell):
        with_commas = (other for other in column or [cell] if "," in other)
        if not all(THOUSANDS.fullmatch(other) for other in with_commas):
            return cell.replace(",", ".")
    if GROUPED.fullmatch(cell):
        raise InvalidRequestError(
            f"{cell!r} could be thousands or decimals: write it with a decimal point, and no other separators"
        )
    return cell


def write_rows(rows: Iterable[Collection[object]]) -> Iterator[bytes]:
    """Write rows as UTF-8 that Excel recognises. Text that would run as a formula gets a leading apostrophe."""
    yield "\ufeff".encode()
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(_guarded(cell) if isinstance(cell, str) else cell for cell in row)
        yield line.getvalue().encode()
