"""Imports tags, collections and metadata from a CSV."""

import collections
import contextlib
import json
import re
from collections.abc import Callable, Collection

from pydantic import JsonValue

from sceneseek.catalog import labels
from sceneseek.catalog.database import Connection, Database
from sceneseek.catalog.images import names, records, rows
from sceneseek.errors import InvalidRequestError
from sceneseek.imaging import locations
from sceneseek.imaging.metadata.fields import as_rating
from sceneseek.imaging.metadata.keywords import Keyword, tags_of, without_internal
from sceneseek.schemas.records import Image, Imported
from sceneseek.schemas.requests import Changes, checked
from sceneseek.transfer.csv_export import LATER_COLUMNS, RESERVED, as_cell, key_of, tags_cell
from sceneseek.transfer.spreadsheets import FILE_COLUMNS, UNICODE, read_back, read_sheet, with_decimal_point

KEYS = ("id", *FILE_COLUMNS)
# ExifTool's columns of keywords, each with the character that separates the levels of a hierarchy.
EXIFTOOL_KEYWORDS = {"subject": "|", "keywords": "|", "hierarchicalsubject": "|", "tagslist": "/"}
POSITION = re.compile(r"gps|latitude|longitude|geolocation|coordinates", re.IGNORECASE)


def import_csv(database: Database, data: bytes, encoding: str | None = None) -> Imported:
    """Apply every row, or none if any is wrong. An empty cell changes nothing."""
    encodings = [encoding] if encoding else UNICODE
    sheet = read_sheet(data, KEYS, encodings, cased=True)  # an export may have metadata keys that differ only in case
    columns = set(map(str.casefold, sheet.columns))
    exported = {"id", "sha256"} <= columns
    if not exported:  # in a user's own CSV, an `id` beside a file name is not the library's id
        sheet = read_sheet(data, KEYS if columns.isdisjoint(FILE_COLUMNS) else FILE_COLUMNS, encodings)
    edits, unmatched = [], []
    with database.snapshot() as connection:
        find = _finder(connection, sheet.key, {_spelling(row.get(sheet.key, "")) for _, row in sheet.rows})
        named = [id for _, row in sheet.rows for id in find(row.get("id", ""))] if exported else []
        current = {image.id: image for image in records(connection, list(rows(connection, named).values()))}
    for line, row in sheet.rows:
        try:
            name = row.pop(sheet.key, "")
            ids = find(name)
            if exported:  # the export may be from another library, where the id means another image
                ids = [id for id in ids if id in current and _is_about(row, current[id])]
            if sheet.key == "sourcefile":
                edits.append((ids, _from_exiftool(row)))
            elif exported and ids:
                edits.append((ids, _from_export(row, current[ids[0]])))
            else:
                edits.append((ids, _from_plain_row(row)))
        except InvalidRequestError as error:
            raise InvalidRequestError(f"line {line}: {error}") from None
        if not ids:
            unmatched.append(name or f"line {line}")
    with database.write() as write:
        for ids, changes in edits:
            labels.edit(write, ids, changes)
    return Imported(updated=len({id for ids, _ in edits for id in ids}), unmatched=unmatched)


def _split_tags(cell: str, whole: Collection[str] = ()) -> list[str]:
    """Split a cell at commas and semicolons, except inside any of the tags in `whole`."""
    tag = "|".join([*map(re.escape, sorted(whole, key=len, reverse=True)), r"[^;,\s][^;,]*"])
    return re.findall(rf"({tag})\s*(?:[;,]|$)", cell)


def _from_plain_row(row: dict[str, str]) -> Changes:
    """Read a row of a user's own CSV. Every column but the tags and the collection is metadata."""
    fields: dict[str, object] = {}
    for column in list(row):
        if column.casefold() == "tags":
            fields["add_tags"] = _split_tags(row.pop(column))
        elif column.casefold() == "collection":
            fields["collection"] = row.pop(column)
    return checked(Changes, fields | {"metadata": row})


