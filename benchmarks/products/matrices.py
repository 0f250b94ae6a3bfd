"""Single matrix products of every shape and type."""

from collections.abc import Iterator
from dataclasses import replace

import torch
import torch.nn.functional as F

from benchmarks.products.case import Case, Input, Sizes, Varying, Ways, integers, weights
from opweld import Graph, Tensor

_STREAMED_BYTES = 64 << 20


def linear(kind: str, m: int, k: int, n: int, dtype: str = "float32") -> Case:
    def ways(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> Ways:
        found = {"linear": lambda: F.linear(x, w, b)}
        if x.dtype != torch.float32:
            found["widened"] = lambda: F.linear(x.float(), w.float(), b.float()).to(x.dtype)
        if m == 1:
            found["addmv"] = lambda: torch.addmv(b, w, x[0])[None]
        return found

    inputs = [Input(shape, dtype) for shape in [(Varying(m, "rows"), k), (n, k), (n,)]]
    return Case(kind, "x·Wᵀ + b", inputs, lambda g, x, w, b: x @ w.T + b, ways)


def product(kind: str, form: str, *sizes: int) -> Case:
    """`sizes` are those of the batch, and then m, k and n."""
    *batch, m, k, n = sizes
    if batch:
        batch[0] = Varying(batch[0], "batch")
    elif k > max(m, n):
        k = Varying(k, "depth")
    else:
        m = Varying(m, "rows")
    left, right = (side.endswith("ᵀ") for side in form.split("·"))

    def build(g: Graph, a: Tensor, b: Tensor) -> Tensor:
        order = (*range(len(batch)), len(batch) + 1, len(batch))
        return (a.transpose(order) if left else a) @ (b.transpose(order) if right else b)

    def ways(a: torch.Tensor, b: torch.Tensor) -> Ways:
        a, b = a.mT if left else a, b.mT if right else b
        return {"matmul": lambda: a @ b}

    shapes = [
        (*batch, k, m) if left else (*batch, m, k),
        (*batch, n, k) if right else (*batch, k, n),
    ]
    return Case(kind, form, list(map(Input, shapes)), build, ways)


def _times_scaled(x: Tensor, groups: Tensor, scales: Tensor) -> Tensor:
    w = (groups * scales.astype("float32")).reshape(groups.shape[0], -1)
    return (x.astype("float32") @ w.T).astype(x.dtype)


def _scales(n: int, groups: int, dtype: str) -> Input:
    return Input((n, groups, 1), dtype, lambda shape: torch.rand(shape) + 0.5)


def int8(kind: str, m: int, k: int, n: int, group: int, dtype: str = "float32") -> Case:
    def build(g: Graph, x: Tensor, q: Tensor, scales: Tensor) -> Tensor:
        return _times_scaled(x, q.reshape(n, -1, group).astype("float32"), scales)

    def ways(x: torch.Tensor, q: torch.Tensor, scales: torch.Tensor) -> Ways:
        def dequantised() -> torch.Tensor:
            return F.linear(x, q.view(n, -1, group).to(x.dtype).mul_(scales).view(n, k))

        found = {"dequantised": dequantised}
        # PyTorch's kernel has one scale for each row.
        if group == k:
            found["int8pack"] = lambda: torch._weight_int8pack_mm(x, q, scales.flatten())
        return found

    inputs = [Input((Varying(m, "rows"), k), dtype), integers((n, k), "int8", -128, 128)]
    form = "int8 by rows" if group == k else f"int8 by {group}"
    return Case(kind, form, [*inputs, _scales(n, k // group, dtype)], build, ways)


def int4(m: int, k: int, n: int, group: int, unpacking: str, dtype: str = "float32") -> Case:
    """A byte holds two neighbours of a row, each plus 8, with the first in its low bits."""

    def build(g: Graph, x: Tensor, q: Tensor, scales: Tensor) -> Tensor:
        if unpacking == "stack":
            nibbles: Tensor = g.Stack(q & 15, q >> 4, axis=2)
        else:
            nibbles = (q[..., None] >> g.constant([0, 4], "uint8")) & 15
        return _times_scaled(x, nibbles.reshape(n, -1, group).astype("float32") - 8, scales)

    def ways(x: torch.Tensor, q: torch.Tensor, scales: torch.Tensor) -> Ways:
        def nibbles() -> torch.Tensor:
            return torch.stack([q & 15, q >> 4], 2).view(n, k)

        def dequantised() -> torch.Tensor:
            w = nibbles().view(n, -1, group).to(x.dtype).sub_(8).mul_(scales)
            return F.linear(x, w.view(n, k))

        if x.dtype == torch.float32:
            return {"dequantised": dequantised}
        # PyTorch's kernel is quick only in bfloat16. Its layout of the weights is made in advance.
        packed = torch._convert_weight_to_int4pack_for_cpu(nibbles().int(), 1)
        affine = F.pad(scales, (0, 1)).transpose(0, 1).contiguous()
        return {
            "dequantised": dequantised,
            "int4pack": lambda: torch._weight_int4pack_mm_for_cpu(x, packed, group, affine),
        }

    inputs = [Input((Varying(m, "rows"), k), dtype), integers((n, k // 2), "uint8", 0, 256)]
    return Case(
        "int4", f"{unpacking} by {group}", [*inputs, _scales(n, k // group, dtype)], build, ways
    )


def narrow_weights(m: int, k: int, n: int, dtype: str) -> Case:
    def ways(x: torch.Tensor, w: torch.Tensor) -> Ways:
        return {"widened": lambda: F.linear(x, w.float())}

    inputs = [Input((Varying(m, "rows"), k)), weights(n, k, dtype=dtype)]
    return Case(dtype, "cast W", inputs, lambda g, x, w: x @ w.astype("float32").T, ways)


def _limits(near: Sizes) -> Iterator[Case]:
    yield replace(linear("peak", 2048, 1024, 1024), limit="fma")
    k = near(4096, 128)
    n = _STREAMED_BYTES // k
    yield replace(linear("read", 1, k, n // 4), limit="read")
    yield replace(product("read", "A·B", 1, k, n // 4), limit="read")
    yield replace(linear("read", 1, k, n // 2, "bfloat16"), limit="read")
    for group in (k, 128):
        yield replace(int8("read", 1, k, n, group), limit="read")


def _shapes(near: Sizes) -> Iterator[Case]:
    for m, k, n in [(32, 384, 1536), (128, 768, 3072), (197, 3072, 768)]:
        yield linear("linear", near(m), near(k, 8), near(n, 8))
    for m, k, n in [(1, 768, 768), (2, 2048, 2048), (4, 4096, 4096), (8, 2048, 2048)]:
        yield linear("few-rows", near(m), near(k, 8), near(n, 8))
    yield product("few-rows", "A·B", near(4), near(2048, 8), near(2048, 8))
    for m, k, n in [(100_000, 32, 16), (20_000, 256, 4), (8192, 1024, 1)]:
        yield product("tall", "A·B", near(m), near(k), near(n))
    yield product("long-sum", "Aᵀ·B", near(16), near(200_000), near(32))
    yield product("long-sum", "A·Bᵀ", near(8), near(500_000), near(8))
    yield product("long-sum", "A·B", 1, near(4_000_000), 1)
    for form, batch, m, k, n in [
        ("A·B", 20_000, 4, 4, 4),
        ("A·B", 4096, 16, 16, 16),
        ("A·Bᵀ", 768, 49, 32, 49),
    ]:
        yield product("batches", form, near(batch), near(m), near(k), near(n))
    yield product("square", "A·B", *[near(1024, 8)] * 3)
    yield product("transposed", "Aᵀ·B", near(3072, 8), near(512), near(768, 8))
    for form in ("A·Bᵀ", "Aᵀ·Bᵀ"):
        yield product("transposed", form, near(512), near(512), near(512))


def _types(near: Sizes) -> Iterator[Case]:
    for dtype in ("bfloat16", "float16"):
        yield linear(dtype, 1, near(4096, 8), near(4096, 8), dtype)
        yield linear(dtype, near(128), near(1024, 8), near(2048, 8), dtype)
    yield narrow_weights(near(4), near(4096, 8), near(2048, 8), "bfloat16")
    for m, group in [(1, 32), (near(4), 128), (near(128), 64)]:
        yield int8("int8", m, near(2048, 128), near(2048, 16), group)
    k = near(4096, 128)
    yield int8("int8", 1, k, near(4096, 16), k, "bfloat16")
    yield int4(1, k, near(4096, 16), 64, "shift", "bfloat16")
    for unpacking, group in [("stack", 32), ("shift", 128)]:
        yield int4(1, near(4096, 128), near(4096, 16), group, unpacking)
        yield int4(near(128), near(2048, 128), near(2048, 16), group, unpacking)


def cases(near: Sizes) -> Iterator[Case]:
    for family in (_limits, _shapes, _types):
        yield from family(near)
