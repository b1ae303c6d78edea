"""Searching all of the data: survey it block by block, then climb in the loudest few windows."""

import itertools
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gravad_engine.analysis import background, vetting
from gravad_engine.analysis.candidate import Candidate
from gravad_engine.analysis.finding import Finding, Search
from gravad_engine.data.detectors import reaches
from gravad_engine.data.gaps import Span, searchable_spans
from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import Strain
from gravad_engine.search import newton, stream
from gravad_engine.search.bank import load_bank
from gravad_engine.search.steps import Step
from gravad_engine.signal.conditioning import EDGE, LOOK_BACK, MAX_SPAN, WINDOW, condition
from gravad_engine.signal.kernel import on_host
from gravad_engine.signal.matched_filter import MatchedFilter, Measurement, Parameters, on_nodes

MAX_WINDOWS = 4  # climbed in
_LOOK_AHEAD = 6.0  # s of data kept after a block's last merger, for the noise filter to ring in


class Block(NamedTuple):
    vetted: vetting.Vetted
    start: float  # GPS, of its first window
    windows: int
    limits: Span  # on a search's centre, in its clean span


class _Window(NamedTuple):
    statistic: float
    gps: float  # of its loudest coincidence
    block: Block


def search(
    strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve], spins: bool
) -> Search:
    """The steps to the best signal anywhere that all of the detectors have data."""
    slides, loudest, shown = [], list[_Window](), None
    signals, vetting_templates = list[Span](), 0
    for block in blocks(strains, noise_curves):
        slides.append(found := background.slide(block.vetted.usable, spins, *block[1:3]))
        own = zip(found.statistic[0].tolist(), found.times.tolist(), strict=True)
        loudest = _loudest([*loudest, *(_Window(*pair, block) for pair in own)])
        signals += block.vetted.signals
        vetting_templates += block.vetted.templates
        if shown is None or loudest[0].block is block:
            steps = newton.search(block.vetted.usable, _centre(loudest[0]), spins)
            *_, shown = itertools.takewhile(lambda step: step.stage == "survey", steps)
        yield shown._replace(done=(found.centres[-1] - strains[0].start) / strains[0].duration)

    climbed: list[Candidate] = []
    for window in loudest:
        climbed.append((yield from _climb(window, spins, climbed)))
    best = max(climbed, key=lambda found: (found.looks_like_a_signal, found.reweighted_snr))
    yield (last := best.last._replace(stage="best", templates=climbed[-1].last.templates))
    best = Candidate(best.data, best.centre, last)
    return Finding(best, tuple(signals), vetting_templates, tuple(slides))


def _climb(
    window: _Window, spins: bool, before: list[Candidate]
) -> Generator[Step, None, Candidate]:
    """The survey's templates are counted once, however many windows they meet."""
    data, centre = window.block.vetted.usable, _centre(window)
    earlier = before[-1].last.templates - len(load_bank(spins).positions) if before else 0
    for step in newton.search(data, centre, spins):
        step = step._replace(templates=earlier + step.templates)
        if step.stage != "survey":
            yield step
    return (yield from vetting.review(Candidate(data, centre, step), spins))


class WholeSpan:
    """The objective over all of the data, for methods with no survey: the loudest window's."""

    def __init__(self, strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve]) -> None:
        self._blocks = list(blocks(strains, noise_curves))
        self._filters = [
            MatchedFilter(block.vetted.data, gps)
            for block in self._blocks
            for gps in _overlapping_centres(block)
        ]
        first = self._filters[0]
        self.gps, self.reaches, self.grid = first.gps, first.reaches, first.grid

    def measure(self, parameters: Parameters) -> Measurement:
        """One template."""
        waveform = on_nodes(parameters)
        each = ((on_host(window.correlate(waveform, 1)), window.gps) for window in self._filters)
        found, gps = max(each, key=lambda pair: pair[0].power.sum())
        return Measurement._make(found._replace(times=found.times + (gps - self.gps)))

    def finding(self, last: Step) -> Finding:
        window = min(self._filters, key=lambda window: abs(window.gps - last.fit.gps))
        templates = sum(block.vetted.templates for block in self._blocks)
        return Finding(Candidate(window.data, window.gps, last), (), templates)


def blocks(strains: Sequence[Strain], noise_curves: Mapping[str, NoiseCurve]) -> Iterator[Block]:
    for start, end in searchable_spans(strains):
        # The windows overhang the span that may be searched by under half a window at each end.
        count = math.ceil((end - start - 2 * EDGE) / stream.WIDTH)
        first = (start + end - count * stream.WIDTH) / 2
        parts = math.ceil(count * stream.WIDTH / (MAX_SPAN - LOOK_BACK - _LOOK_AHEAD - 1))
        for part in np.array_split(first + np.arange(count) * stream.WIDTH, parts):
            span = max(start, part[0] - LOOK_BACK), min(end, part[-1] + _LOOK_AHEAD)
            data = condition([s.read(*span) for s in strains], noise_curves, part[0])
            limits = start + EDGE + WINDOW, end - EDGE - WINDOW
            yield Block(vetting.vet(data), float(part[0]), len(part), limits)


def _overlapping_centres(block: Block) -> list[float]:
    """Windows that overlap by the longest delay, so that every coincidence lies whole in one."""
    stride = 2 * WINDOW - 2 * max(reaches(block.vetted.data.detectors))
    first, last = np.clip([block.start, block.start + block.windows * stream.WIDTH], *block.limits)
    return list(np.linspace(first, last, math.ceil((last - first) / stride) + 1).tolist())


def _centre(window: _Window) -> float:
    return float(np.clip(window.gps, *window.block.limits))


def _loudest(windows: list[_Window]) -> list[_Window]:
    """Those worth climbing, loudest first, with one for each moment."""
    kept: list[_Window] = []
    for window in sorted(windows, key=lambda window: -window.statistic):
        if len(kept) < MAX_WINDOWS and all(abs(window.gps - k.gps) > WINDOW / 2 for k in kept):
            kept.append(window)
    least = newton.WORTH_CLIMBING * kept[0].statistic
    return [window for window in kept if window.statistic >= least]
