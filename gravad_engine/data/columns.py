"""Columns of numbers in a text file, as people and spreadsheets save them."""

import gzip
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gravad_engine.errors import GravadError

_NUMBER = re.compile(r"\s*[-+]?(\.?\d[\d.]*([ed][-+]?\d+)?|nan|inf)(\s|$)", re.IGNORECASE)
_TINY = re.compile(r"\de-[1-5]\d$", re.IGNORECASE)
_COMMAS = str.maketrans({",": " ", '"': None, "%": "#"})
_SEMICOLONS = str.maketrans({";": " ", ",": ".", '"': None, "%": "#"})  # with decimal commas


class Columns(NamedTuple):
    header: str  # all that comes before the first row of numbers
    table: NDArray[np.float64]  # [row, column]


def read_columns(path: Path) -> Columns:
    """Columns may be parted by spaces, tabs, commas or semicolons, and the file may be gzipped."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return _parse(path, file)
    except (OSError, EOFError) as error:
        raise unreadable(path, error, "gzipped text") from None


def unreadable(path: Path, error: Exception, kind: str) -> GravadError:
    if isinstance(error, FileNotFoundError):
        return GravadError(f"{path} does not exist; check the path")
    if isinstance(error, IsADirectoryError):
        return GravadError(f"{path} is a folder; give a file, or use --strain-dir or --psd-dir")
    if isinstance(error, PermissionError):
        return GravadError(f"{path} may not be read; check its permissions")
    return GravadError(f"{path} is not a whole {kind} file; check its type, or fetch it again")


def _parse(path: Path, lines: Iterator[str]) -> Columns:
    header = []
    for first in lines:
        marks = _SEMICOLONS if ";" in first else _COMMAS
        words = first.translate(marks).partition("#")[0].split()
        # A value as small as strain shows a row of data too, so a spoilt first row is no header.
        if words and (all(map(_NUMBER.match, words)) or any(map(_TINY.search, words))):
            break
        header.append(first)
    else:
        raise GravadError(f"{path} has no rows of numbers; give plain UTF-8 text")
    number, line = len(header), first

    def rows() -> Iterator[str]:
        nonlocal number, line
        for line in itertools.chain([first], lines):
            number += 1
            yield line.translate(marks)

    try:
        return Columns(" ".join("".join(header).split()), np.loadtxt(rows(), ndmin=2))
    except ValueError:
        raise GravadError(
            f"{path} line {number} is not a row of {len(words)} plain number(s):"
            f" {line.strip()[:40]!r}; mend or remove it"
        ) from None
