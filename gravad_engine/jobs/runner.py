"""The one path from a target to a stored result, for the app, the command line and Python."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from gravad_engine.binary import Binary, chirp_time
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError
from gravad_engine.jobs import provenance, store
from gravad_engine.jobs.inputs import gather
from gravad_engine.jobs.result import Result, TracePoint
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.target import Target, resolve
from gravad_engine.search.method import PAPER_MASSES, Method, has_survey
from gravad_engine.search.steps import Fit, Step
from gravad_engine.signal.conditioning import LOW_FREQUENCY, TAPER

MAX_TRACE = 1000  # points; the trace of a longer search is thinned


class Progress(NamedTuple):
    phase: str  # "downloading", "reading", "compiling", "searching" or "assessing"
    trace: tuple[TracePoint, ...] = ()
    done: float | None = None  # the share of a download, or of a whole file's survey
    detail: str = ""  # of a download
    fit: Result | None = None  # while assessing: the best fit, before its verdict and intervals

    def describe(self) -> str:
        if self.detail:
            return self.detail if self.done is None else f"{self.detail} {self.done:.0%}"
        if self.fit:
            return f"SNR {self.fit.network_snr:.2f}, assessing"
        if not self.trace:
            return "compiling or loading kernels" if self.phase == "compiling" else self.phase
        point = self.trace[-1]
        stage = point.stage if self.done is None else f"{point.stage} {self.done:.0%}"
        return f"{stage}, SNR {point.network_snr:.2f} after {point.templates:,} templates"


def run(
    name: str | None,
    settings: Settings,
    report: Callable[[Progress], None] = lambda _: None,
    keep: bool = True,
    began: float | None = None,
) -> Result:
    """Search the named target, or the settings' strain if there is no name.

    `report` is called before each phase and after each step; to cancel, raise from it. The result
    is stored unless `keep` is false. `began` is the `perf_counter` time of any earlier work on it.
    """
    began = began or time.perf_counter()
    report(Progress("reading"))
    target = _own_data(settings) if name is None else resolve(name)
    inputs = gather(
        target, settings, lambda text, done: report(Progress("downloading", (), done, text))
    )
    method = settings.method_for(simulated=target.kind == "sim")
    identity = provenance.identity(target, method, inputs)
    if settings.cache and (stored := store.find(provenance.key(identity))):
        return replace(stored, total_seconds=time.perf_counter() - began)

    report(Progress("compiling"))
    from gravad_engine.search import dispatch  # only now is JAX needed
    from gravad_engine.signal.kernel import device_name

    strains = inputs.load()
    steps = dispatch.prepare(method, strains, inputs.noise_curves, inputs.gps)
    prepared = time.perf_counter()
    last, trace = _follow(steps, report)
    searched = time.perf_counter()
    truth = target.truth.heavier_first() if target.truth else None
    result = Result(
        id=provenance.key(identity),
        target=target.name,
        method=settings.method,
        device=device_name(),
        gps=last.fit.gps,
        snr={strain.detector: snr for strain, snr in zip(strains, last.fit.snr, strict=True)},
        **last.fit.binary._asdict(),
        true_mass1=truth.mass1 if truth else None,
        true_mass2=truth.mass2 if truth else None,
        templates=last.templates,
        stop_reason=str(last.stop_reason),
        search_seconds=searched - prepared,
        total_seconds=searched - began,
        finished=datetime.now(UTC).isoformat(timespec="milliseconds"),
        options=provenance.options(target, settings, method, inputs),
        notes=(*inputs.notes, *_notes(last.fit, strains, method, truth)),
        trace=trace,
        provenance=identity | provenance.origins(target, settings, strains, inputs),
    )
    report(Progress("assessing", trace, fit=result))
    if keep:
        store.save(result)
    return result


def _follow(
    steps: Iterator[Step], report: Callable[[Progress], None]
) -> tuple[Step, tuple[TracePoint, ...]]:
    trace: tuple[TracePoint, ...] = ()
    for step in steps:
        point = TracePoint(step.stage, step.templates, step.fit.network_snr, *step.fit.binary[:2])
        trace = (*(trace[::2] if len(trace) >= MAX_TRACE else trace), point)
        report(Progress("searching", trace, step.done))
    if not step.fit.network_snr > 0:
        raise GravadError("the strain is empty in the band searched; check it and its noise curve")
    return step, trace


def _own_data(settings: Settings) -> Target:
    if not settings.strain and (settings.strain_dir is None or settings.gps is None):
        raise GravadError("nothing to search; give a target, such as sim:50_40, or --strain FILE")
    names = sorted({s.origin if isinstance(s, Strain) else s.path.name for s in settings.strain})
    return Target(" ".join(names) or f"GPS {settings.gps}", "files")


def _notes(fit: Fit, strains: list[Strain], method: Method, truth: Binary | None) -> Iterator[str]:
    lasts = chirp_time(fit.binary.chirp_mass, LOW_FREQUENCY)
    before = {strain.detector: fit.gps - strain.start - TAPER / 2 for strain in strains}
    if short := [detector for detector, seconds in before.items() if seconds < lasts]:
        yield (
            f"the fit lasts {lasts:.1f} s from {LOW_FREQUENCY:g} Hz, but {' and '.join(short)} data"
            f" start {min(before.values()):.1f} s before the merger, so some SNR is missing"
        )
    low, high = PAPER_MASSES
    if not has_survey(method) and truth and not low <= truth.mass2 <= truth.mass1 <= high:
        yield f"this method looks at masses of {low:g} to {high:g}, and the source is outside them"
