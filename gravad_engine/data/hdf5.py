"""Strain from HDF5 files in GWOSC's layout or gwpy's."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from gravad_engine.data.detectors import POSITIONS, find_detector
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError

_GWOSC_DATASET = "strain/Strain"


@dataclass(frozen=True)
class _Dataset:
    """Samples that stay on disk until they are sliced."""

    path: Path
    name: str
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice) -> NDArray[np.float64]:
        with _opened(self.path) as file:
            return np.asarray(file[self.name][span], dtype=np.float64)


def open_strain(path: Path) -> list[Strain]:
    """Every strain series in the file, with its samples not yet read."""
    with _opened(path) as file:
        if _GWOSC_DATASET in file:
            label = file["meta/Detector"].asstr()[()] if "meta/Detector" in file else ""
            return [_strain(path, file[_GWOSC_DATASET], "Xstart", "Xspacing", label)]
        names: list[str] = []
        file.visit(names.append)
        series = [file[name] for name in names if {"x0", "dx"} <= file[name].attrs.keys()]
        strains = [
            _strain(path, dataset, "x0", "dx", f"{dataset.attrs.get('channel')} {dataset.name}")
            for dataset in series
            if dataset.attrs.get("xunit", "s") == "s"
        ]
    if not strains:
        raise GravadError(
            f"{path} has no strain with a start time in GWOSC's or gwpy's layout;"
            " save it with gwpy's TimeSeries.write"
        )
    return strains


def _strain(path: Path, dataset: Any, start: str, spacing: str, label: str) -> Strain:
    detector = find_detector(label, path.name)
    if detector is None:
        raise GravadError(
            f"{path} does not say which detector it is from;"
            f" put one of {', '.join(POSITIONS)} in its name"
        )
    if dataset.ndim != 1 or dataset.dtype.kind != "f" or not dataset.attrs[spacing] > 0:
        raise GravadError(f"{path}: {dataset.name} is not an evenly sampled series of real numbers")
    samples = _Dataset(path, dataset.name, len(dataset))
    sample_rate = round(1 / float(dataset.attrs[spacing]), 6)
    return Strain(detector, float(dataset.attrs[start]), sample_rate, samples, str(path))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, locking=False) as file:  # locks fail on many cluster file systems
            yield file
    except FileNotFoundError:
        raise GravadError(f"{path} does not exist; check the path") from None
    except IsADirectoryError:
        raise GravadError(f"{path} is a folder; give it with --strain-dir") from None
    except PermissionError:
        raise GravadError(f"{path} may not be read; check its permissions") from None
    except (OSError, KeyError, RuntimeError):
        raise GravadError(
            f"{path} is not a whole HDF5 strain file; fetch it again, or convert it with gwpy"
        ) from None
