"""Every folder that GravAD uses, and the one way it writes a file."""

import os
import uuid
from pathlib import Path

import platformdirs

TABLES = Path(__file__).parent / "data" / "tables"


def home() -> Path:
    """The folder for what users want to keep."""
    return Path(os.environ.get("GRAVAD_HOME") or platformdirs.user_data_dir("gravad")).expanduser()


def cache() -> Path:
    """The folder for what can be made again."""
    folder = os.environ.get("GRAVAD_CACHE") or platformdirs.user_cache_dir("gravad")
    return Path(folder).expanduser()


def results() -> Path:
    return home() / "results"


def kernels() -> Path:
    return cache() / "kernels"


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside `path` and rename, so that no reader sees half a file, even on NFS."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
