"""Shapes the OpenAPI document, so that every form in /docs works as it is presented."""

from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Scope

from sceneseek.schemas.requests import MASK_CELLS

Json = dict[str, Any]

FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
WHOLE_FRAME = {"crop": "0,0,1,1", "mask": ",".join(map(str, range(MASK_CELLS)))}  # these cannot be blank


class JsonRoute(APIRoute):
    """Takes only the requests with a JSON body, and leaves the rest to a later route with the same path."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_json = Headers(scope=scope).get("content-type", "").startswith("application/json")
        return super().matches(scope) if is_json else (Match.NONE, {})


def also_json(body: type[BaseModel], example: Json) -> Json:
    """Documents a `JsonRoute` with the route that it stands before."""
    schema = body.model_json_schema(ref_template="#/components/schemas/{model}")
    schema.pop("$defs", None)
    return {"requestBody": {"content": {"application/json": {"schema": schema, "example": example}}}}


def leave_options_blank(app: FastAPI) -> None:
    """Swagger UI makes up a value for every field that has no example, and those seldom make a valid request."""
    document = app.openapi()
    for operation in (each for methods in document["paths"].values() for each in methods.values()):
        for parameter in operation.get("parameters", ()):
            if parameter["in"] == "path":
                parameter["example"] = 1
            else:
                _blank(parameter["schema"])
        for kind, content in operation.get("requestBody", {}).get("content", {}).items():
            if kind in FORMS:
                name = content["schema"]["$ref"].rpartition("/")[2]
                for field, schema in document["components"]["schemas"][name]["properties"].items():
                    _blank(schema)
                    schema.update({"example": WHOLE_FRAME[field]} if field in WHOLE_FRAME else {})


def _blank(schema: Json) -> None:
    """A form has no null, and carries a crop, a mask or an object as text."""
    if options := schema.pop("anyOf", None):
        [only] = (option for option in options if option.get("type") != "null")
        schema.update(only if only.get("type") not in ("array", "object") else {"type": "string"})
        schema["example"] = ""
