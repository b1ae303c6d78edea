"""Searching all of the data: survey it window by window, then climb in the loudest few."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gravad_engine.data.detectors import reaches
from gravad_engine.data.gaps import searchable_spans
from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import Strain
from gravad_engine.search import newton, survey
from gravad_engine.search.bank import load_bank
from gravad_engine.search.steps import Fit, Step
from gravad_engine.signal.conditioning import (
    EDGE,
    LOOK_BACK,
    MAX_SPAN,
    WINDOW,
    Conditioned,
    condition,
)
from gravad_engine.signal.kernel import on_host
from gravad_engine.signal.matched_filter import MatchedFilter, Measurement, Parameters, on_nodes

MAX_WINDOWS = 4  # climbed in
_LOOK_AHEAD = 6.0  # s of data kept after a block's last merger, for the noise filter to ring in


class _Window(NamedTuple):
    data: Conditioned  # the block that it lies in
    gps: float  # its centre
    limits: tuple[float, float]  # on centres, in its clean span


class _Candidate(NamedTuple):
    fit: Fit
    window: _Window


def search(
    strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve], spins: bool
) -> Iterator[Step]:
    """The steps to the loudest template anywhere that all of the detectors have data."""
    bank = load_bank(spins)
    templates = len(bank.positions)
    candidates: list[_Candidate] = []
    for window in _windows(strains, noise_curves):
        *_, found = survey.run(bank, MatchedFilter(window.data, window.gps))
        fit = newton.loudest(bank, found, window.gps)
        candidates = _loudest([*candidates, _Candidate(fit, window)])
        done = (window.gps - strains[0].start) / strains[0].duration
        yield Step("survey", templates, candidates[0].fit, done=done)

    best: Step | None = None
    for fit, window in candidates:
        matched_filter = MatchedFilter(window.data, float(np.clip(fit.gps, *window.limits)))
        *_, found = survey.run(bank, matched_filter)
        for step in newton.ascend(matched_filter, found, spins, templates):
            templates = step.templates
            is_ahead = best is None or step.fit.network_snr >= best.fit.network_snr
            yield step if best is None or is_ahead else best._replace(templates=templates)
        best = step if is_ahead else best


class WholeSpan:
    """The objective over all of the data, for methods with no survey: the loudest window's."""

    def __init__(self, strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve]) -> None:
        self._filters = [MatchedFilter(w.data, w.gps) for w in _windows(strains, noise_curves)]
        first = self._filters[0]
        self.gps, self.reaches, self.grid = first.gps, first.reaches, first.grid

    def measure(self, parameters: Parameters) -> Measurement:
        """One template."""
        waveform = on_nodes(parameters)
        each = ((on_host(window.correlate(waveform, 1)), window.gps) for window in self._filters)
        found, gps = max(each, key=lambda pair: pair[0].power.sum())
        return Measurement._make(found._replace(times=found.times + (gps - self.gps)))


def _windows(
    strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve]
) -> Iterator[_Window]:
    # Windows overlap by the longest delay, so that every coincidence lies whole in one of them.
    stride = 2 * WINDOW - 2 * max(reaches(tuple(strain.detector for strain in strains)))
    for start, end in searchable_spans(strains):
        first, last = start + EDGE + WINDOW, end - EDGE - WINDOW
        centres = np.linspace(first, last, math.ceil((last - first) / stride) + 1)
        blocks = math.ceil((last - first) / (MAX_SPAN - LOOK_BACK - _LOOK_AHEAD))
        for part in np.array_split(centres, blocks):
            span = max(start, part[0] - LOOK_BACK), min(end, part[-1] + _LOOK_AHEAD)
            data = condition([s.read(*span) for s in strains], noise_curves, part[0] - WINDOW)
            yield from (_Window(data, float(gps), (first, last)) for gps in part)


def _loudest(candidates: list[_Candidate]) -> list[_Candidate]:
    """Those worth climbing, loudest first, with one for each moment."""
    kept: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.fit.network_snr):
        if all(abs(candidate.fit.gps - other.fit.gps) > WINDOW / 2 for other in kept):
            kept.append(candidate)
    least = math.sqrt(newton.WORTH_CLIMBING) * kept[0].fit.network_snr
    return [candidate for candidate in kept[:MAX_WINDOWS] if candidate.fit.network_snr >= least]
