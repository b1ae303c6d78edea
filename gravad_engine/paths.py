"""Every folder that GravAD uses, and the one way it writes a file."""

import contextlib
import os
import uuid
from collections.abc import Iterator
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


def queue() -> Path:
    return home() / "queue"


def settings() -> Path:
    """What the app remembers."""
    return home() / "settings.json"


def kernels() -> Path:
    return cache() / "kernels"


def scans() -> Path:
    """What each block of a scan found."""
    return cache() / "scans"


def downloads() -> Path:
    return cache() / "downloads"


def catalogue() -> Path:
    """The catalogue as last refreshed."""
    return cache() / "events.csv"


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A name that no reader looks at, for a file that is gone afterwards."""
    draft = folder / f".{uuid.uuid4().hex}.part"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside `path` and rename, so that no reader sees half a file, even on NFS."""
    with draft_in(path.parent) as draft:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def size(folder: Path) -> int:
    """Bytes in its finished files."""
    return sum(path.stat().st_size for path in folder.rglob("[!.]*") if path.is_file())
