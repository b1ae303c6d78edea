"""Estimating a noise curve from the data."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gravad_engine.data.noise_curve import NoiseCurve

MAX_FFTLENGTH = 4.0  # s, the field's usual choice
TRUSTED_FROM = 18.0  # Hz; the high-pass filter before the estimate must be flat from here
MIN_SEGMENTS = 9  # with fewer, a signal or a glitch moves the median
_BUCKET = (80, 300)  # Hz; every detector is near its best somewhere in here
_BIN_WIDTH = 8  # Hz; a median over this much ignores lines
_FILTERED = 0.3  # noise this far under the bucket's was removed by a filter
_OVERSAMPLING = 8  # points for each of Welch's, so that a truncated curve interpolates well
_LINE = 2.5  # scatter alone takes about one bin in a thousand this far over the continuum


def estimate_noise(samples: NDArray[np.float64], sample_rate: float) -> NoiseCurve:
    """Welch's median estimate, with Hann segments that overlap by half.

    Segments are 4 s long, or halved until there are enough of them. The samples must already be
    high-passed, or the seismic noise leaks into the band.
    """
    length = round(MAX_FFTLENGTH * sample_rate)
    while 2 * len(samples) // length - 1 < MIN_SEGMENTS:
        length //= 2
    window = np.hanning(length)
    segments = sliding_window_view(samples, length)[:: length // 2]
    power = np.abs(np.fft.rfft(segments * window)) ** 2 * (2 / sample_rate / np.sum(window**2))
    psd = np.median(power, axis=0) / _median_bias(len(segments))
    frequencies = np.arange(len(psd), dtype=np.float64) * (sample_rate / length)
    psd[_filtered_out(frequencies, psd) | (frequencies < TRUSTED_FROM) | (psd == 0)] = np.inf
    origin = f"median of {len(segments)} segments of {length / sample_rate:g} s"
    return _truncated(NoiseCurve(frequencies, psd, origin))


def _truncated(curve: NoiseCurve) -> NoiseCurve:
    """PyCBC's inverse spectrum truncation: the whitening filter under a Hann window.

    Without it, the estimate's scatter makes a glitch ring through all of the data.
    """
    length = 2 * (len(curve.psd) - 1)
    frequencies = np.linspace(0, curve.frequencies[-1], _OVERSAMPLING * length // 2 + 1)
    impulse = np.fft.irfft(curve.at(frequencies) ** -0.5)
    window = np.zeros(len(impulse))
    window[: length + 1] = np.hanning(length + 1)
    inverse = np.abs(np.fft.rfft(impulse * np.roll(window, -length // 2))) ** 2
    return NoiseCurve(frequencies, 1 / np.maximum(inverse, 1e-30 * inverse.max()), curve.origin)


def _median_bias(count: int) -> float:
    """The expected median of `count` exponential draws of mean 1, from their order statistics."""
    expected = np.cumsum(1 / np.arange(count, 0, -1))
    return float(np.median(expected))


def _filtered_out(frequencies: NDArray[np.float64], psd: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where an anti-aliasing or high-pass filter took the noise, and the signal with it.

    Such frequencies look like the most sensitive of all, and would swamp the template's norm.
    """
    size = round(_BIN_WIDTH / frequencies[1])
    smooth = np.median(psd[: len(psd) // size * size].reshape(-1, size), axis=1)
    bucket = smooth[_BUCKET[0] // _BIN_WIDTH : _BUCKET[1] // _BIN_WIDTH].min()
    bins = np.minimum(np.arange(len(psd)) // size, len(smooth) - 1)
    quiet: NDArray[np.bool_] = smooth[bins] < _FILTERED * bucket
    return quiet


def summarise(curve: NoiseCurve) -> NoiseCurve:
    """A short table of an estimate: its lines as they are, the continuum without its scatter."""
    frequencies = np.arange(TRUSTED_FROM + 1, curve.frequencies[-1], 1 / MAX_FFTLENGTH)
    psd = curve.at(frequencies)
    half = round(_BIN_WIDTH / 2 * MAX_FFTLENGTH)
    reach = np.minimum(half, np.arange(len(psd)))  # narrower on the steep wall at the low end
    continuum = np.array([np.median(psd[i - r : i + r + 1]) for i, r in enumerate(reach)])
    line = psd > _LINE * continuum
    kept = np.convolve(line, np.ones(3), "same") > 0
    kept[: 8 * half : 4] = kept[::half] = kept[-1] = True
    return NoiseCurve(frequencies[kept], np.where(line, psd, continuum)[kept], curve.origin)
