"""A fit together with the data that it was found in, and how much like a signal it looks."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gravad_engine.search.steps import Fit, Step
from gravad_engine.signal import consistency
from gravad_engine.signal.conditioning import Conditioned

LOUD = 8.0  # network SNR, reweighted or not, that Gaussian noise does not reach in one window
_MISFIT = 0.7  # of the SNR; a fit that reweighting takes below this is not the shape of the data
_WITNESS = 6.0  # reweighted SNR at which a detector sees a signal by itself


@dataclass(frozen=True, eq=False)
class Candidate:
    data: Conditioned
    centre: float  # GPS, of the window searched
    last: Step

    @functools.cached_property
    def reduced_chi_squared(self) -> list[float]:
        return [
            consistency.reduced_chi_squared(self.data, index, self.fit.binary, gps)
            for index, gps in enumerate(self.fit.times)
        ]

    @property
    def fit(self) -> Fit:
        return self.last.fit

    @property
    def reweighted(self) -> NDArray[np.float64]:
        """Each detector's reweighted SNR."""
        return consistency.reweighted(self.fit.snr, self.reduced_chi_squared)

    @property
    def reweighted_snr(self) -> float:
        return math.hypot(*self.reweighted)

    @property
    def is_misfit(self) -> bool:
        """Loud, and the wrong shape. Two witnesses overrule that: glitches do not coincide."""
        snr, witnesses = self.fit.network_snr, int(np.sum(self.reweighted >= _WITNESS))
        return snr > LOUD and self.reweighted_snr < _MISFIT * snr and witnesses < 2

    @property
    def looks_like_a_signal(self) -> bool:
        return self.reweighted_snr >= LOUD and not self.is_misfit
