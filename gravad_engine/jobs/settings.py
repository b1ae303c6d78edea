"""How to search. The command line, the app and the Python API all fill in this one record."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gravad_engine.data.detectors import MAX_DETECTORS, POSITIONS
from gravad_engine.data.noise_curve import NoiseCurve
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError

METHODS = ("newton",)
NOISES = ("gaussian", "none")
DISTANCES = (1.0, 1e5)  # Mpc


@dataclass(frozen=True)
class Settings:
    method: str = "newton"
    spins: bool | None = None  # None: on for real data, off for simulated signals
    detectors: tuple[str, ...] = ()  # empty: all that have data, or H1 for simulated signals
    strain: tuple[Path | Strain, ...] = ()
    strain_dir: Path | None = None
    gps: float | None = None
    psd: Mapping[str, Path | NoiseCurve] = field(default_factory=dict)
    asd: Mapping[str, Path | NoiseCurve] = field(default_factory=dict)
    psd_dir: Path | None = None
    noise: str = "gaussian"
    distance: float = 440.0  # Mpc, the paper's
    seed: int = 1
    cache: bool = True

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("noise", NOISES)):
            if (value := getattr(self, name)) not in choices:
                raise GravadError(f"{name} {value!r} is not one of {', '.join(choices)}")
        for detector in (*self.detectors, *self.psd, *self.asd):
            if detector not in POSITIONS:
                raise GravadError(f"detector {detector!r} is not one of {', '.join(POSITIONS)}")
        if len(set(self.detectors)) > MAX_DETECTORS:
            raise GravadError(f"at most {MAX_DETECTORS} detectors can be searched together")
        if both := self.psd.keys() & self.asd.keys():
            raise GravadError(f"{min(both)} has both a PSD and an ASD; give one of them")
        if self.gps is not None and not math.isfinite(self.gps):
            raise GravadError(f"gps must be a time in seconds, not {self.gps}")
        if not DISTANCES[0] <= self.distance <= DISTANCES[1]:
            raise GravadError("distance must be from {:g} to {:g} Mpc".format(*DISTANCES))
        if self.seed < 0:
            raise GravadError("seed must be 0 or more")
