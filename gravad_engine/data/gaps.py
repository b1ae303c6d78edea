"""Missing data: marking it, and finding the clean spans between."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import Strain

MIN_DURATION = 8.0  # s; less leaves no room for a noise estimate and the tapered ends
MISSING = "NaN, zero or flagged as bad"
_USABLE = 0b11  # GWOSC's quality bits 0 and 1: DATA and CBC_CAT1
_FLAT = 16  # equal samples in a row, which noise never gives
_QUIET = 0.3  # of the noise that a curve promises; data with less are a noiseless test signal

Span = tuple[float, float]  # GPS start and end


def without_flagged(
    samples: NDArray[np.float64], first: int, sample_rate: float, quality: NDArray[np.integer]
) -> NDArray[np.float64]:
    """NaN in the seconds that fail GWOSC's `quality` bits, for samples from index `first` on."""
    for start, end in _runs(quality & _USABLE != _USABLE) * round(sample_rate) - first:
        samples[max(start, 0) : max(end, 0)] = np.nan
    return samples


def mark_missing(strain: Strain, curve: NoiseCurve | None) -> Strain:
    """NaN for infinities, and for stretches of one value, which is how some files mark a gap."""
    samples = np.where(np.isfinite(strain.samples[:]), strain.samples[:], np.nan)
    runs = _runs(samples[1:] == samples[:-1])
    flat = runs[runs[:, 1] - runs[:, 0] >= _FLAT]
    if len(flat):
        gapped = samples.copy()
        for start, end in flat:
            gapped[start : end + 1] = np.nan
        if curve is None or not _is_noiseless(gapped, strain.sample_rate, curve):
            samples = gapped
    return replace(strain, samples=samples)


def clean_spans(strains: Sequence[Strain]) -> list[Span]:
    """Where all of these have data, in order."""
    spans = [(-np.inf, np.inf)]
    for strain in strains:
        own = strain.start + _runs(np.isfinite(strain.samples[:])) / strain.sample_rate
        spans = [
            (float(max(start, low)), float(min(end, high)))
            for low, high in spans
            for start, end in own[(own[:, 1] > low) & (own[:, 0] < high)]
        ]
    return spans


def searchable_spans(strains: Sequence[Strain]) -> list[Span]:
    """The clean spans that are long enough. The slack is for rounding in GPS times."""
    return [
        (start, end) for start, end in clean_spans(strains) if end - start > MIN_DURATION - 1e-3
    ]


def describe_missing(strain: Strain, near: float) -> str | None:
    """The missing stretch that is nearest a GPS time, in words."""
    gaps = strain.start + _runs(np.isnan(strain.samples[:])) / strain.sample_rate
    if not len(gaps):
        return None
    start, end = gaps[np.argmin(np.abs(np.clip(near, gaps[:, 0], gaps[:, 1]) - near))]
    return f"{MISSING} from GPS {start:.3f} to {end:.3f}"


def _runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """[run, 2]: where each run of true values starts, and where it has ended."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _is_noiseless(samples: NDArray[np.float64], sample_rate: float, curve: NoiseCurve) -> bool:
    """Fourth differences keep the noise at high frequencies, and lose a signal."""
    rough = np.abs(np.diff(samples, 4))
    rough = rough[np.isfinite(rough)]
    return bool(rough.size and np.median(rough) < _QUIET * np.sqrt(curve.psd.min() * sample_rate))
