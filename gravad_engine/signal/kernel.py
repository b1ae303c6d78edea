"""Compile a JAX function once for each machine, not once for each process.

Tracing and compiling take a hundred times as long as a search, so the executables are kept on
disk. Double precision is switched on only around our own calls: a notebook's JAX is left alone.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import platform
import zlib
from collections.abc import Callable, Hashable
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

import jax
import numpy as np
from jax.experimental import serialize_executable

from gravad_engine import paths, revision

# JAX would take 75% of a shared GPU. It reads this when it first touches a device.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# The older CPU code generator takes half the time, for code as fast. Later versions have only one.
_COMPILER_OPTIONS: dict[str, Any] = (
    {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
)

T = TypeVar("T")


def device() -> jax.Device:
    """The first GPU if JAX has one, else the CPU."""
    return jax.local_devices()[0]


def device_name() -> str:
    chosen = device()
    return "cpu" if chosen.platform == "cpu" else f"{chosen.platform}: {chosen.device_kind}"


def on_device(arrays: Any) -> Any:
    with jax.enable_x64(True):
        return jax.device_put(arrays)


def on_host(arrays: Any) -> Any:
    return jax.tree.map(np.asarray, arrays)  # `device_get` takes longer than a small kernel does


class Kernel(Generic[T]):
    """Like `jax.jit`: positional arguments are arrays, and keyword arguments are static."""

    def __init__(self, function: Callable[..., T]) -> None:
        self._function = function
        self._executables: dict[Hashable, Callable[..., T]] = {}

    def __call__(self, *arrays: Any, **static: Hashable) -> T:
        leaves, tree = jax.tree.flatten(arrays)
        signature = (tree, *((leaf.shape, leaf.dtype) for leaf in leaves), *static.items())
        with jax.enable_x64(True):
            if signature not in self._executables:
                self._executables[signature] = self._load(signature, arrays, static)
            return self._executables[signature](*arrays)

    def _load(self, signature: Hashable, arrays: Any, static: dict[str, Hashable]) -> Any:
        def build() -> Any:
            function = jax.jit(functools.partial(self._function, **static))
            # Bare shapes: another kernel's output can carry a sharding that upsets tracing.
            shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), arrays)
            with jax.default_matmul_precision("highest"):  # GPUs would use 10-bit TF32
                return function.lower(*shapes).compile(_COMPILER_OPTIONS)

        def restore(saved: Any) -> Any:
            code, inputs, outputs = saved
            return serialize_executable.deserialize_and_load(
                code, inputs, outputs, execution_devices=[device()]
            )

        package = Path(self._function.__code__.co_filename).parent.name
        code = revision.digest("binary.py", "signal/*.py", f"{package}/*.py")
        name = self._function.__name__.strip("_")
        return kept_on_disk(name, (code, signature), build, serialize_executable.serialize, restore)


def kept_on_disk(
    name: str,
    key: object,
    build: Callable[[], T],
    reduce: Callable[[T], Any] = lambda built: built,
    restore: Callable[[Any], T] = lambda saved: saved,
) -> T:
    """What `build` returns, from the cache folder if this kind of machine has built it before."""
    digest = hashlib.sha256(f"{_machine()}{key}".encode()).hexdigest()[:24]
    path = paths.kernels() / f"{name}-{digest}"
    with contextlib.suppress(Exception):  # whatever is wrong with an entry, it is built again
        return restore(pickle.loads(zlib.decompress(path.read_bytes())))
    built = build()
    with contextlib.suppress(OSError):  # a full or read-only cache only costs time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        saved = pickle.dumps(reduce(built))
        paths.write_atomically(path, zlib.compress(saved, level=0))  # for its checksum
    return built


@functools.cache
def _machine() -> str:
    """What else an executable depends on. One home folder can serve unlike nodes."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    versions = [version(package) for package in ("jax", "jaxlib", "numpy", "ripplegw")]
    processor = platform.python_version(), platform.machine(), features
    runtime = device_name(), device().client.platform_version, os.environ.get("XLA_FLAGS")
    return repr((versions, processor, runtime))
