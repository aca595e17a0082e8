"""Puts the application together."""

import contextlib
import gc
import mimetypes
from collections.abc import AsyncIterator
from importlib import resources

import anyio.to_thread
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware

import sceneseek
from sceneseek.api import images, jobs, problems, reference, search, service
from sceneseek.api.access import Access, Guard
from sceneseek.api.traffic import MAX_IN_FLIGHT, Traffic
from sceneseek.library import Library
from sceneseek.schemas.limits import MAX_QUERY_BYTES, MAX_UPLOAD_FILES

PAGE_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(library: Library) -> FastAPI:
    """Build the application. It starts the library, and closes it when it shuts down."""

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Allow a thread for every admitted request, so that the library's own queues decide which requests wait.
        anyio.to_thread.current_default_thread_limiter().total_tokens = MAX_IN_FLIGHT + 16
        await anyio.to_thread.run_sync(library.start)
        # Otherwise each full garbage collection would pause a request to walk all the objects that torch has imported.
        gc.freeze()
        yield
        gc.unfreeze()
        await anyio.to_thread.run_sync(library.close)

    app: FastAPI = FastAPIOffline(
        title="sceneseek",
        summary="Find photos by composition and structure.",
        version=sceneseek.__version__,
        docs_url=None,  # `api.service` serves its own /docs page, with the same scripts
        redoc_url=None,
        lifespan=lifespan,
        form_limits={"max_files": MAX_UPLOAD_FILES, "max_fields": MAX_UPLOAD_FILES},
        responses=problems.RESPONSES,
        exception_handlers=problems.HANDLERS,
    )
    app.state.library = library
    app.state.access = Access(library.settings, library.sessions)
    for module in (search, jobs, images, service):
        app.include_router(module.router)
    reference.leave_options_blank(app)
    # The Windows registry may give these suffixes other media types, which browsers refuse.
    for ending, media_type in PAGE_TYPES.items():
        mimetypes.add_type(media_type, ending)
    app.mount("/assets", StaticFiles(directory=str(resources.files("sceneseek") / "web")))
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_QUERY_BYTES)
    app.add_middleware(problems.TooLargeAsJson)
    app.add_middleware(Guard, access=app.state.access)
    app.add_middleware(Traffic)
    if library.settings.allow_origins:
        app.add_middleware(  # outermost, so that a web app can read refusals too
            CORSMiddleware,
            allow_origins=library.settings.allow_origins,
            allow_methods=["*"],
            allow_headers=["Authorization"],
            expose_headers=["Content-Disposition", "Location", "Retry-After"],
        )
    return app
