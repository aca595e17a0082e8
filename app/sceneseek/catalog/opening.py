"""Opens a library's catalog, and makes or upgrades it as needed."""

import contextlib

from sceneseek.catalog import models, scratch
from sceneseek.catalog.catalog import Catalog, connect
from sceneseek.errors import NotFoundError
from sceneseek.settings import Settings
from sceneseek.signals.weights import Weights


def open_catalog(settings: Settings) -> Catalog:
    """Return a catalog whose schema is current, whose file store is its own, and which has a model."""
    wanted = Weights.find(settings.model) if settings.model else None
    catalog = Catalog(settings)
    try:
        catalog.database.migrate()
        catalog.claim_store()
        models.adopt(catalog.database, wanted)
    except BaseException:
        catalog.close()
        raise
    scratch.sweep(settings.home)
    return catalog


def require_library(settings: Settings) -> None:
    """Raise if the settings name no library, as after a typing mistake. Nothing is made."""
    with contextlib.closing(connect(settings)) as database:
        if database.exists():
            return
    if settings.database_url:
        place, setting = str(database.engine.url.set(query={})), "SCENESEEK_DATABASE_URL"
    else:
        place, setting = str(settings.home), "SCENESEEK_HOME"
    raise NotFoundError(f"there is no library at {place}: check {setting}, or make one with `sceneseek index FOLDER`")
