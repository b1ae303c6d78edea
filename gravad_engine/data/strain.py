"""One detector's strain, in memory or still on disk."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gravad_engine.errors import GravadError

MIN_SAMPLE_RATE = 1024  # Hz
MAX_SAMPLE_RATE = 16384  # Hz
MIN_DURATION = 8.0  # s; less leaves no room for a noise estimate and the tapered ends


class Samples(Protocol):
    """An array, or a stand-in that reads only the slice asked for."""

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
        first = round((max(start, self.start) - self.start) * self.sample_rate)
        last = round((min(end, self.end) - self.start) * self.sample_rate)
        samples = np.asarray(self.samples[first:last], dtype=np.float64)
        return replace(self, start=self.start + first / self.sample_rate, samples=samples)

    def check_shape(self) -> None:
        """Refuse a sample rate or a length that cannot be searched."""
        rate = self.sample_rate
        if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE or rate != round(rate):
            raise GravadError(
                f"{self.origin} is sampled at {rate:.10g} Hz; resample it to a whole number"
                f" from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
            )
        if self.duration < MIN_DURATION:
            raise GravadError(
                f"{self.origin} has {self.duration:.4g} s of {self.detector} data;"
                f" give at least {MIN_DURATION:g} s"
            )

    def check_finite(self) -> None:
        self._refuse(np.flatnonzero(~np.isfinite(self.samples[:])), "NaN or infinite")

    def check_noisy(self) -> None:
        """Refuse whole seconds of one value, which is how some files mark a gap."""
        rate = round(self.sample_rate)
        seconds = self.samples[: len(self.samples) // rate * rate].reshape(-1, rate)
        flat = np.repeat(np.ptp(seconds, axis=1) == 0, rate)
        self._refuse(np.flatnonzero(flat), "zero or constant")

    def _refuse(self, bad: NDArray[np.intp], kind: str) -> None:
        if bad.size:
            first, last = self.start + bad[[0, -1]] / self.sample_rate
            raise GravadError(
                f"{self.origin} has {kind} {self.detector} samples from GPS {first:.3f} to"
                f" {last:.3f}; cut that span off, or leave {self.detector} out with --detectors"
            )
