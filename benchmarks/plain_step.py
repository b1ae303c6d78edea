"""The baseline for one step: a jitted value and gradient on the full frequency grid.

Run as a module, it only traces and compiles that, which is the baseline for a first search.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import ripplegw

SECONDS, RATE = 28, 4096  # as the paper's code has a 32 s file, once its ends are cropped
_BAND = 20, 1024  # Hz


def compiled() -> Callable[[], Any]:
    """One detector's step. Its time does not depend on what the data hold."""
    model = ripplegw.waveform("IMRPhenomD")
    frequencies = np.arange(*(edge * SECONDS for edge in _BAND), dtype=np.float64) / SECONDS

    def snr(masses: jax.Array, data: jax.Array, weight: jax.Array) -> jax.Array:
        total = masses.sum()
        eta = masses.prod() / total**2
        source = {"M_c": total * eta**0.6, "eta": eta, "s1_z": 0.0, "s2_z": 0.0}
        source |= {"d_L": 1e-20, "phase_c": 0.0}
        amplitude, phase = model.amplitude(frequencies, source), model.phase(frequencies, source)
        series = jnp.fft.ifft(data * weight * amplitude * jnp.exp(-1j * phase), SECONDS * RATE)
        return jnp.abs(series).max() / jnp.sqrt(weight @ amplitude**2)

    with jax.enable_x64(True):
        noise = np.random.default_rng(0).standard_normal(2 * len(frequencies)).view(np.complex128)
        given = jax.device_put((np.array([36.0, 29.0]), noise, np.ones(len(frequencies))))
        step = jax.jit(jax.value_and_grad(snr)).lower(*given).compile()
    return lambda: jax.block_until_ready(step(*given))


if __name__ == "__main__":
    compiled()
