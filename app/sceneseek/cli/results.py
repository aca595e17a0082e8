"""Printing a search's results, which are given as their JSON."""

import sys
from collections.abc import Mapping
from typing import Any

from sceneseek.cli.console import print_table, printable
from sceneseek.cli.filters import flag

Result = Mapping[str, Any]  # a `Match` as JSON

NARROWING = ("text", "different_subject", "max_distance")  # the options, other than filters, that leave photos out


def print_results(results: list[Result]) -> None:
    headings = ["id", "distance", "closeness", "name"]
    if results[0].get("box"):
        headings.insert(-1, "box")
    print_table(headings, map(_row, results))


def _row(result: Result) -> list[object]:
    closeness = "" if result["closeness"] is None else f"{result['closeness']:.0%}"
    row = [result["id"], result["distance"], closeness]
    if result.get("box"):
        row.append(",".join(f"{share:.4f}" for share in result["box"]))
    name = result["name"]
    if result["mirrored"]:
        name += " (mirrored)"
    if result["duplicates"]:
        name += f" (+{len(result['duplicates'])})"
    return [*row, name]


def print_paths(results: list[Result]) -> None:
    """Print each result's path on a line. A result without a printable path is named on standard error instead."""
    for result in results:
        path, label = result["path"], f"image {result['id']}, {printable(result['name'])},"
        if path is None:
            print(f"{label} is an upload, and has no path", file=sys.stderr)
        elif printable(path) != path or "\N{REPLACEMENT CHARACTER}" in path:
            print(f"{label} has a path that cannot be printed on one line", file=sys.stderr)
        else:
            print(path)


def explain_no_results(options: Mapping[str, Any], filters: Mapping[str, Any]) -> str:
    """Say which of the given options or filters may have left every photo out."""
    if options["offset"]:
        return f"There are no results after the first {options['offset']}."
    given = [name for name in NARROWING if name in options and options[name] is not False]
    given += filters
    if given:
        return f"No photo passes {' and '.join(map(flag, given))}."
    return "No results. `sceneseek index FOLDER` adds photos."
