"""HDF5 as GWOSC, gwpy and PyCBC write it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from gravad_engine.data.columns import unreadable
from gravad_engine.data.formats.series import Hints, Series, choose_channels
from gravad_engine.data.gaps import without_flagged
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError

# Each attribute as GWOSC, gwpy and PyCBC name it.
_START, _SPACING = ("Xstart", "x0", "start_time"), ("Xspacing", "dx", "delta_t")
_RATE = ("sample_rate", "fs")
_QUALITY = "quality/simple/DQmask"


@dataclass(frozen=True)
class _Dataset:
    """Samples that stay on disk until they are sliced."""

    path: Path
    name: str
    length: int
    sample_rate: float | None

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice) -> NDArray[np.float64]:
        with _opened(self.path) as file:
            samples = np.asarray(file[self.name][span], dtype=np.float64)
            if _QUALITY not in file or self.sample_rate is None:
                return samples
            return without_flagged(samples, span.start or 0, self.sample_rate, file[_QUALITY][()])


def read(path: Path, hints: Hints) -> list[Series]:
    with _opened(path) as file:
        names: list[str] = []
        file.visit(names.append)
        found = {name: file[name] for name in names if _is_time_series(file[name])}
        # Datasets that give their spacing come before bare arrays.
        found = {n: d for n, d in found.items() if _attribute(d, _SPACING + _RATE)} or found
        if not found:
            raise GravadError(f"{path} holds no series of real numbers in time; give a strain file")
        detector = file["meta/Detector"].asstr()[()] if "meta/Detector" in file else ""
        chosen = choose_channels(path, list(found), hints.channels)
        return [_series(path, found[name], detector) for name in chosen]


def write(strain: Strain, file: Any) -> None:
    """In gwpy's layout, to a path or an open binary file."""
    with h5py.File(file, "w") as opened:
        dataset = opened.create_dataset(f"{strain.detector}:STRAIN", data=strain.samples[:])
        dataset.attrs.update(x0=strain.start, dx=1 / strain.sample_rate, xunit="s")


def _is_time_series(item: Any) -> bool:
    return (
        isinstance(item, h5py.Dataset)
        and (item.ndim, item.dtype.kind) == (1, "f")
        and item.attrs.get("xunit", "s") == "s"
        and "delta_f" not in item.attrs
    )


def _series(path: Path, dataset: Any, detector: str) -> Series:
    spacing = _attribute(dataset, _SPACING)
    rate = 1 / spacing if spacing else _attribute(dataset, _RATE)
    label = f"{detector} {dataset.attrs.get('channel', '')} {dataset.name}"
    samples = _Dataset(path, dataset.name, len(dataset), rate)
    return Series(label, _attribute(dataset, _START), rate, samples)


def _attribute(dataset: Any, names: tuple[str, ...]) -> float | None:
    return next((float(dataset.attrs[name]) for name in names if name in dataset.attrs), None)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, locking=False) as file:  # locks fail on many cluster file systems
            yield file
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise unreadable(path, error, "HDF5") from None
