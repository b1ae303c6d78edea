"""A party of climbers on one stretch of data: who takes the next step, and who stops."""

import jax
import numpy as np
from numpy.typing import NDArray

from gravad_engine.search import climb
from gravad_engine.search.steps import Fit
from gravad_engine.signal.matched_filter import MatchedFilter
from gravad_engine.signal.waveform import LANES

# Gains are in squared SNR, which is twice the log-likelihood: noise alone moves it by about 1.
NEGLIGIBLE_GAIN = 0.02
MAX_STEPS = 30  # for each climber
_DAMPING = 20.0  # at first; noise then moves a step by about a sixth of the box
_OPTIMISM = 10.0  # along a ridge, a climber can gain this many times what its next step promises
_CONTENDER = 0.98  # of the best squared SNR: a climber that can get this high goes on
_SAME_HILL = 0.3  # loss in squared SNR between two climbers, under which the lower one stops
_SAME_TIME = 0.003  # s
# For data that one template explains almost wholly. Shares of the squared SNR; at equal masses
# a 1% split costs only 1e-9 of it.
_EXACT_DAMPING, _EXACT_GAIN = 1e-8, 1e-13


class Party:
    def __init__(
        self,
        matched_filter: MatchedFilter,
        positions: NDArray[np.float64],
        parameters: NDArray[np.float64],
        spins: bool,
        exact_power: float | None = None,
    ) -> None:
        """With `exact_power`, about the squared SNR, one climber finishes on the exact grid."""
        self._filter, self._spins, self._exact = matched_filter, spins, exact_power is not None
        damping = _DAMPING if exact_power is None else _EXACT_DAMPING * exact_power
        self._tolerance = NEGLIGIBLE_GAIN if exact_power is None else _EXACT_GAIN * exact_power
        self._climbers = climb.start(positions, parameters, len(matched_filter.reaches), damping)
        self._steps = np.zeros(len(positions), dtype=int)
        self._going = np.ones(len(positions), dtype=bool)

    @property
    def going(self) -> bool:
        return bool(self._going.any())

    @property
    def templates(self) -> int:
        return int(self._steps.sum())

    @property
    def leader(self) -> climb.Climber:
        top = self._climbers.power.sum(axis=1).argmax()
        leader: climb.Climber = jax.tree.map(lambda field: field[top], self._climbers)
        return leader

    @property
    def fit(self) -> Fit:
        leader = self.leader
        return Fit.of(leader.parameters, leader.power, leader.times, self._filter.gps)

    @property
    def stop_reason(self) -> str:
        return "converged" if self.leader.gain <= self._tolerance else "step limit"

    def step(self) -> None:
        """Move the climbers that have had the fewest steps. Spare lanes repeat them."""
        going = np.flatnonzero(self._going)
        chosen = going[np.argsort(self._steps[going], kind="stable")][:LANES]
        lanes = np.resize(chosen, LANES)
        batch = jax.tree.map(lambda field: field[lanes], self._climbers)
        batch = climb.step(batch, self._filter, self._spins, self._exact)
        for field, new in zip(jax.tree.leaves(self._climbers), jax.tree.leaves(batch), strict=True):
            field[chosen] = new[: len(chosen)]
        self._steps[chosen] += 1
        self._going &= ~self._finished()

    def _finished(self) -> NDArray[np.bool_]:
        climbers = self._climbers
        power = climbers.power.sum(axis=1)
        arrived = ~(climbers.gain > self._tolerance) | (self._steps >= MAX_STEPS)
        hopeless = (self._steps > 1) & (
            power + _OPTIMISM * climbers.gain < _CONTENDER * power.max()
        )
        apart = climbers.position[:, None] - climbers.position
        # The identity keeps climbers apart along directions that the Fisher matrix calls flat.
        loss = np.einsum("ija,jab,ijb->ij", apart, climbers.curvature / 2 + np.eye(4), apart)
        together = np.abs(climbers.times[:, None] - climbers.times).min(axis=-1) < _SAME_TIME
        following = ((loss < _SAME_HILL) & together & (power[:, None] < power)).any(axis=1)
        return np.asarray(arrived | hopeless | following & (self._steps > 0))
