"""Finding strain in a folder tree of files named `H-H1_TAG-GPS-SECONDS.hdf5`."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from gravad_engine.data.detectors import POSITIONS
from gravad_engine.errors import GravadError

_NAME = re.compile(rf"[A-Z]+-({'|'.join(POSITIONS)})(?:_.*)?-(\d+)-(\d+)\.(?:hdf5|hdf|h5)")


class NamedFile(NamedTuple):
    """What a file's name says is in it."""

    path: Path
    detector: str
    start: int  # GPS, rounded down
    duration: int

    def holds(self, gps: float) -> bool:
        return self.start <= gps < self.start + self.duration + 1


def scan(folder: Path) -> list[NamedFile]:
    if not folder.is_dir():
        raise GravadError(f"the strain folder {folder} does not exist; check --strain-dir")
    found = []
    visited = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # links can form loops
            children.clear()
            continue
        visited.add(real)
        for match in filter(None, map(_NAME.fullmatch, names)):
            found.append(NamedFile(Path(parent, match[0]), match[1], int(match[2]), int(match[3])))
    return sorted(found)
