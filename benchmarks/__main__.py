"""Runs sceneseek and its peer side by side, and prints the ratios."""

import argparse
import importlib
import os
from pathlib import Path

from benchmarks.data import Data

PARTS = {
    "indexing": "indexing", "costs": "costs", "rescanning": "indexing", "searching": "searching",
    "features": "features", "million": "searching", "graph": "searching", "paper": "searching",
    "duplicates": "duplicates", "briefs": "briefs", "briefs_recall": "briefs", "phrases": "briefs",
    "crops": "crops", "crops_million": "crops", "crops_recall": "crops", "deployment": "deployment", "gpu": "gpu",
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of 100,000 or so small photos")
    parser.add_argument("work", type=Path, help="a folder for libraries, which needs 25 GB")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=list(PARTS)[:-2], help="by default, all but deployment and gpu"
    )
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("SCENESEEK_")]:
        del os.environ[name]  # which could point at a real library
    arguments.work.mkdir(parents=True, exist_ok=True)
    for part in arguments.only:
        getattr(importlib.import_module(f"benchmarks.{PARTS[part]}"), part)(
            Data(arguments.photos.resolve(), arguments.work.resolve())
        )
