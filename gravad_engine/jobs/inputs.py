"""Gathering what one search reads. Nothing here imports JAX, so a stored result is found fast."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gravad_engine.binary import Binary
from gravad_engine.data import simulation, strain_dir
from gravad_engine.data.detectors import MAX_DETECTORS, POSITIONS
from gravad_engine.data.noise_curve import NoiseCurve, read_noise_curve
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.target import Target
from gravad_engine.signal.conditioning import EDGE, MAX_SPAN, WINDOW

MAX_WHOLE = 8192.0  # s searched with no GPS time; twice GWOSC's longest files
_MARGIN = EDGE + WINDOW  # s of data needed on each side of a GPS time


@dataclass(frozen=True)
class Recorded:
    """Real strain, in memory."""

    strains: list[Strain]
    noise_curves: dict[str, NoiseCurve]  # detectors left out get an estimate
    gps: float | None  # None: search all of it

    def load(self) -> list[Strain]:
        return self.strains

    def fingerprint(self) -> dict[str, Any]:
        strain = {
            s.detector: {
                "start": s.start,
                "duration": s.duration,
                "sample_rate": s.sample_rate,
                "sha256": _sha256(s.samples[:]),
            }
            for s in self.strains
        }
        return {"strain": strain, "noise_curves": _digests(self.noise_curves)}


@dataclass(frozen=True)
class Simulated:
    """A recipe for strain, which is followed only if its result is not stored."""

    binary: Binary
    distance: float
    seed: int | None  # None: no noise
    true_curves: dict[str, NoiseCurve]
    noise_curves: dict[str, NoiseCurve]
    gps: float

    def load(self) -> list[Strain]:
        return simulation.simulate(self.binary, self.distance, self.true_curves, self.seed)

    def fingerprint(self) -> dict[str, Any]:
        recipe = {
            "masses": self.binary[:2],
            "distance": self.distance,
            "seed": self.seed,
            "noise_curves": _digests(self.true_curves),
        }
        return {"simulation": recipe, "noise_curves": _digests(self.noise_curves)}


def gather(target: Target, settings: Settings) -> Recorded | Simulated:
    gps = target.gps if settings.gps is None else settings.gps
    if target.kind == "sim" and target.truth and gps is not None:
        return _simulated(target, target.truth, gps, settings)
    if settings.strain:
        available = _given(settings.strain)
    elif settings.strain_dir and gps is not None:
        available = _from_folder(settings.strain_dir, gps, settings.detectors)
    else:
        raise GravadError(
            f"no strain for {target.name}: download its HDF5 files from gwosc.org,"
            " and give their folder with --strain-dir or GRAVAD_STRAIN_DIR"
        )
    if missing := [name for name in settings.detectors if name not in available]:
        raise GravadError(
            f"no {', '.join(missing)} strain for {target.name}; add its file, or change --detectors"
        )
    chosen = [available[name] for name in _in_order(settings.detectors or available)]
    for strain in chosen:
        strain.check_shape()
    strains = _shared_span(chosen) if gps is None else [_around(s, gps) for s in chosen]
    curves = _noise_curves(target, settings, [strain.detector for strain in strains])
    for strain in strains:
        strain.check_finite()
        if strain.detector not in curves:  # with a curve, this may be a noiseless test signal
            strain.check_noisy()
    return Recorded(strains, curves, gps)


def _simulated(target: Target, binary: Binary, gps: float, settings: Settings) -> Simulated:
    if settings.strain:
        raise GravadError(f"{target.name} makes its own strain; leave out --strain")
    _check_covers("the simulation", simulation.START, simulation.START + simulation.DURATION, gps)
    detectors = _in_order(settings.detectors or ["H1"])
    given = _noise_curves(target, settings, detectors)
    true_curves = {name: given.get(name) or simulation.default_noise_curve() for name in detectors}
    seed, curves = (None, true_curves) if settings.noise == "none" else (settings.seed, given)
    return Simulated(binary, float(settings.distance), seed, true_curves, curves, gps)


def _in_order(detectors: Iterable[str]) -> list[str]:
    return [name for name in POSITIONS if name in detectors][:MAX_DETECTORS]


def _open(path: Path) -> list[Strain]:
    from gravad_engine.data.hdf5 import open_strain  # simulated signals do without h5py

    return open_strain(path)


def _given(sources: Iterable[Path | Strain]) -> dict[str, Strain]:
    found: dict[str, Strain] = {}
    for source in dict.fromkeys(sources):
        for strain in _open(source) if isinstance(source, Path) else [source]:
            if (first := found.setdefault(strain.detector, strain)) is not strain:
                raise GravadError(
                    f"{first.origin} and {strain.origin} both hold {strain.detector};"
                    " give one series for each detector"
                )
    return found


def _from_folder(folder: Path, gps: float, wanted: tuple[str, ...]) -> dict[str, Strain]:
    def merit(strain: Strain) -> tuple[bool, float, bool, float]:
        """Room around the time; then length; then the full band, with the fewest samples."""
        covers = strain.start + _MARGIN <= gps <= strain.end - _MARGIN
        rate = strain.sample_rate
        return covers, min(strain.duration, MAX_SPAN), rate >= 4096, -abs(rate - 4096)

    files = [file for file in strain_dir.scan(folder) if file.holds(gps)]
    if not files:
        raise GravadError(
            f"no HDF5 file in {folder} holds GPS {gps}; download the strain from gwosc.org,"
            " and keep its name, H-H1_TAG-GPS-SECONDS.hdf5"
        )
    strains = [
        s for file in files if not wanted or file.detector in wanted for s in _open(file.path)
    ]
    return {strain.detector: strain for strain in sorted(strains, key=merit)}


def _check_covers(what: str, start: float, end: float, gps: float) -> None:
    if not start + _MARGIN <= gps <= end - _MARGIN:
        raise GravadError(
            f"{what} runs from GPS {start:.2f} to {end:.2f}, but the search needs"
            f" {_MARGIN:g} s on each side of {gps}; check the time and the data"
        )


def _around(strain: Strain, gps: float) -> Strain:
    _check_covers(strain.origin, strain.start, strain.end, gps)
    start = max(strain.start, min(gps - MAX_SPAN / 2, strain.end - MAX_SPAN))
    return strain.read(start, start + MAX_SPAN)


def _shared_span(strains: list[Strain]) -> list[Strain]:
    start, end = max(s.start for s in strains), min(s.end for s in strains)
    if end <= start:
        raise GravadError("the strain files share no time; give files of the same stretch")
    if end - start > MAX_WHOLE:
        raise GravadError(
            f"{end - start:.0f} s is more than the {MAX_WHOLE:.0f} s that is searched whole;"
            " give --gps, or shorter files"
        )
    shared = [strain.read(start, end) for strain in strains]
    for strain in shared:
        strain.check_shape()
    return shared


def _noise_curves(target: Target, settings: Settings, used: list[str]) -> dict[str, NoiseCurve]:
    if settings.psd_dir and not settings.psd_dir.is_dir():
        raise GravadError(f"the folder {settings.psd_dir} does not exist; check --psd-dir")
    curves = {}
    for name in used:
        source = settings.psd.get(name) or settings.asd.get(name)
        if source is None and settings.psd_dir and target.kind == "event":
            stem = f"{target.name}_PSD_{name}"
            files = (settings.psd_dir / f"{stem}{suffix}" for suffix in (".txt", ".txt.gz"))
            source = next((file for file in files if file.exists()), None)
        if isinstance(source, Path):
            source = read_noise_curve(source, asd=name in settings.asd)
        if source is not None:
            curves[name] = source
    return curves


def _digests(curves: Mapping[str, NoiseCurve]) -> dict[str, str]:
    return {name: _sha256(np.stack([c.frequencies, c.psd])) for name, c in curves.items()}


def _sha256(array: NDArray[np.float64]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
