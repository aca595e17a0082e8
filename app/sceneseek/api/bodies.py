"""Lets every POST take its fields as JSON too, and refuses any input that a POST would otherwise ignore.

FastAPI takes a body of an unexpected type for an empty form. For an export, that would mean every photo.
"""

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Request, Response, params
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Scope

from sceneseek.errors import InvalidRequestError

JSON = "application/json"
FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")

Endpoint = Callable[..., Any]


class Router(APIRouter):
    """A router that adds a second route, which reads JSON, to each POST that takes a model from a form or query."""

    def add_api_route(self, path: str, endpoint: Endpoint, **options: Any) -> None:
        if "POST" in options["methods"]:
            parameter = _model_parameter(endpoint)
            if parameter:
                hidden: dict[str, Any] = {"route_class_override": JsonRoute, "include_in_schema": False}
                super().add_api_route(path, _taking_json(endpoint, parameter), **options | hidden)
                options["openapi_extra"] = _describe_json(get_args(parameter.annotation)[0])
            options["route_class_override"] = StrictRoute
        super().add_api_route(path, endpoint, **options)


class JsonRoute(APIRoute):
    """A route that matches only requests with all their fields in a JSON body. Others fall to the next route."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        headers = Headers(scope=scope)
        if _media_type(headers) == JSON and _has_body(headers) and not scope["query_string"]:
            return super().matches(scope)
        return Match.NONE, {}


class StrictRoute(APIRoute):
    """A route that reads a form, the query string or nothing, and refuses a request that brings anything else."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            if request.query_params and not self.dependant.query_params:
                raise InvalidRequestError(f"{self.path} reads no query string: any fields go in the body")
            if self.body_field:
                self._require_form(request.headers)
            elif (await request.body()).strip() not in (b"", b"{}"):
                advice = ": give its fields in the query string, or else as JSON" if self.dependant.query_params else ""
                raise InvalidRequestError(f"{self.path} does not read this body{advice}")
            return await handle(request)

        return checked

    def _require_form(self, headers: Headers) -> None:
        if _media_type(headers) not in FORMS and (_media_type(headers) or _has_body(headers)):
            takes = f"a form, or an object as {JSON}" if _model_parameter(self.endpoint) else "a form with a `file`"
            raise InvalidRequestError(f"{self.path} does not read this body: it takes {takes}")


def _media_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def _has_body(headers: Headers) -> bool:
    return "transfer-encoding" in headers or headers.get("content-length", "0") != "0"


def _model_parameter(endpoint: Endpoint) -> inspect.Parameter | None:
    """Find the parameter that is declared as in `Annotated[SomeModel, Form()]`, or with `File()` or `Query()`."""
    for parameter in inspect.signature(endpoint).parameters.values():
        match get_args(parameter.annotation):
            case (type() as model, params.Form() | params.Query()) if issubclass(model, BaseModel):
                return parameter
    return None


def _taking_json(endpoint: Endpoint, parameter: inspect.Parameter) -> Endpoint:
    """Wrap an endpoint in a function whose signature declares `parameter` as a JSON body."""

    @functools.wraps(endpoint)
    def json_endpoint(**arguments: Any) -> Any:
        return endpoint(**arguments)

    model = get_args(parameter.annotation)[0]
    parameters = dict(inspect.signature(endpoint).parameters)
    parameters[parameter.name] = parameter.replace(annotation=Annotated[model, params.Body()])
    json_endpoint.__signature__ = inspect.signature(endpoint).replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    return json_endpoint


def _describe_json(model: type[BaseModel]) -> dict[str, Any]:
    """Describe the JSON body in OpenAPI's terms. It has all the model's fields but for files."""
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    schema.pop("$defs", None)
    for name, field in model.model_fields.items():
        if "UploadFile" in str(field.annotation):
            del schema["properties"][name]
    [example] = schema.get("examples", [{}])
    return {"requestBody": {"content": {JSON: {"schema": schema, "example": example}}}}
