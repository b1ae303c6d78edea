"""Time and peak memory of whole commands on one core, from empty caches on."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks import options
from gravad_engine.data.formats import hdf5, open_strain

REPEATS = 3  # of which the median counts
_PARENT = """import resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(done.stderr if done.returncode else 0)"""
_MODULE = sys.executable, "-m"
GRAVAD = (sys.executable, "-c", "from gravad_engine.cli.main import main; main()")


@click.command(help=__doc__)
@options.folder
def main(folder: Path) -> None:
    short = folder / "strain" / "GW150914"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GRAVAD_HOME=f"{scratch}/home", GRAVAD_CACHE=f"{scratch}/cache")
        os.environ.update(GRAVAD_OFFLINE="1")
        for path in short.iterdir():
            _lengthen(path, Path(scratch))
        event = "search", "GW150914", "--no-cache", "--strain-dir"
        whole = [part for file in short.iterdir() for part in ("--strain", file)]
        first = timed("the very first search", *GRAVAD, "search", "sim:50_40", repeats=1)
        plain = timed("compiling ripple's gradient", *_MODULE, "benchmarks.plain_step", repeats=1)
        print(f"  {first / plain:.2f} times as long")
        simulated = timed(
            "search sim:50_40 --no-cache", *GRAVAD, "search", "sim:50_40", "--no-cache"
        )
        bare = timed("python -c 'import jax'", sys.executable, "-c", "import jax")
        print(f"  {simulated / bare:.2f} times as long")
        timed("the first real event", *GRAVAD, *event, short, repeats=1)
        ours = timed("an event, in two 32 s files", *GRAVAD, *event, short)
        theirs = timed("the same by a PyCBC script", *_MODULE, "benchmarks.pycbc_script", short)
        print(f"  {theirs / ours:.1f} times as fast")
        for command in ("--help", "events", "search sim:50_40", "queue add sim:grid", "queue list"):
            timed(command, *GRAVAD, *command.split())
        timed("search sim:grid --no-cache", *GRAVAD, "search", "sim:grid", "--no-cache", repeats=1)
        timed("results, 81 stored", *GRAVAD, "results")
        timed("an event, in two 4096 s files", *GRAVAD, *event, scratch)
        timed("two 32 s files, whole", *GRAVAD, "search", "--no-cache", *whole)


def _lengthen(path: Path, folder: Path) -> None:
    """A 4096 s file that repeats a 32 s one, fading each copy into the next."""
    strain = open_strain(path)[0].read()
    faded = strain.samples[:] * np.hanning(len(strain.samples))
    samples = np.tile(faded + np.roll(faded, len(faded) // 2), 128)
    long = replace(strain, start=strain.start - 2048, samples=samples)
    hdf5.write(long, folder / f"{path.name[:4]}_LONG-{long.start:.0f}-4096.hdf5")


def timed(name: str, *command: str | Path, repeats: int = REPEATS) -> float:
    seconds, megabytes = sorted(_once(command) for _ in range(repeats))[repeats // 2]
    print(f"{name:34}{seconds:7.2f} s{megabytes:7.0f} MB", flush=True)
    return seconds


def _once(command: tuple[str | Path, ...]) -> tuple[float, float]:
    """Through a fresh parent, since a child's peak memory starts from its parent's."""
    seconds, kilobytes = subprocess.check_output([sys.executable, "-c", _PARENT, *command]).split()
    return float(seconds), int(kilobytes) / 1024


if __name__ == "__main__":
    main()
