"""Reads the tables in data/."""

import json
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "data"


@cache
def table(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.json").read_bytes())
