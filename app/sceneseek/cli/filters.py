"""The filters, declared once for every command that takes them."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typer import Option

from sceneseek.imaging import locations

Filters = dict[str, Any]  # those that were given, by their names in `Library`

OPTIONS: dict[str, tuple[Any, list[str], str]] = {  # the type, any other flag than the name, and the help
    "collection": (str, [], ""),
    "root": (str, [], "An indexed folder, or its id from `sceneseek roots`."),
    "path": (str, [], "The photo with exactly this file."),
    "sha256": (str, [], "The photos whose file has this hash."),
    "folder": (str, [], "The start of the name, such as 2019/rome."),
    "tags": (list[str], ["--tag"], "Can be repeated."),
    "not_tags": (list[str], ["--not-tag"], "Can be repeated."),
    "keyword": (str, [], "Words in the name, title, caption or tags."),
    "colour": (str, [], "A prominent colour, as '#rrggbb'. By itself, it is a search."),
    "monochrome": (bool, [], "Black and white, or not."),
    "metadata": (str, [], "A JSON object."),
    "orientation": (Literal["landscape", "portrait", "square"], [], ""),
    "min_width": (int, [], ""),
    "min_height": (int, [], ""),
    "min_rating": (int, [], "Stars."),
    "taken_from": (str, [], "YYYY-MM-DD"),
    "taken_to": (str, [], "YYYY-MM-DD"),
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each filter. It gets them together, as its first argument."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in OPTIONS}
        if given["path"] and not os.path.isabs(given["path"]):  # a full one may lead through links that are followed
            given["path"] = locations.resolve(given["path"])
        if given["root"] and not given["root"].isdecimal():
            given["root"] = locations.resolve(given["root"])
        command({name: value for name, value in given.items() if value is not None}, **arguments)

    options = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(*flags, help=text, rich_help_panel="Filters")],
        )
        for name, (kind, flags, text) in OPTIONS.items()
    ]
    _, *own = inspect.signature(command).parameters.values()
    gathered.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in [*own, *options]}
    return gathered
