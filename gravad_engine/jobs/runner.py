"""The one path from a target to a stored result, for the app, the command line and Python."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from gravad_engine.binary import chirp_time
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError
from gravad_engine.jobs import store
from gravad_engine.jobs.inputs import Recorded, Simulated, gather
from gravad_engine.jobs.result import Result, TracePoint
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.target import Target, resolve
from gravad_engine.revision import engine_revision
from gravad_engine.search.steps import Fit
from gravad_engine.signal.conditioning import LOW_FREQUENCY, TAPER, WINDOW, condition

MAX_TRACE = 1000  # points; the trace of a longer search is thinned


class Progress(NamedTuple):
    phase: str  # "reading", "compiling" or "searching"
    trace: tuple[TracePoint, ...] = ()
    done: float | None = None  # the share of a whole file that has been surveyed

    def describe(self) -> str:
        if not self.trace:
            return "compiling or loading kernels" if self.phase == "compiling" else self.phase
        point = self.trace[-1]
        stage = point.stage if self.done is None else f"{point.stage} {self.done:.0%}"
        return f"{stage}, SNR {point.network_snr:.2f} after {point.templates:,} templates"


def run(
    name: str | None, settings: Settings, report: Callable[[Progress], None] = lambda _: None
) -> Result:
    """Search the named target, or the settings' strain if there is no name, and store the result.

    `report` is called before each phase and after each step. To cancel, raise from it.
    """
    began = time.perf_counter()
    report(Progress("reading"))
    target = _own_data(settings) if name is None else resolve(name)
    inputs = gather(target, settings)
    spins = target.kind != "sim" if settings.spins is None else settings.spins
    identity = {
        "engine_revision": engine_revision(),
        "ripplegw": version("ripplegw"),
        "target": target.name,
        "method": settings.method,
        "spins": spins,
        "gps": inputs.gps,
        **inputs.fingerprint(),
    }
    result_id = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]
    if settings.cache and (stored := store.find(result_id)):
        return replace(stored, total_seconds=time.perf_counter() - began)

    report(Progress("compiling"))
    found = _search(inputs, spins, report)
    truth = target.truth.heavier_first() if target.truth else None
    result = Result(
        id=result_id,
        target=target.name,
        method=settings.method,
        device=found.device,
        gps=found.fit.gps,
        snr={s.detector: snr for s, snr in zip(found.strains, found.fit.snr, strict=True)},
        **found.fit.binary._asdict(),
        true_mass1=truth.mass1 if truth else None,
        true_mass2=truth.mass2 if truth else None,
        templates=found.trace[-1].templates,
        stop_reason=found.stop_reason,
        search_seconds=found.seconds,
        total_seconds=time.perf_counter() - began,
        finished=datetime.now(UTC).isoformat(timespec="milliseconds"),
        options=_options(target, settings, inputs),
        notes=_notes(found.fit, found.strains),
        trace=found.trace,
        provenance=json.loads(json.dumps(identity | _origins(found.strains, inputs))),
    )
    store.save(result)
    return result


class _Found(NamedTuple):
    strains: list[Strain]
    fit: Fit
    trace: tuple[TracePoint, ...]
    stop_reason: str
    seconds: float
    device: str


def _search(
    inputs: Recorded | Simulated, spins: bool, report: Callable[[Progress], None]
) -> _Found:
    from gravad_engine.search import newton, sweep  # only now is JAX needed
    from gravad_engine.signal.kernel import device_name

    strains = inputs.load()
    newton.warm_up(tuple(strain.detector for strain in strains), spins)
    if inputs.gps is None:
        steps = sweep.search(strains, inputs.noise_curves, spins)
    else:
        data = condition(strains, inputs.noise_curves, inputs.gps - WINDOW)
        steps = newton.search(data, inputs.gps, spins)
    began = time.perf_counter()
    trace: tuple[TracePoint, ...] = ()
    for step in steps:
        point = TracePoint(step.stage, step.templates, step.fit.network_snr, *step.fit.binary[:2])
        trace = (*(trace[::2] if len(trace) >= MAX_TRACE else trace), point)
        report(Progress("searching", trace, step.done))
    seconds = time.perf_counter() - began
    if not step.fit.network_snr > 0:
        raise GravadError(
            "the strain is empty in the band searched; check the data and noise curve"
        )
    return _Found(strains, step.fit, trace, str(step.stop_reason), seconds, device_name())


def _own_data(settings: Settings) -> Target:
    if not settings.strain and (settings.strain_dir is None or settings.gps is None):
        raise GravadError("nothing to search; give a target, such as sim:50_40, or --strain FILE")
    names = sorted({s.name if isinstance(s, Path) else s.origin for s in settings.strain})
    return Target(" ".join(names) or f"GPS {settings.gps}", "files")


def _options(target: Target, settings: Settings, inputs: Recorded | Simulated) -> str:
    """What tells this result from others for the same target and detectors."""
    names = ["spins", "gps", *(["noise", "distance", "seed"] if target.kind == "sim" else [])]
    changed = {n: v for n in names if (v := getattr(settings, n)) != getattr(Settings, n)}
    if inputs.noise_curves and (target.kind != "sim" or settings.psd or settings.asd):
        changed["psd"] = "given"
    return " ".join(f"{name}={value}".lower() for name, value in changed.items())


def _notes(fit: Fit, strains: list[Strain]) -> tuple[str, ...]:
    lasts = chirp_time(fit.binary.chirp_mass, LOW_FREQUENCY)
    return tuple(
        f"the fit lasts {lasts:.1f} s from {LOW_FREQUENCY:g} Hz, but {strain.detector} has only"
        f" {before:.1f} s of usable data before the merger, so its SNR is low"
        for strain in strains
        if (before := fit.gps - strain.start - TAPER / 2) < lasts
    )


def _origins(strains: list[Strain], inputs: Recorded | Simulated) -> dict[str, Any]:
    curves = {name: curve.origin for name, curve in inputs.noise_curves.items()}
    return {
        "strain_origins": {strain.detector: strain.origin for strain in strains},
        "noise_origins": {s.detector: curves.get(s.detector, "estimated") for s in strains},
        "versions": {package: version(package) for package in ("gravad", "jax", "numpy")},
    }
