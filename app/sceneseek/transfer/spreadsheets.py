"""CSV files as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from charset_normalizer import from_bytes

from sceneseek.errors import InvalidRequestError

UNICODE = ["utf_8", "utf_16"]  # code pages cannot be told from each other, so one has to be named
FILE_COLUMNS = ("sourcefile", "path", "file", "filename", "file name", "file_name", "name", "image", "photo")
HEADER_WITHIN = 20  # rows
DECIMAL_COMMA = re.compile(r"[-+]?(\d+,\d*|,\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?\d[\d.]*([,\s]\d[\d.]*)+")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # or decimals, in another locale
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class Sheet:
    key: str  # the column that says which image a row is about, in lower case
    columns: list[str]
    rows: list[tuple[int, dict[str, str]]]  # each with its line number


def read_sheet(data: bytes, keys: Sequence[str], encodings: Sequence[str] = UNICODE) -> Sheet:
    """The table below the first row that has one of `keys` as a heading. Cells are stripped; empty rows left out."""
    text = from_bytes(data, cp_isolation=list(encodings), threshold=1).best()
    if text is None or "\0" in str(text):
        tried = "Unicode" if encodings == UNICODE else encodings[-1]
        raise InvalidRequestError(
            f"the file is not CSV text in {tried}: save it as CSV in UTF-8, or name its encoding, such as cp1252"
        )
    found = (sheet for delimiter in ",;\t|" if (sheet := _parse(str(text), delimiter, keys)))
    if sheet := max(found, key=lambda sheet: len(sheet.columns), default=None):
        for line, row in sheet.rows:
            if "" in row:
                raise InvalidRequestError(
                    f"line {line}: {row['']!r} is in a column without a heading; "
                    "a value with the delimiter in it needs quotes"
                )
        return sheet
    raise InvalidRequestError(f"the CSV needs a heading row with a column called {' or '.join(keys)}")


def _parse(text: str, delimiter: str, keys: Sequence[str]) -> Sheet | None:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True
    )
    rows = ((reader.line_num, cells) for row in reader if any(cells := [_unquote(cell.strip()) for cell in row]))
    sheet = None
    try:
        for _, (line, header) in zip(range(HEADER_WITHIN), rows, strict=False):
            lowered = [heading.casefold() for heading in header]
            if key := next((key for key in keys if key in lowered), None):
                header[lowered.index(key)] = key
                sheet = Sheet(key, list(filter(None, header)), [])
                if len(set(filter(None, lowered))) < len(sheet.columns):
                    raise InvalidRequestError(f"line {line}: two columns have the same heading")
                sheet.rows.extend((line, _named(header, cells)) for line, cells in rows if cells != header)
                break
    except csv.Error as error:
        if sheet and len(sheet.columns) > 1:
            raise InvalidRequestError(f"line {reader.line_num}: a quote is unmatched or misplaced ({error})") from None
        return None
    return sheet


def _named(header: list[str], cells: list[str]) -> dict[str, str]:
    return {heading: cell for heading, cell in zip(header + [""] * len(cells), cells, strict=False) if cell}


def _unquote(cell: str) -> str:
    """Undoes `write_rows`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def with_decimal_point(cell: str, column: Collection[str] = ()) -> str:
    """Rewrite a number that has a decimal comma, and refuse one whose separators may group thousands.

    `1,234` could be either, unless another cell of its `column` shows that commas are decimal. Other text is unchanged.
    """
    if DECIMAL_COMMA.fullmatch(cell) and not all(THOUSANDS.fullmatch(each) for each in column or [cell] if "," in each):
        return cell.replace(",", ".")
    if GROUPED.fullmatch(cell):
        raise InvalidRequestError(
            f"{cell!r} could be thousands or decimals: write it with a decimal point, and no other separators"
        )
    return cell


def write_rows(rows: Iterable[Collection[object]]) -> Iterator[bytes]:
    """UTF-8 that Excel recognises. Text that would run as a formula gets a leading apostrophe."""
    yield "\ufeff".encode()
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(
            f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
            for cell in row
        )
        yield line.getvalue().encode()
