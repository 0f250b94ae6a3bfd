"""Small pieces that the peer definitions share."""

import math
from collections.abc import Sequence
from typing import TypeVar

from benchmarks.kernels import catalog as c

T = TypeVar("T")

ADAM_STEP_SIZE = c.LEARNING_RATE * math.sqrt(1 - c.BETA2**c.ADAM_STEP) / (1 - c.BETA1**c.ADAM_STEP)


def split(items: Sequence[T], parts: int) -> list[list[T]]:
    """Cuts `items` into `parts` consecutive lists of equal length."""
    length = len(items) // parts
    return [list(items[i * length : (i + 1) * length]) for i in range(parts)]
