"""Noise curves, and the two-column files that hold them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gravad_engine.data.columns import read_columns
from gravad_engine.errors import GravadError

# Between a detector's PSD (about 1e-46 / Hz) and its ASD (1e-23), on a log scale.
_PSD_ASD_DIVIDE = 1e-33
_SENSITIVE_BAND = (50.0, 300.0)  # Hz; a curve that misses all of this is not a detector's


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """A one-sided power spectral density in 1/Hz; infinite where the data get no weight."""

    frequencies: NDArray[np.float64]
    psd: NDArray[np.float64]
    origin: str

    @classmethod
    def checked(
        cls, frequencies: NDArray[np.float64], values: NDArray[np.float64], origin: str, asd: bool
    ) -> "NoiseCurve":
        """A user's curve. Zeros and NaNs in it mean "not measured"."""
        if len(frequencies) and frequencies[0] > frequencies[-1]:
            frequencies, values = frequencies[::-1], values[::-1]
        if len(frequencies) < 2 or not np.all(np.diff(frequencies) > 0):
            raise GravadError(f"{origin} needs distinct frequencies, in order, in its first column")
        if np.any(values < 0):
            raise GravadError(f"{origin} has negative values; give the curve, not its logarithm")
        curve = cls(frequencies, np.where(values > 0, values ** (1 + asd), np.inf), origin)
        low, high = _SENSITIVE_BAND
        if not np.isfinite(curve.at(np.arange(low, high, dtype=np.float64))).any():
            raise GravadError(f"{origin} has no values between {low:g} and {high:g} Hz")
        if (np.median(values[np.isfinite(curve.psd)]) > _PSD_ASD_DIVIDE) != asd:
            holds, option = ("a PSD", "--psd") if asd else ("an ASD", "--asd")
            raise GravadError(f"{origin} holds {holds}, by its values' size; give it with {option}")
        return curve

    def at(self, frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
        """The PSD, interpolated linearly as `pycbc.psd.interpolate` does."""
        psd = np.interp(frequencies, self.frequencies, self.psd, left=np.inf, right=np.inf)
        return np.where(np.isfinite(psd), psd, np.inf)


def read_noise_curve(path: Path, *, asd: bool = False) -> NoiseCurve:
    """Read frequency and PSD (or ASD) columns from text."""
    table = read_columns(path).table
    if table.shape[1] != 2:
        raise GravadError(
            f"{path} has {table.shape[1]} column(s); give two, frequency and"
            f" {'ASD' if asd else 'PSD'}, with points as decimal marks"
        )
    return NoiseCurve.checked(table[:, 0], table[:, 1], str(path), asd)
