"""From raw strain to what the matched filter reads: each detector's data over its noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import Strain
from gravad_engine.signal.noise import TRUSTED_FROM, estimate_noise

LOW_FREQUENCY = 20.0  # Hz
HIGH_FREQUENCY = 1024.0  # Hz
SAMPLE_RATE = 2048  # Hz, after conditioning
WINDOW = 0.15  # s either side of a given time in which the merger is looked for
TAPER = 1.0  # s faded out at each end of the data
EDGE = 1.25  # s at each end in which no merger is looked for: the taper, and the ringdown
MAX_SPAN = 128.0  # s conditioned at once; over longer the noise drifts
LOOK_BACK = 22.0  # s before a merger that the longest template, with its tails, can reach
_HIGH_PASS = (11.0, TRUSTED_FROM)  # Hz over which the data are faded in, below the band
_GRID_STEP = 32  # s; padded lengths are multiples of this, so that few shapes are compiled


@dataclass(frozen=True, eq=False)
class Conditioned:
    """Detectors on one clock and one frequency grid, each scaled so that its best 1/PSD is 1."""

    detectors: tuple[str, ...]
    epoch: float  # GPS time of the first sample
    overwhitened: NDArray[np.float64]  # [detector, sample]: data over PSD; padded, and periodic
    weight: NDArray[np.float64]  # [detector, frequency]: 1/PSD, and 0 outside the band
    power: float  # (d|d) of all the data: the most that a squared network SNR could be
    noise_curves: tuple[NoiseCurve, ...]

    @property
    def duration(self) -> float:
        return float(self.overwhitened.shape[1] / SAMPLE_RATE)

    @property
    def frequencies(self) -> NDArray[np.float64]:
        return np.arange(self.weight.shape[1]) / self.duration


def condition(
    strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve], earliest: float
) -> Conditioned:
    """Taper, resample and weight the strain, for mergers from GPS time `earliest` on.

    A detector with no entry in `noise_curves` gets a curve estimated from its own data. Zeros
    are appended so that a template longer than the data before it never wraps onto their end.
    """
    epoch = min(strain.start for strain in strains)
    needed = max(strain.end for strain in strains) - min(epoch, earliest - LOOK_BACK)
    duration = _GRID_STEP * math.ceil(needed / _GRID_STEP)
    frequencies = np.arange(duration * SAMPLE_RATE // 2 + 1) / duration
    spectra, weights, curves = [], [], []
    for strain in strains:
        spectrum = _spectrum(strain, duration)
        curve = noise_curves.get(strain.detector) or _estimate(strain, spectrum)
        top = min(HIGH_FREQUENCY, strain.sample_rate / 2)
        in_band = (frequencies >= LOW_FREQUENCY) & (frequencies < top)
        weight = np.where(in_band, 1 / curve.at(frequencies), 0.0)
        if delay := strain.start - epoch:
            spectrum *= np.exp(-2j * np.pi * frequencies * delay)
        spectra.append(spectrum * math.sqrt(weight.max()))
        weights.append(weight / weight.max())
        curves.append(curve)
    data, weight = np.array(spectra), np.array(weights)
    return Conditioned(
        detectors=tuple(strain.detector for strain in strains),
        epoch=epoch,
        overwhitened=np.fft.irfft(data * weight) * SAMPLE_RATE,
        weight=weight,
        power=float(4 / duration * np.sum(np.abs(data) ** 2 * weight)),
        noise_curves=tuple(curves),
    )


def smooth_step(x: NDArray[np.float64], start: float, end: float) -> NDArray[np.float64]:
    """0 before `start` and 1 after `end`: the integral of sin^6, whose spectrum falls as f^-8.

    Seismic noise is 10^5 times the noise in the band; a cosine taper would smear it in.
    """
    step = (x >= end).astype(np.float64)
    rising = (x > start) & (x < end)
    angle = 2 * np.pi * (x[rising] - start) / (end - start)
    ripples = 45 * np.sin(angle) - 9 * np.sin(2 * angle) + np.sin(3 * angle)
    step[rising] = (angle - ripples / 30) / (2 * np.pi)
    return step


def _spectrum(strain: Strain, duration: int) -> NDArray[np.complex128]:
    """The tapered strain's Fourier transform up to 1024 Hz, padded to `duration` seconds."""
    samples = strain.samples[:].copy()
    rate = round(strain.sample_rate)
    taper = smooth_step(np.arange(round(TAPER * rate)) / rate, 0.0, TAPER)
    samples[: len(taper)] *= taper
    samples[-len(taper) :] *= taper[::-1]
    spectrum = np.zeros(duration * SAMPLE_RATE // 2 + 1, dtype=np.complex128)
    kept = np.fft.rfft(samples, duration * rate)[: len(spectrum)]
    spectrum[: len(kept)] = kept / rate
    return spectrum


def _estimate(strain: Strain, spectrum: NDArray[np.complex128]) -> NoiseCurve:
    frequencies = np.linspace(0, SAMPLE_RATE / 2, len(spectrum))
    samples = np.fft.irfft(spectrum * smooth_step(frequencies, *_HIGH_PASS)) * SAMPLE_RATE
    # Past the first two thirds of the taper, the rest is under the first segment's own window.
    skip = round(2 / 3 * TAPER * SAMPLE_RATE)
    return estimate_noise(samples[skip : round(strain.duration * SAMPLE_RATE) - skip], SAMPLE_RATE)
