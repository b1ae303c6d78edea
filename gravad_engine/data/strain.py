"""One detector's strain, in memory or still on disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gravad_engine.errors import GravadError

MIN_SAMPLE_RATE = 1024  # Hz
MAX_SAMPLE_RATE = 16384  # Hz
_MISALIGNED = 0.05  # of a sample; GPS times in float64 are good to 0.004 of one at 16 kHz


class Samples(Protocol):
    """An array, or a stand-in that reads only the slice asked for. Missing samples are NaN."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> NDArray[np.float64]: ...


@dataclass(frozen=True, eq=False)
class Strain:
    detector: str
    start: float  # GPS time of the first sample
    sample_rate: float  # Hz
    samples: Samples
    origin: str  # the file's path, or words for data that came from no file

    @property
    def duration(self) -> float:
        return len(self.samples) / self.sample_rate

    @property
    def end(self) -> float:
        return self.start + self.duration

    def read(self, start: float = -math.inf, end: float = math.inf) -> "Strain":
        """The part between two GPS times, in memory."""
        first, last = (
            round((min(max(time, self.start), self.end) - self.start) * self.sample_rate)
            for time in (start, end)
        )
        samples = np.asarray(self.samples[first:last], dtype=np.float64)
        return replace(self, start=self.start + first / self.sample_rate, samples=samples)

    def check_sample_rate(self) -> None:
        rate = self.sample_rate
        if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE or rate != round(rate):
            raise GravadError(
                f"{self.origin} is sampled at {rate:.10g} Hz; resample it to a whole number"
                f" from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
            )


def join(pieces: Sequence[Strain], start: float, end: float) -> Strain:
    """What one detector's files hold between two GPS times, with NaN where none has data."""
    parts = [part for piece in pieces if len((part := piece.read(start, end)).samples)]
    if len(parts) < 2:
        return parts[0] if parts else pieces[0].read(start, end)
    first = min(parts, key=lambda part: part.start)
    rate = first.sample_rate
    samples = np.full(round((max(part.end for part in parts) - first.start) * rate), np.nan)
    for part in parts:
        offset = (part.start - first.start) * rate
        if part.sample_rate != rate or abs(offset - round(offset)) > _MISALIGNED:
            raise GravadError(
                f"{first.origin} and {part.origin} are not sampled alike, so they cannot be"
                " joined; give one of them"
            )
        place = samples[round(offset) : round(offset) + len(part.samples)]
        if not np.all((place == part.samples[:]) | np.isnan(place + part.samples[:])):
            raise GravadError(
                f"{part.origin} and another file hold different {part.detector} strain for the"
                " same time; give one of them"
            )
        np.copyto(place, part.samples[:], where=np.isnan(place))
    return replace(first, samples=samples, origin=" + ".join(part.origin for part in parts))
