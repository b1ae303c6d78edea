"""Digests of our own source, so that nothing computed by other code is ever reused."""

import functools
import hashlib
from pathlib import Path

_ROOT = Path(__file__).parent


@functools.cache
def digest(*patterns: str) -> str:
    """Of the engine's files that match these glob patterns."""
    files = sorted({path for pattern in patterns for path in _ROOT.glob(pattern)})
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def engine_revision() -> str:
    """Changes whenever anything that decides a result does."""
    return digest(
        "binary.py",
        "signal/*.py",
        "search/*.py",
        "analysis/*.py",
        "data/detectors.py",
        "data/simulation.py",
        "data/tables/survey_*.txt",
    )
