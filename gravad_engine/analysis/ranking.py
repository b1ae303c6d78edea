"""How often noise alone would give each of a scan's candidates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gravad_engine.analysis import verdict
from gravad_engine.analysis.evidence import Evidence
from gravad_engine.analysis.verdict import Significance
from gravad_engine.search.windows import WIDTH

YEAR = 365.25 * 86400  # s
ONE_EVENT = 1.0  # s within which only the best candidate is kept


class Background(NamedTuple):
    """The candidates in one stretch's time slides."""

    detectors: str
    windows: int  # searched
    slid_windows: int
    snr: list[float]  # reweighted
    beside: list[float]  # GPS of the signal-like candidate that shares a window with it, or 0


class Entry(NamedTuple):
    """What ranking needs of a candidate."""

    gps: float
    detectors: str
    evidence: Evidence


class Ranked(NamedTuple):
    number: int  # in the order given
    verdict: str
    significance: Significance
    rate: float  # per year


def times(backgrounds: Sequence[Background]) -> tuple[float, float]:
    """Seconds searched, and seconds of background."""
    return WIDTH * sum(b.windows for b in backgrounds), WIDTH * sum(
        b.slid_windows for b in backgrounds
    )


def rank(candidates: Sequence[Entry], backgrounds: Sequence[Background]) -> list[Ranked]:
    """The best first.

    A slid candidate stands for 1 / slides real ones. Those that share a window with the candidate
    being ranked, if it looks like a signal, or with a better one that is a signal, do not count.
    """
    snr = np.concatenate([background.snr for background in backgrounds])
    beside = np.concatenate([background.beside for background in backgrounds])
    weights = np.concatenate(
        [np.full(len(b.snr), b.windows / max(b.slid_windows, 1)) for b in backgrounds]
    )
    order = np.argsort(-snr[beside == 0])
    plain, louder = -snr[beside == 0][order], np.cumsum(np.append(0, weights[beside == 0][order]))
    snr, weights, beside = (x[beside != 0] for x in (snr, weights, beside))
    # The candidate counts as one more slid one, of its own detectors.
    tallies = {b.detectors: np.zeros(2) for b in backgrounds}
    for background in backgrounds:
        tallies[background.detectors] += background.windows, background.slid_windows
    seconds, ranked = times(backgrounds)[0], []
    for number in _distinct(candidates):
        gps, detectors, evidence = candidates[number]
        own = np.abs(beside - gps) < ONE_EVENT * evidence.looks_like_a_signal
        count = louder[np.searchsorted(plain, -evidence.reweighted_snr, side="right")]
        count += weights[(snr >= evidence.reweighted_snr) & ~own].sum()
        windows, slid = tallies.get(detectors, (1, 1))
        expected = float(count + windows / max(slid, 1))
        significance = Significance(
            -math.expm1(-expected), bool(count == 0), round(seconds / WIDTH)
        )
        name = verdict.judge(evidence, significance)
        if name == "signal":
            weights[own] = 0
        ranked.append(Ranked(number, name, significance, expected / seconds * YEAR))
    return ranked


def _distinct(candidates: Sequence[Entry]) -> list[int]:
    """The best first, without the echoes that a signal leaves in the windows beside it."""
    by_time = np.argsort([candidate.gps for candidate in candidates])
    mergers = np.array([candidates[number].gps for number in by_time])
    kept, echo = [], np.zeros(len(candidates), dtype=bool)
    for number in sorted(
        range(len(echo)), key=lambda n: candidates[n].evidence.merit, reverse=True
    ):
        if not echo[number]:
            kept.append(number)
            gps = candidates[number].gps
            echo[by_time[slice(*mergers.searchsorted([gps - ONE_EVENT, gps + ONE_EVENT]))]] = True
    return kept
