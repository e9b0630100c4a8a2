"""The record that every check of `lint` returns."""

from pathlib import Path
from typing import NamedTuple


class Problem(NamedTuple):
    """Something that is wrong in a file."""

    path: Path
    line: int  # 1 where it is about the file as a whole
    message: str
