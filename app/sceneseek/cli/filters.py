"""Gives a command one option for each field of `schemas.requests.Filters`, with that field's type and description."""

import functools
import inspect
import os
import types
import typing
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

REPEATED_FLAGS = {"tags": "--tag", "not_tags": "--not-tag"}  # each flag takes one value, so it is singular


class FilteredCommand(TyperCommand):
    """A command that takes the filters, which it reads with `given_filters`.

    Their options are made only once the command is chosen, so that `sceneseek --help` does not import Pydantic.
    """

    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *_options()]

    def invoke(self, ctx: Any) -> Any:
        ctx.meta["filters"] = {option.name: ctx.params.pop(option.name) for option in _options()}
        return super().invoke(ctx)


def given_filters(context: typer.Context) -> dict[str, Any]:
    """Return the filters that were given to a `FilteredCommand`, as keyword arguments for `Library`."""
    given = {name: value for name, value in context.meta["filters"].items() if value not in (None, (), [])}
    # An absolute path is not resolved, since an image's path may lead through links that scans follow.
    if given.get("path") and not os.path.isabs(given["path"]):
        given["path"] = _resolve(given["path"])
    if given.get("root") and not given["root"].isdecimal():
        given["root"] = _resolve(given["root"])
    return given


def flag(name: str) -> str:
    """Return the flag for an argument of `Library`."""
    return REPEATED_FLAGS.get(name, "--" + name.replace("_", "-"))


def _resolve(path: str) -> str:
    from sceneseek.imaging import locations  # fsspec is slow to import

    return locations.resolve(path)


@functools.cache
def _options() -> list[Any]:
    """Have Typer make the options, from a function whose parameters are the filters."""
    from sceneseek.schemas.requests import Filters

    def takes_filters() -> None: ...

    parameters = [_parameter(name, field) for name, field in Filters.model_fields.items()]
    takes_filters.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    takes_filters.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(add_completion=False)
    app.command()(takes_filters)
    return list(typer.main.get_command(app).params)


def _parameter(name: str, field: "FieldInfo") -> inspect.Parameter:
    kind = _plain_type(field.annotation)
    if typing.get_origin(kind) is list:
        kind = list[str]
        option = typer.Option(flag(name), help=f"{field.description} Can be repeated.", rich_help_panel="Filters")
    else:
        metavar = "YYYY-MM-DD" if kind is date else None
        option = typer.Option(help=field.description, metavar=metavar, rich_help_panel="Filters")
        if kind not in (int, bool) and typing.get_origin(kind) is not Literal:
            kind = str  # the library parses and checks the text
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _plain_type(annotation: Any) -> Any:
    """Strip a field's type of its constraints and of `None`. A choice of several types is given as text."""
    origin = typing.get_origin(annotation)
    if origin is Annotated:
        return _plain_type(typing.get_args(annotation)[0])
    if origin in (typing.Union, types.UnionType):
        choices = [choice for choice in typing.get_args(annotation) if choice is not types.NoneType]
        return _plain_type(choices[0]) if len(choices) == 1 else str
    return annotation
