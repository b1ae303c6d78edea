"""Reading strain files. Each reader is imported only when a file needs it."""

import importlib
from pathlib import Path

from gravad_engine.data.formats.series import Hints, to_strains
from gravad_engine.data.strain import Strain

__all__ = ["SUFFIXES", "Hints", "open_strain"]

# In the order preferred where a folder has the same strain in several: the quickest first.
SUFFIXES = {
    **dict.fromkeys((".hdf5", ".hdf", ".h5"), "hdf5"),
    ".gwf": "gwf",
    **dict.fromkeys((".txt", ".gz", ".csv", ".tsv", ".dat"), "text"),
}


def open_strain(path: Path, hints: Hints = Hints()) -> list[Strain]:  # noqa: B008
    """A strain series for each detector in the file. From HDF5, samples are read when sliced."""
    reader = importlib.import_module(f"{__name__}.{SUFFIXES.get(path.suffix.lower(), 'hdf5')}")
    return to_strains(path, reader.read(path, hints), hints)
