"""How to search. The command line, the app and the Python API all fill in this one record."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gravad_engine.data.detectors import MAX_DETECTORS, POSITIONS
from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Strain
from gravad_engine.errors import GravadError
from gravad_engine.search.method import EFFORTS, METHODS, PAPER_MASSES, Method, Newton, Paper

NOISES = ("gaussian", "none")
_PAPER = Paper("")
_CHOICES = {"method": METHODS, "effort": EFFORTS, "noise": NOISES}
_LIMITS = {
    "distance": (1, 100_000),
    "gps": (0, 1e10),
    "strain_start": (0, 1e10),
    "sample_rate": (MIN_SAMPLE_RATE, MAX_SAMPLE_RATE),
    "seed": (0, math.inf),
    "cutoff": (0, math.inf),
    "learning_rate": (0, 1e6),
    "temperature": (0, 1e3),
    "annealing_rate": (0, 1),
    "max_steps": (1, 100_000),
}


class StrainFile(NamedTuple):
    path: Path
    detector: str | None = None  # for a file that does not say


@dataclass(frozen=True)
class Settings:
    method: str = "newton"
    effort: str = "standard"
    spins: bool | None = None  # None: on for `newton` on real data
    detectors: tuple[str, ...] = ()  # empty: all that have data, or H1 for simulated signals
    strain: tuple[StrainFile | Strain, ...] = ()
    channel: tuple[str, ...] = ()
    strain_start: float | None = None  # GPS, for files that do not say
    sample_rate: float | None = None  # Hz, likewise
    strain_dir: Path | None = None
    offline: bool = False
    gps: float | None = None
    psd: Mapping[str, Path | NoiseCurve] = field(default_factory=dict)
    asd: Mapping[str, Path | NoiseCurve] = field(default_factory=dict)
    psd_dir: Path | None = None
    noise: str = "gaussian"
    distance: float = 440.0  # Mpc, the paper's
    seed: int = _PAPER.seed
    cutoff: int | None = _PAPER.cutoff
    learning_rate: float = _PAPER.learning_rate
    temperature: float = _PAPER.temperature
    annealing_rate: float = _PAPER.annealing_rate
    start: tuple[float, float] = _PAPER.start
    max_steps: int = _PAPER.max_steps
    cache: bool = True

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise GravadError(f"{name} {value!r} is not one of {', '.join(choices)}")
        for name, (low, high) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                allowed = f"{low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
                raise GravadError(f"{name.replace('_', ' ')} must be {allowed}, not {value}")
        lightest, heaviest = PAPER_MASSES
        if len(self.start) != 2 or not all(lightest <= mass <= heaviest for mass in self.start):
            raise GravadError(f"start must be two masses from {lightest:g} to {heaviest:g}")
        for detector in (*self.detectors, *self.psd, *self.asd):
            if detector not in POSITIONS:
                raise GravadError(f"detector {detector!r} is not one of {', '.join(POSITIONS)}")
        if len(set(self.detectors)) > MAX_DETECTORS:
            raise GravadError(f"at most {MAX_DETECTORS} detectors can be searched together")
        if both := self.psd.keys() & self.asd.keys():
            raise GravadError(f"{min(both)} has both a PSD and an ASD; give one of them")

    def method_for(self, simulated: bool) -> Method:
        """The chosen method, with only the settings that it reads."""
        if self.method == "newton":
            return Newton(not simulated if self.spins is None else self.spins, self.effort)
        return Paper(
            self.method,
            bool(self.spins),
            self.cutoff,
            float(self.learning_rate),
            float(self.temperature),
            float(self.annealing_rate),
            (float(self.start[0]), float(self.start[1])),
            self.max_steps,
            self.seed,
        )
