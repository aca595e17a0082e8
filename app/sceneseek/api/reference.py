"""Shapes the OpenAPI document, so that every form in /docs works as it is presented."""

from typing import Any

from fastapi import FastAPI

from sceneseek.api.bodies import FORMS

Json = dict[str, Any]

OPTIONAL_LISTS = ("ids", "picks")  # in a form, these fields are repeated like any other list


def leave_options_blank(app: FastAPI) -> None:
    """Give each optional field a blank example. Swagger UI would make up values, which are seldom valid together."""
    document = app.openapi()
    for operation in (each for methods in document["paths"].values() for each in methods.values()):
        for parameter in operation.get("parameters", ()):
            if parameter["in"] == "path":
                parameter["example"] = 1
            elif parameter["required"]:
                parameter["example"] = parameter["schema"]["examples"][0]
            else:
                _blank(parameter["schema"])
        for kind, content in operation.get("requestBody", {}).get("content", {}).items():
            if kind in FORMS:
                name = content["schema"]["$ref"].rpartition("/")[2]
                _present_form(content, document["components"]["schemas"][name])


def _present_form(content: Json, form: Json) -> None:
    """Rewrite a form's schema in place, so that Swagger UI shows blank fields and sends lists correctly."""
    form.pop("examples", None)  # these examples are JSON bodies
    for name, schema in form["properties"].items():
        if name in OPTIONAL_LISTS:
            schema.pop("anyOf", None)  # it may be gone already, since several routes share one form
            schema.update(type="array", items={"type": "string"}, default=[])
        _blank(schema)
    # Each value of a list must be a field of its own. By default, Swagger UI would join them with commas.
    lists = [name for name, schema in form["properties"].items() if schema.get("type") == "array"]
    content["encoding"] = {name: {"style": "form", "explode": True} for name in lists}


def _blank(schema: Json) -> None:
    """Give an optional field one type and a blank example. A form carries a crop, a mask or an object as text."""
    options = schema.pop("anyOf", None)
    if options:
        kinds = [option for option in options if option.get("type") != "null"]
        is_plain = len(kinds) == 1 and kinds[0].get("type") not in ("array", "object")
        schema.update(kinds[0] if is_plain else {"type": "string"})
        schema["example"] = ""
