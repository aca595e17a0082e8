"""Lists the images that pass filters, some of which only the index can apply."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import changes, images
from sceneseek.catalog.database import Connection
from sceneseek.schemas.records import ImagePage, Tally
from sceneseek.schemas.requests import Filters, Listing
from sceneseek.search.facts import Facts
from sceneseek.search.searcher import Searcher


def page(connection: Connection, searcher: Searcher, listing: Listing) -> ImagePage:
    if not images.SCANNED & listing.conditions().keys():
        return images.page(connection, listing)
    sign = -1 if listing.order == "newest" else 1
    keys = sign * passing(connection, searcher, listing, listing.state)
    if listing.cursor is not None:
        keys = keys[keys > sign * listing.cursor]
    more = len(keys) > listing.limit
    ids = (sign * np.sort(np.partition(keys, listing.limit)[: listing.limit] if more else keys)).tolist()
    rows = images.rows(connection, ids)
    found = [rows[id] for id in ids if id in rows and rows[id].state == listing.state]
    return ImagePage(items=images.records(connection, found), next=ids[-1] if more else None)


def passing(connection: Connection, searcher: Searcher, filters: Filters, state: str = "present") -> NDArray[np.int64]:
    """The ids of the images in one state that pass all the filters, in any order."""
    model, index = searcher.current(connection)
    if state == "present":
        showing, blank = index.pools(connection, filters)
        return np.asarray(index.entries["image"][np.flatnonzero(showing.allowed | blank.allowed)])
    found = [change for some in changes.in_state(connection, model, state) for change in some]
    (facts := Facts()).set(range(len(found)), found)
    scanned = np.array([change.image for change in found], np.int64)[facts.passing(filters)]
    return np.intersect1d(scanned, images.in_state(connection, filters, state))


def tally(connection: Connection, searcher: Searcher, ids: Sequence[int], filters: Filters) -> Tally:
    """Count the present images among `ids`; or without any, those that pass the filters."""
    chosen = passing(connection, searcher, Filters() if ids else filters)
    if ids:
        chosen = chosen[np.isin(chosen, ids)]
    offline = np.count_nonzero(np.isin(chosen, images.offline(connection)))
    return Tally(images=len(chosen), offline=int(offline), gone=np.setdiff1d(ids, chosen).tolist())
