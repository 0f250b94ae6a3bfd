"""One computation, as a graph and in each way that PyTorch offers."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import torch

from opweld import Graph, Tensor

Ways = Mapping[str, Callable[[], torch.Tensor]]


class Varying(int):
    """A size that a model would leave to run time."""

    name: str

    def __new__(cls, size: int, name: str) -> Self:
        varying = super().__new__(cls, size)
        varying.name = name
        return varying


class Sizes:
    """Seed 0 has the sizes of real models. Any other moves each size by up to a third."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed) if seed else None

    def __call__(self, size: int, step: int = 1) -> int:
        if not self._random:
            return size
        return step * round(size * self._random.uniform(0.67, 1.33) / step)


@dataclass(frozen=True)
class Input:
    """`draw` gets the shape, and its result is cast to `dtype`."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    draw: Callable[[tuple[int, ...]], torch.Tensor] = torch.randn

    def tensor(self) -> torch.Tensor:
        return self.draw(tuple(map(int, self.shape))).to(getattr(torch, self.dtype))


def weights(*shape: int, dtype: str = "float32") -> Input:
    """Scaled so that a sum over the last axis stays near 1."""
    return Input(shape, dtype, lambda shape: torch.randn(shape) * shape[-1] ** -0.5)


def integers(shape: tuple[int, ...], dtype: str, low: int, end: int) -> Input:
    kind = getattr(torch, dtype)
    return Input(shape, dtype, lambda shape: torch.randint(low, end, shape, dtype=kind))


@dataclass(frozen=True)
class Case:
    """`build` gets the graph and its inputs, and `ways` the tensors.

    The first way, on float32 copies of the floats, gives the right result.
    """

    kind: str
    form: str
    inputs: Sequence[Input]
    build: Callable[..., Tensor]
    ways: Callable[..., Ways]
    products: int = 1
    # What bounds a product of the first two inputs: its FMAs, or one read of the second.
    limit: Literal["fma", "read"] | None = None
    # The same without its mask, on the first inputs.
    unmasked: "Case | None" = None

    @property
    def name(self) -> str:
        operands = ", ".join("×".join(map(str, x.shape)) for x in self.inputs[:2])
        return " ".join(filter(None, [f"{self.kind}:", self.form, self.inputs[0].dtype, operands]))

    def graph(self, run_time_sizes: bool = False) -> Graph:
        def declared(size: int) -> int | str:
            return size.name if run_time_sizes and isinstance(size, Varying) else int(size)

        g = Graph()
        inputs = [
            g.input(f"x{k}", list(map(declared, x.shape)), x.dtype)
            for k, x in enumerate(self.inputs)
        ]
        g.output(self.build(g, *inputs))
        return g
