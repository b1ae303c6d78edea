"""One search of gathered inputs, written up as a `Result`: first the fit, then its assessment."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from gravad_engine.analysis import assessment, dispatch
from gravad_engine.analysis.finding import Search, finish
from gravad_engine.errors import GravadError
from gravad_engine.jobs import provenance, remarks
from gravad_engine.jobs.inputs import Recorded, Simulated
from gravad_engine.jobs.result import Result, TracePoint
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.target import Target
from gravad_engine.search.method import Method, Newton, has_survey
from gravad_engine.search.steps import Step
from gravad_engine.signal.kernel import device_name

MAX_TRACE = 1000  # points; the trace of a longer search is thinned

Trace = tuple[TracePoint, ...]


class Attempt:
    def __init__(
        self,
        target: Target,
        settings: Settings,
        method: Method,
        inputs: Recorded | Simulated,
        identity: dict[str, Any],
    ) -> None:
        self._target, self._settings, self._method = target, settings, method
        self._inputs, self._identity = inputs, identity
        self._strains = inputs.load()

    def fit(self, watch: Callable[[Trace, float | None], None]) -> Result:
        """`watch` gets the trace so far, and the share surveyed of a whole file."""
        target, settings, method, inputs = self._target, self._settings, self._method, self._inputs
        trace: Trace = ()

        def follow(step: Step) -> None:
            nonlocal trace, ended
            ended = time.perf_counter()
            point = TracePoint(
                step.stage, step.templates, step.fit.network_snr, *step.fit.binary[:2]
            )
            trace = (*(trace[::2] if len(trace) >= MAX_TRACE else trace), point)
            watch(trace, step.done)

        search = self._prepare(method)
        began = ended = time.perf_counter()
        self._finding = finish(search, follow)
        seconds, best = ended - began, self._finding.best
        if not best.fit.network_snr > 0:
            raise GravadError(
                "the strain is empty in the band searched; check it and its noise curve"
            )
        truth = target.truth.heavier_first() if target.truth else None
        return Result(
            id=provenance.key(self._identity),
            target=target.name,
            method=settings.method,
            device=device_name(),
            gps=best.fit.gps,
            snr=dict(zip(best.data.detectors, best.fit.snr, strict=True)),
            **best.fit.binary._asdict(),
            true_mass1=truth.mass1 if truth else None,
            true_mass2=truth.mass2 if truth else None,
            templates=best.last.templates,
            stop_reason=str(best.last.stop_reason),
            search_seconds=seconds,
            total_seconds=seconds,
            finished=datetime.now(UTC).isoformat(timespec="milliseconds"),
            options=provenance.options(target, settings, method, inputs),
            notes=(*inputs.notes, *remarks.notes(best, self._strains, method, truth)),
            trace=trace,
            provenance=self._identity | provenance.origins(target, settings, self._strains, inputs),
            at_bound=remarks.at_bound(best.fit.binary, method),
            gates=tuple(sorted(best.data.gates)),
            other_templates=self._finding.other_templates,
        )

    def assessed(self, fit: Result) -> Result:
        best, spins, has_noise = self._finding.best, self._method.spins, self._inputs.has_noise
        if has_survey(self._method):
            found = assessment.assess(self._finding, spins, has_noise)
        else:
            found = assessment.confirm(
                self._finding, lambda: self._prepare(Newton(spins)), spins, has_noise
            )
        return replace(
            fit,
            verdict=found.verdict,
            reweighted_snr=best.evidence.reweighted_snr,
            reduced_chi_squared=dict(
                zip(fit.detectors, best.evidence.reduced_chi_squared, strict=True)
            ),
            false_alarm_probability=found.significance.probability if found.significance else None,
            false_alarm_is_limit=bool(found.significance and found.significance.is_limit),
            intervals=found.intervals,
            other_templates=fit.other_templates + found.templates,
        )

    def _prepare(self, method: Method) -> Search:
        return dispatch.prepare(method, self._strains, self._inputs.noise_curves, self._inputs.gps)
