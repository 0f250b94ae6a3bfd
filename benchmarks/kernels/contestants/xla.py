"""XLA through `jax.jit`, with the updated inputs donated."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.harness.arrays import Array
from benchmarks.harness.worker import Settings
from benchmarks.kernels.catalog import Workload
from benchmarks.kernels.contestants import Contestant
from benchmarks.kernels.peers import jax_functions

# The default, 256 bits, leaves half of an AVX-512 unit idle.
_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


class Xla(Contestant[jax.Array]):
    """XLA sizes its thread pool from the process's CPU affinity, which the worker has set."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        config = {
            "jax_platforms": self.device,
            "jax_enable_compilation_cache": False,
            "jax_cpu_enable_async_dispatch": False,
        }
        for name, value in config.items():
            jax.config.update(name, value)  # type: ignore[no-untyped-call]
        self._pending: jax.Array | None = None

    def compile(self, workload: Workload) -> None:
        self._updated = workload.updated_indices
        self._output_count = len(workload.outputs)
        function = getattr(jax_functions, workload.name)
        self._function = jax.jit(function, donate_argnums=self._updated, compiler_options=_OPTIONS)

    def upload(self, array: Array) -> jax.Array:
        # Only a buffer that XLA owns can be donated, so this must be a real copy.
        return jnp.array(array, copy=True).block_until_ready()

    def download(self, value: jax.Array) -> Array:
        return np.array(value)

    def run(self, operands: list[jax.Array]) -> Sequence[jax.Array]:
        results: Sequence[jax.Array] = self._function(*operands)
        if self.device == "cpu":
            # All the results of one execution become ready together.
            results[0].block_until_ready()
        else:
            self._pending = results[0]
        for position, index in enumerate(self._updated, self._output_count):
            operands[index] = results[position]
        return results

    def flush(self) -> None:
        if self._pending is not None:
            self._pending.block_until_ready()
        self._pending = None
