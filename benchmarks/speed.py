"""Warm searches of the paper's nine events against PyCBC Live's optimiser, one core each."""

import os

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before any library counts the cores
os.environ["JAX_PLATFORMS"] = "cpu"

import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks import brute_force, options, population, pycbc_live
from gravad_engine.jobs.runner import run
from gravad_engine.jobs.settings import Settings
from gravad_engine.signal.matched_filter import MatchedFilter
from gravad_engine.signal.waveform import parameters_of
from gravad_engine.studies.experiments import PAPER_EVENTS

REPEATS = 5  # of GravAD's search, of which the median counts


@click.command(help=__doc__)
@options.folder
def main(folder: Path) -> None:
    pycbc_live.require_fftw()
    print(f"{'':10}{'seconds':>18}{'templates':>18}{'SNR':>18}\n{'':10}" + "   GravAD    PyCBC" * 3)
    rows = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRAVAD_HOME"] = home
        for case in population.real_events(folder):
            if case.name in PAPER_EVENTS:
                rows.append(_race(case))
                _print(case.name, rows[-1])
    mean = np.mean(rows, axis=0)
    _print("mean", list(mean))
    print(f"GravAD is {mean[1] / mean[0]:.0f} times as fast")


def _race(case: population.Case) -> list[float]:
    settings = Settings(strain=tuple(case.strains), psd=case.noise_curves, cache=False)
    ours = [run(case.name, settings) for _ in range(1 + REPEATS)][1:]
    scorer = MatchedFilter(case.conditioned(), case.gps)
    peaks = np.asarray(scorer.measure(parameters_of(case.known)[None]).times)[0]
    theirs, seconds, templates = pycbc_live.optimise(scorer.data, case.gps + peaks, case.known)
    snr = brute_force.score(scorer, np.array([parameters_of(ours[0].binary), theirs]))
    our_seconds = float(np.median([result.search_seconds for result in ours]))
    return [our_seconds, seconds, ours[0].templates, templates, *snr]


def _print(name: str, row: list[float]) -> None:
    print("{:10}{:9.3f}{:9.3f}{:9.0f}{:9.0f}{:9.3f}{:9.3f}".format(name, *row), flush=True)


if __name__ == "__main__":
    main()
