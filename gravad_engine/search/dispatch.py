"""From a method and strain to a stream of steps."""

import functools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gravad_engine.data import simulation
from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import Strain
from gravad_engine.search import newton, paper, quick, sweep
from gravad_engine.search.method import Method, Paper, has_survey
from gravad_engine.search.steps import Step
from gravad_engine.signal.conditioning import WINDOW, Conditioned, condition
from gravad_engine.signal.matched_filter import MatchedFilter


def prepare(
    method: Method,
    strains: Sequence[Strain],
    noise_curves: Mapping[str, NoiseCurve],
    gps: float | None,
) -> Iterator[Step]:
    """Compile and condition now, so that the steps returned take only the search's own time."""
    plain = Paper("sgd", method.spins) if isinstance(method, Paper) else method
    _warm_up(plain, tuple(strain.detector for strain in strains))
    if gps is not None:
        return search(method, condition(strains, noise_curves, gps - WINDOW), gps)
    if has_survey(method):
        return sweep.search(strains, noise_curves, method.spins)
    return _without_survey(method, sweep.WholeSpan(strains, noise_curves))


def search(method: Method, data: Conditioned, gps: float) -> Iterator[Step]:
    """The steps to the best template that merges within 0.15 s of `gps`."""
    if has_survey(method):
        yield from newton.search(data, gps, method.spins)
    else:
        yield from _without_survey(method, MatchedFilter(data, gps))


def _without_survey(method: Method, objective: MatchedFilter | sweep.WholeSpan) -> Iterator[Step]:
    if isinstance(method, Paper):
        return paper.search(objective, method)
    return quick.search(objective, method.spins)


@functools.cache
def _warm_up(method: Method, detectors: tuple[str, ...]) -> None:
    """Compile or load the kernels for this network, by starting a search of made-up noise."""
    curve, rng = simulation.default_noise_curve(), np.random.default_rng(0)
    strains = [simulation.to_strain(d, simulation.noise_spectrum(curve, rng)) for d in detectors]
    data = condition(strains, dict.fromkeys(detectors, curve), simulation.MERGER)
    next(step for step in search(method, data, simulation.MERGER) if step.stage != "survey")
