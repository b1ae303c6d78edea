"""Frame files, through gwpy."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from gravad_engine.data.columns import unreadable
from gravad_engine.data.formats.series import Hints, Series, choose_channels
from gravad_engine.data.gaps import without_flagged
from gravad_engine.errors import GravadError

_ENDING = range(38, 65)  # bytes in the closing structure, over the format's versions


def read(path: Path, hints: Hints) -> list[Series]:
    try:
        _check_whole(path)
        from gwpy.io import gwf
        from gwpy.timeseries import TimeSeries

        names = gwf.get_channel_names(str(path))
        found = []
        for name in choose_channels(path, names, hints.channels):
            flags = name.replace("STRAIN", "DQMASK")
            quality = (
                TimeSeries.read(str(path), flags) if flags != name and flags in names else None
            )
            found.append(_series(name, TimeSeries.read(str(path), name), quality, hints.span))
    except ImportError:
        raise GravadError(
            f"{path} is a frame file; install GravAD's gwf extra: pip install '.[gwf]'"
        ) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise unreadable(path, error, "GWF") from None
    return found


def _series(name: str, series: Any, quality: Any, span: tuple[float, float]) -> Series:
    """A frame is unpacked whole, but only the wanted span is kept."""
    start, rate = series.t0.to_value("s"), series.sample_rate.to_value("Hz")
    first, last = (np.clip((time - start) * rate, 0, len(series)) for time in span)
    first, last = (math.floor(first), math.ceil(last)) if first < last else (0, len(series))
    samples = series.value[first:last].astype(np.float64)
    if quality is not None:
        samples = without_flagged(samples, first, rate, np.nan_to_num(quality.value).astype(int))
    return Series(name, float(start + first / rate), float(rate), samples)


def _check_whole(path: Path) -> None:
    """The frame library crashes the process on a cut file.

    A whole one starts with IGWD, and ends with a structure that opens with its own length.
    """
    with path.open("rb") as file:
        magic = file.read(4)
        file.seek(-_ENDING[-1], os.SEEK_END)
        tail = file.read()
    lengths = ((n, n.to_bytes(8, order)) for n in _ENDING for order in ("little", "big"))
    if magic != b"IGWD" or not any(tail[-n:].startswith(length) for n, length in lengths):
        raise ValueError