def _is_about(row: dict[str, str], image: Image) -> bool:
    """Whether an exported row has this image's hash or name. A file is seldom both edited and moved."""
    cells = {column.casefold(): cell for column, cell in row.items()}
    return cells.get("sha256", image.sha256) == image.sha256 or cells.get("name") == read_back(image.name)


def _from_export(row: dict[str, str], image: Image) -> Changes:
    """Find what has been edited in a row of an export, where all the image's values have become text."""
    fields, metadata = dict[str, object](), {}
    for column, cell in row.items():
        name = column.casefold()
        if name not in RESERVED:
            before = image.metadata.get(key_of(column), "")
            if cell != read_back(as_cell(before)):
                metadata[key_of(column)] = _value(cell, before)
        elif name == "tags" and cell != read_back(tags_cell(image)):
            # Existing tags are not added again, so that a tag from the photo's files goes on following those files.
            known = set(image.tags)
            fields["add_tags"] = [tag for tag in _split_tags(cell, known) if tag not in known]
        elif name in ("collection", *LATER_COLUMNS) and cell != read_back(getattr(image, name)):
            fields[name] = cell
    return checked(Changes, fields | {"metadata": metadata})


def _from_exiftool(row: dict[str, str]) -> Changes:
    """Read a row of `exiftool -csv`, with or without group names. Positions and binary data are left out."""
    fields: dict[str, object] = {}
    paths: list[Keyword] = []
    metadata = {}
    for column, cell in row.items():
        tag = column.rpartition(":")[2].casefold()
        if tag in EXIFTOOL_KEYWORDS:
            paths += (tuple(item.strip().split(EXIFTOOL_KEYWORDS[tag])) for item in re.split(r"[,;]", cell))
        elif tag == "rating":
            fields["rating"] = as_rating(cell)
        elif tag in ("description", "caption-abstract"):
            fields.setdefault("caption", cell)
        elif not (POSITION.search(column) or cell.startswith("(Binary data") or cell == "-"):
            metadata[column] = cell
            if tag in ("title", "objectname"):
                fields.setdefault("title", cell)
    given = {name: value for name, value in fields.items() if value not in (None, "-")}
    tags = [tag for tag in tags_of(without_internal(paths)) if tag != "-"]
    return checked(Changes, given | {"add_tags": tags, "metadata": metadata})


def _value(cell: str, before: JsonValue) -> JsonValue:
    """Parse a cell. If the old value `before` was not text, the cell is read as JSON where that is possible."""
    if type(before) in (int, float):
        cell = with_decimal_point(cell)
    if not isinstance(before, str):
        with contextlib.suppress(ValueError):
            value: JsonValue = json.loads(cell.lower() if isinstance(before, bool) else cell)  # Excel writes TRUE
            return value
    return cell


def _spelling(name: str) -> str:
    """Normalise a path for matching: with forward slashes, and without any leading `./` or `../`."""
    return re.sub(r"^(\.\.?/)+", "", locations.display(name).replace("\\", "/"))


def _finder(connection: Connection, key: str, wanted: set[str]) -> Callable[[str], list[int]]:
    """Make a function that finds an image by its id, path or name, or else by a unique ending of its path.

    `key` is the column that names the images, and `wanted` holds its normalised cells.
    """
    ids_by_spelling, ids_by_ending = collections.defaultdict(list), collections.defaultdict(list)
    filenames = {spelling.rpartition("/")[2] for spelling in wanted}
    for id, name, root in names(connection):
        for spelling in {str(id)} if key == "id" else {name, _spelling(f"{root}/{name}") if root else name}:
            if spelling in wanted:
                ids_by_spelling[spelling].append(id)
        if key != "id" and name.rpartition("/")[2] in filenames:
            parts = (_spelling(f"{root}/{name}") if root else name).split("/")
            for start in range(len(parts)):
                ids_by_ending["/".join(parts[start:])].append(id)

    def find(name: str) -> list[int]:
        ids = ids_by_spelling.get(_spelling(name)) or ids_by_ending.get(_spelling(name), [])
        if len(ids) > 1:
            raise InvalidRequestError(f"{name!r} names {len(ids)} images: give its folder too, or its full path")
        return ids

    return find
