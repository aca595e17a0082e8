"""Lists the images that pass filters, some of which only the index can apply."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import changes, images
from sceneseek.catalog.database import Connection
from sceneseek.schemas.records import ImagePage, Tally
from sceneseek.schemas.requests import Filters, Listing
from sceneseek.search.attributes import RowAttributes
from sceneseek.search.searcher import Searcher


def page(connection: Connection, searcher: Searcher, listing: Listing) -> ImagePage:
    """List one page of images. The database does it alone, unless a filter needs the index."""
    if not images.SCANNED & listing.conditions().keys():
        return images.page(connection, listing)
    ids = np.sort(passing(connection, searcher, listing, listing.state))
    newest_first = listing.order == "newest"
    if listing.cursor is not None:
        ids = ids[ids < listing.cursor] if newest_first else ids[ids > listing.cursor]
    if newest_first:
        ids = np.flip(ids)
    on_page = ids[: listing.limit].tolist()
    rows = images.rows(connection, on_page)
    found = [rows[id] for id in on_page if id in rows and rows[id].state == listing.state]
    return ImagePage(items=images.records(connection, found), next=on_page[-1] if len(ids) > listing.limit else None)


def passing(connection: Connection, searcher: Searcher, filters: Filters, state: str = "present") -> NDArray[np.int64]:
    """Give the ids of the images in one state that pass all the filters, in any order."""
    model, index = searcher.current(connection)
    if state == "present":
        showing, blank = index.passing(connection, filters)
        return np.asarray(index.entries["image"][np.flatnonzero(showing.flags | blank.flags)])
    found = [change for some in changes.in_state(connection, model, state) for change in some]
    attributes = RowAttributes()
    attributes.set(range(len(found)), found)
    scanned = np.array([change.image for change in found], np.int64)[attributes.passing(filters)]
    return np.intersect1d(scanned, images.in_state(connection, filters, state))


def tally(connection: Connection, searcher: Searcher, ids: Sequence[int] | None, filters: Filters) -> Tally:
    """Count the present images among `ids`. If `ids` is None, count the images that pass the filters."""
    chosen = passing(connection, searcher, filters if ids is None else Filters())
    if ids is not None:
        chosen = chosen[np.isin(chosen, ids)]
    offline = np.count_nonzero(np.isin(chosen, images.offline(connection)))
    return Tally(images=len(chosen), offline=int(offline), gone=np.setdiff1d(ids or [], chosen).tolist())
