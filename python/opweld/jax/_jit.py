"""`jax.jit`, with opweld in XLA's place."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Self, TypeAlias, overload

import jax

# JAX has no public way to find its cache key, short of tracing the call.
from jax._src import api_util, config, core, tree_util
from jax._src.lib import jax_jit

from opweld._module import Module
from opweld._module import compile as compile_graph
from opweld.jax._executable import Executable

# They ask for what only JAX's own dispatch does.
_DEBUG_FLAGS = config.disable_jit, config.debug_nans, config.debug_infs

# The numbers and the names of the static arguments.
_Statics: TypeAlias = tuple[tuple[int, ...], tuple[str, ...]]


class Jitted:
    """What `jit` returns. Its `trace`, `lower` and `eval_shape` are those of `jax.jit`."""

    # JAX's transformations copy a function's `__dict__` to their wrappers.
    __slots__ = ("__dict__", "__weakref__", "_executables", "_jitted", "_options", "_statics")

    def __init__(
        self, function: Callable[..., Any], statics: _Statics, options: dict[str, Any]
    ) -> None:
        self._statics, self._options = statics, options
        numbers, names = statics
        # With `keep_unused`, the module has an input for every leaf.
        self._jitted: Any = jax.jit(
            function, static_argnums=numbers, static_argnames=names, keep_unused=True
        )
        self._executables: dict[Hashable, Executable] = {}
        functools.update_wrapper(self, function, updated=())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401
        if not core.trace_state_clean() or any(flag.value for flag in _DEBUG_FLAGS):
            return self._jitted(*args, **kwargs)
        executable, leaves = self._find(args, kwargs)
        return executable(leaves)

    def __get__(self, instance: object, owner: object = None) -> Self | types.MethodType:
        return self if instance is None else types.MethodType(self, instance)

    def module(self, /, *args: Any, **kwargs: Any) -> Module:  # noqa: ANN401
        """The module that this call would run. A `jax.ShapeDtypeStruct` may stand for an array.

        It takes and returns the leaves of the pytrees, and a PRNG key as `jax.random.key_data`.
        """
        return self._find(args, kwargs)[0].module

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name not in ("trace", "lower", "eval_shape"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._jitted, name)

    def clear_cache(self) -> None:
        self._executables.clear()
        self._jitted.clear_cache()

    def _find(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Executable, list[Any]]:
        structure, leaves = jax_jit.parse_arguments(
            args,
            tuple(kwargs.values()),
            tuple(kwargs),
            *self._statics,
            tree_util.default_registry,
        )
        try:
            avals = [getattr(x, "aval", None) or jax.typeof(x) for x in leaves]
        except (TypeError, OverflowError):
            # JAX's message names the argument.
            self._jitted.trace(*args, **kwargs)
            raise
        key = structure, config.trace_context(), *avals
        if (executable := self._executables.get(key)) is None:
            executable = Executable(self._jitted.trace(*args, **kwargs), self._options)
            self._executables[key] = executable
        return executable, leaves

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (vars(self)["__wrapped__"], self._statics, self._options)

    def __repr__(self) -> str:
        return f"<opweld.jax.jit of {inspect.unwrap(self)!r}>"


@overload
def jit(function: Callable[..., Any], /, **keywords: Any) -> Jitted: ...  # noqa: ANN401
@overload
def jit(**keywords: Any) -> Callable[[Callable[..., Any]], Jitted]: ...  # noqa: ANN401
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Sequence[int] | None = None,
    static_argnames: str | Iterable[str] | None = None,
    donate_argnums: int | Sequence[int] | None = None,
    donate_argnames: str | Iterable[str] | None = None,
    keep_unused: bool = False,
    inline: bool = False,
    **options: Any,
) -> Jitted | Callable[[Callable[..., Any]], Jitted]:
    """As `jax.jit`. `options` are those of `opweld.compile`, such as `threads`.

    A call returns when its results are ready, and leaves donated arguments as they are. Inside
    `jax.jit`, `jax.grad` or `jax.vmap`, the function becomes a part of what JAX traces there, so
    put this `jit` outermost.
    """
    del keep_unused, inline
    inspect.signature(compile_graph).bind("", **options)

    def wrap(wrapped: Callable[..., Any]) -> Jitted:
        roles = donate_argnums, donate_argnames, static_argnums, static_argnames
        *_, numbers, names = api_util.resolve_argnums(
            wrapped, api_util.fun_signature(wrapped), *roles
        )
        return Jitted(wrapped, (numbers, names), options)

    return wrap if function is None else wrap(function)
