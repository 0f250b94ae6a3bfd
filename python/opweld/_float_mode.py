"""Keeps the caller's rounding mode and flush-to-zero away from numbers that pass through Python.

NumPy's conversions follow them, and so do Python's own `repr` and `float`, which JSON is made with.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from opweld import _native

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def in_default_float_mode(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(function)
    def wrapped(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with _native.DefaultFloatMode():
            return function(*arguments, **keywords)

    return wrapped
