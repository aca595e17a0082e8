"""Codes and sketches, which are kept by content and signal."""

from collections.abc import Collection, Sequence
from itertools import batched

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    exists,
    insert,
    select,
)

from sceneseek.catalog.backlog import Backlog
from sceneseek.catalog.contents import add as add_contents
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.models import StoredModel
from sceneseek.catalog.tables import codes, contents, images, sketches
from sceneseek.signals.codes import Codes
from sceneseek.signals.content import Content

WANTED = codes.c.content_id.in_(bindparam("ids", expanding=True))
CODES = select(codes.c.content_id, codes.c.code).where(codes.c.signal_id == bindparam("signal"), WANTED)
KEYS = select(codes.c.content_id, codes.c.signal_id).where(WANTED)


def add(write: Write, model: StoredModel, new: Collection[Content]) -> None:
    """Store contents with their codes. Whatever is there already is left as it is."""
    if not new:
        return
    ids = add_contents(write, new)
    stored = {(row.content_id, row.signal_id) for row in write.connection.execute(KEYS, {"ids": list(ids.values())})}
    rows = []
    for content in new:
        for name, code in content.codes.items():
            content_id, signal_id = ids[content.sha256], model.signal_ids[name]
            if (content_id, signal_id) not in stored:
                stored.add((content_id, signal_id))
                rows.append({"content_id": content_id, "signal_id": signal_id, **code._asdict()})
    if rows:
        write.connection.execute(insert(codes), rows)
    sketched = [row for row in rows if row["sketch"]]
    if sketched:
        write.connection.execute(insert(sketches), sketched)


def read(connection: Connection, model: StoredModel, content_ids: Sequence[int]) -> tuple[list[int], Codes]:
    """Return the ids of the given contents that have all of a model's codes, and those codes in the same order."""
    stored = {
        name: {
            content: code
            for some in batched(content_ids, IN_LIST_SIZE)
            for content, code in connection.execute(CODES, {"signal": signal, "ids": some}).all()
        }
        for name, signal in model.signal_ids.items()
    }
    complete = set(content_ids).intersection(*stored.values())
    found = [content for content in content_ids if content in complete]
    return found, model.encoder.load({name: map(rows.__getitem__, found) for name, rows in stored.items()})


def encoded(connection: Connection, model: StoredModel, hashes: Collection[str]) -> dict[str, int]:
    """Return the ids, by hash, of the given contents that have all of a model's codes."""
    query = select(contents.c.sha256, contents.c.id).where(_has_codes(model))
    return {
        sha: id
        for some in batched(hashes, IN_LIST_SIZE)
        for sha, id in connection.execute(query.where(contents.c.sha256.in_(some)))
    }


def lacking(model: StoredModel) -> Backlog:
    """Select the contents that could be searched or restored, but lack one of a model's codes."""
    in_use = exists().where(images.c.content_id == contents.c.id, images.c.state.in_(("present", "deleted")))
    return Backlog(select(contents.c.id).where(in_use, ~_has_codes(model)))


def _has_codes(model: StoredModel) -> ColumnElement[bool]:
    of_content = codes.c.content_id == contents.c.id
    return and_(*(exists().where(of_content, codes.c.signal_id == signal) for signal in model.signal_ids.values()))
