"""Time and peak memory of whole commands on one core, from empty caches on."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks import options
from gravad_engine.data.formats import hdf5, open_strain

REPEATS = 3  # of which the median counts
_GRAVAD = (sys.executable, "-c", "from gravad_engine.cli.main import main; main()")


@click.command(help=__doc__)
@options.folder
def main(folder: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    short = folder / "strain" / "GW150914"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GRAVAD_HOME=f"{scratch}/home", GRAVAD_CACHE=f"{scratch}/cache")
        os.environ.update(GRAVAD_OFFLINE="1", JAX_PLATFORMS="cpu")
        # In another process, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            list(pool.map(_lengthen, short.iterdir(), itertools.repeat(Path(scratch))))
        event = "search", "GW150914", "--no-cache", "--strain-dir"
        whole = [part for file in short.iterdir() for part in ("--strain", file)]
        _time("the very first search", *_GRAVAD, "search", "sim:50_40", repeats=1)
        _time("python -c 'import jax'", sys.executable, "-c", "import jax")
        for command in ("--help", "events", "search sim:50_40", "search sim:50_40 --no-cache"):
            _time(command, *_GRAVAD, *command.split())
        _time("search sim:grid --no-cache", *_GRAVAD, "search", "sim:grid", "--no-cache")
        _time("results, 81 stored", *_GRAVAD, "results")
        _time("an event, in two 32 s files", *_GRAVAD, *event, short)
        _time("an event, in two 4096 s files", *_GRAVAD, *event, scratch)
        _time("two 32 s files, whole", *_GRAVAD, "search", "--no-cache", *whole)


def _lengthen(path: Path, folder: Path) -> None:
    """A 4096 s file that repeats a 32 s one, fading each copy into the next."""
    strain = open_strain(path)[0].read()
    faded = strain.samples[:] * np.hanning(len(strain.samples))
    samples = np.tile(faded + np.roll(faded, len(faded) // 2), 128)
    long = replace(strain, start=strain.start - 2048, samples=samples)
    hdf5.write(long, folder / f"{path.name[:4]}_LONG-{long.start:.0f}-4096.hdf5")


def _time(name: str, *command: str | Path, repeats: int = REPEATS) -> None:
    seconds, megabytes = sorted(_once(command) for _ in range(repeats))[repeats // 2]
    print(f"{name:34}{seconds:7.2f} s{megabytes:7.0f} MB", flush=True)


def _once(command: tuple[str | Path, ...]) -> tuple[float, float]:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[3:]} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


if __name__ == "__main__":
    main()
