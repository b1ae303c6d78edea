"""Weighing a finding: whether there is a signal, how sure that is, and how well it is measured."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gravad_engine.analysis import background, posterior, verdict
from gravad_engine.analysis.finding import Finding, Search, finish
from gravad_engine.analysis.verdict import Significance
from gravad_engine.search import stream
from gravad_engine.search.bank import load_bank
from gravad_engine.signal.conditioning import MAX_SPAN
from gravad_engine.signal.matched_filter import MatchedFilter

_SAME_SIGNAL = 0.1  # s between two fits' mergers


class Assessment(NamedTuple):
    verdict: str | None = None  # None: cannot tell
    significance: Significance | None = None
    intervals: dict[str, tuple[float, float]] | None = None
    templates: int = 0


def assess(finding: Finding, spins: bool, has_noise: bool) -> Assessment:
    """For a search with a survey."""
    best = finding.best
    significance = _significance(finding, spins) if has_noise else None
    name = verdict.judge(best, significance)
    templates = len(load_bank(spins).positions) if has_noise and not finding.slides else 0
    if name not in ("signal", "marginal"):  # there is no source to measure
        return Assessment(name, significance, None, templates)
    assert best.last.hills is not None
    sampled = posterior.sample(MatchedFilter(best.data, best.centre), best.last.hills, spins)
    return Assessment(name, significance, sampled.intervals(), templates + sampled.templates)


def confirm(
    finding: Finding, thorough: Callable[[], Search], spins: bool, has_noise: bool
) -> Assessment:
    """For a search with no survey, which may have missed a signal or fitted one badly.

    If it has a signal's look, the `thorough` search must find the same one and call it so.
    """
    if not finding.best.looks_like_a_signal:
        return Assessment()
    second = finish(thorough())
    assessed = assess(second, spins, has_noise)
    templates = second.other_templates + second.best.last.templates + assessed.templates
    is_same = abs(second.best.fit.gps - finding.best.fit.gps) < _SAME_SIGNAL
    is_confirmed = is_same and assessed.verdict == "signal"
    return (assessed if is_confirmed else Assessment())._replace(templates=templates)


def _significance(finding: Finding, spins: bool) -> Significance:
    data, centre = finding.best.data, finding.best.centre
    # Two detectors make thousands of pairs from one segment. One alone needs every window.
    most = stream.WINDOWS if len(data.detectors) > 1 else round(MAX_SPAN / stream.WIDTH)
    windows = background.windows_around(data, centre, 1 if finding.slides else most)
    near = background.slide(data, spins, *windows)
    statistic = float(near.statistic[0, np.abs(near.centres - centre).argmin()])
    # The loudest of many windows may be the noise's own loudest, and then it is background.
    is_on_source = finding.best.looks_like_a_signal or not finding.slides
    left_out = [*finding.signals, *[(centre - stream.WIDTH, centre + stream.WIDTH)] * is_on_source]
    noise = np.concatenate([slides.background(left_out) for slides in finding.slides or [near]])
    searched = sum(len(slides.centres) for slides in finding.slides) or 1
    return Significance.of(statistic, noise, searched)
