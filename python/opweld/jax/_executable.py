"""A traced function as a module, and the way of JAX's arrays into it and out of it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

# `jax.device_put` takes twenty times as long as the call that it ends in, and drops a weak type.
from jax._src import core
from jax.extend import source_info_util
from jax.extend.core import Jaxpr, JaxprEqn, jaxprs_in_params
from jax.interpreters import mlir
from jaxlib import xla_client

from opweld._frontend import Refusals
from opweld.jax._compile import compile

# An op's place is then a line of the user's.
source_info_util.register_exclusion(str(Path(__file__).parent))


def _with_effects(jaxpr: Jaxpr) -> Iterator[JaxprEqn]:
    """The innermost equations that have an effect. A `jax.new_ref` that stays inside has none."""
    if all(isinstance(x, core.InternalMutableArrayEffect) for x in jaxpr.effects):
        return
    for equation in jaxpr.eqns:
        if equation.effects:
            inner = [x for part in jaxprs_in_params(equation.params) for x in _with_effects(part)]
            yield from inner or [equation]


def _refuse_effects(traced: jax.stages.Traced) -> None:
    refusals = Refusals(traced.fun_name)
    for equation in _with_effects(traced.jaxpr.jaxpr):
        place = f"{source_info_util.summarize(equation.source_info)} ({equation.primitive.name})"
        refusals.add(place, "it has a side effect, which a module cannot have")
    refusals.raise_any()


def _is_key(aval: core.ShapedArray) -> bool:
    return jax.numpy.issubdtype(aval.dtype, jax.dtypes.prng_key)


def _reader(aval: core.ShapedArray, device: jax.Device) -> Callable[[Any], Any]:
    """From an argument to what the module takes. On the host, that is a view of a `jax.Array`."""
    if aval.dtype == jax.dtypes.float0:
        return lambda _: jax.numpy.zeros(aval.shape, bool, device=device)
    if _is_key(aval):
        read = _reader(core.physical_aval(aval), device)
        return lambda key: read(jax.random.key_data(key))
    if device.platform == "cpu":
        return functools.partial(np.asarray, dtype=aval.dtype)
    return functools.partial(jax.numpy.asarray, dtype=aval.dtype, device=device)


def _writer(aval: core.ShapedArray, device: jax.Device) -> Callable[[Any], Any]:
    """From a module's result to a `jax.Array` that owns the same memory."""
    if aval.dtype == jax.dtypes.float0:
        return lambda _: np.zeros(aval.shape, aval.dtype)
    if _is_key(aval):
        write = _writer(core.physical_aval(aval), device)
        return lambda bits: jax.random.wrap_key_data(write(bits), dtype=aval.dtype)
    sharding, devices = jax.sharding.SingleDeviceSharding(device), [device]
    put = xla_client.batched_device_put
    return lambda x: put(aval, sharding, [x], devices, committed=False, enable_x64=True)


class Executable:
    """For one signature. A call takes the leaves of the arguments, and returns the pytree."""

    def __init__(self, traced: jax.stages.Traced, options: Mapping[str, Any]) -> None:
        _refuse_effects(traced)
        # What the function closes over becomes the module's weights, under any configuration.
        parameters = mlir.LoweringParameters(hoist_constants_as_args=False)
        lowered = traced.lower(lowering_platforms=("cpu",), _private_parameters=parameters)
        self.module = compile(lowered, **options)
        device = jax.devices("cuda" if self.module.target == "cuda" else "cpu")[0]
        self._readers = [_reader(aval, device) for aval in traced.jaxpr.in_avals]
        self._writers = [_writer(aval, device) for aval in traced.jaxpr.out_avals]
        self._tree = traced.out_tree

    def __call__(self, leaves: Sequence[Any]) -> Any:  # noqa: ANN401
        results = self.module(*map(operator.call, self._readers, leaves))
        return self._tree.unflatten(map(operator.call, self._writers, results))
