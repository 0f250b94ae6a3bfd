"""The arithmetic on shapes that exporters write folds into formulas over the sizes."""

import numpy as np
import onnx
import pytest
import torch
from models import check, parsed, random

import opweld

CALLS = [{"x": random(*shape)} for shape in [(2, 6), (7, 11), (1, 1)]]


def model_with(body, constants):
    return parsed(f"g (float[h, w] x) => (y) <{constants}> {{ {body} }}")


def test_sizes_may_be_int32():
    model = model_with(
        """s = Shape(x)  t = Cast<to = 6>(s)  p = ReduceProd(t)  q = Concat<axis = 0>(one, p)
        r = Cast<to = 7>(q)  y = Reshape(x, r)""",
        "int32[1] one = {1}",
    )
    assert check(model, *CALLS).output_shapes(random(3, 5)) == ((1, 15),)


@pytest.mark.parametrize(
    "arithmetic",
    ["m = Mul(f, k)  g = Floor(m)", "m = Div(f, k)  g = Ceil(m)", "m = Sub(k, f)  g = Mul(m, m)"],
)
def test_sizes_may_go_through_floats(arithmetic):
    model = model_with(
        f"""s = Shape(x)  f = Cast<to = 1>(s)  {arithmetic}  r = Gather(g, order)
        i = Cast<to = 7>(r)  y = ConstantOfShape(i)""",
        "float[2] k = {1.5, 3.0}, int64[2] order = {1, 0}",
    )
    check(model, *CALLS)


def test_a_size_with_more_digits_than_its_float_fails_the_call():
    body = "s = Shape(x)  f = Cast<to = 1>(s)  g = Mul(f, k)  y = Cast<to = 7>(g)"
    module = check(model_with(body, "float k = {4097}"), *CALLS)
    with pytest.raises(opweld.Error, match="too large"):
        module(random(1, 4097))


def test_a_range_of_floats_may_end_at_a_size():
    body = "s = Size(x)  f = Cast<to = 1>(s)  y = Range(start, f, step)"
    check(model_with(body, "float start = {1.5}, float step = {3}"), *CALLS)


def test_the_last_row_broadcasts():
    body = "l = Slice(x, start, end)  f = Slice(x, zero, one)  d = Sub(x, l)  y = Mul(f, d)"
    bounds = {"start": -1, "end": 2**63 - 1, "zero": 0, "one": 1}
    check(model_with(body, ", ".join(f"int64[1] {k} = {{{n}}}" for k, n in bounds.items())), *CALLS)


def test_the_first_row_expands():
    body = """f = Slice(x, zero, one)  s = Shape(x)  t = Shape(f)
      a = Expand(f, s)  b = Expand(x, t)  y = Concat<axis = 1>(a, b)"""
    check(model_with(body, "int64[1] zero = {0}, int64[1] one = {1}"), *CALLS)


def test_the_last_row_of_a_convolution_broadcasts():
    model = parsed(f"""g (float[1, 1, n] x) => (y) <float[1, 1, 3] w = {{1, 2, 3}},
        int64[1] last = {{-1}}, int64[1] end = {{{2**63 - 1}}}> {{
      c = Conv<strides = [2], pads = [1, 1]>(x, w)  l = Slice(c, last, end, last)  y = Sub(c, l)
    }}""")
    check(model, *({"x": random(1, 1, n)} for n in (1, 9)))


def test_division_of_sizes_goes_toward_zero():
    body = """s = Shape(x)  d = Sub(s, k)  e = Sub(s, one)  t = Mul(d, k)
      a = Div(d, k)  b = Div(e, k)  c = Div(t, k)  f = Div(k, d)
      y = Concat<axis = 0>(a, b, c, f)"""
    model = model_with(body, "int64[2] k = {4, -3}, int64 one = {1}")
    check(model, *CALLS, {"x": random(0, 0)})


def test_a_size_may_be_the_root_of_a_square():
    body = "k = Cast<to = 1>(n)  r = Pow(k, half)  i = Cast<to = 7>(r)  y = ConstantOfShape(i)"
    check(model_with(body, "int64[2] n = {16, 1369}, float half = {0.5}"), CALLS[0])


def test_a_size_that_would_wrap_around_in_int32_fails_the_call():
    body = "s = Shape(x)  t = Cast<to = 6>(s)  m = Mul(t, k)  y = Cast<to = 7>(m)"
    module = check(model_with(body, "int32[2] k = {100000000, -100000000}"), *CALLS)
    for shape in (22, 1), (1, 22):
        with pytest.raises(opweld.Error, match="does not fit in int32"):
            module(random(*shape))


def test_one_margin_may_cut_into_the_other():
    body = "s = Shape(x)  p = Concat<axis = 0>(k, s)  q = Concat<axis = 0>(s, k)  a = Pad(x, p)"
    body += "  b = Pad(x, q)  y = Add(a, b)"
    check(model_with(body, "int64[2] k = {-3, -7}"), *CALLS[:2])


def test_a_slice_of_known_length_may_start_at_data():
    model = parsed("""g (float[n] x, int64 i) => (y) <int64 two = {2}, int64[1] axes = {0}> {
      j = Add(i, two)  start = Unsqueeze(i, axes)  end = Unsqueeze(j, axes)
      y = Slice(x, start, end)
    }""")
    module = check(model, *({"x": random(5), "i": np.array(i)} for i in (0, 3, -3, -5)))
    for shortened in (4, -2, -6):
        with pytest.raises(opweld.Error, match="does not lie inside"):
            module(random(5), np.array(shortened))


class Decoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = torch.nn.Embedding(20, 8), torch.nn.Embedding(16, 8)
        self.mix = torch.nn.Linear(8, 24)
        self.register_buffer("positions", torch.arange(16)[None])

    def forward(self, ids, past):
        (batch, length), seen = ids.shape, past.shape[2]
        x = self.words(ids) + self.places(self.positions[:, seen : seen + length].expand(batch, -1))
        q, k, v = (y.view(batch, length, 2, -1).transpose(1, 2) for y in self.mix(x).chunk(3, -1))
        k, v = torch.cat([past, k], 2), torch.cat([past, v], 2)
        is_later = torch.arange(seen + length) > torch.arange(seen, seen + length)[:, None]
        weights = (q @ k.transpose(2, 3)).masked_fill(is_later, -1e9).softmax(-1)
        return (weights @ v).transpose(1, 2).flatten(2)[:, -1], k.repeat(1, 2, 1, 1)[:, :, 1::2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_both_of_pytorchs_exporters(dynamo, tmp_path):
    def inputs(batch, length, seen):
        ids = np.arange(batch * length).reshape(batch, length) % 20
        return {"ids": ids, "past": random(batch, 2, seen, 4)}

    sizes = {"ids": {0: "batch", 1: "length"}, "past": {0: "batch", 2: "seen"}}
    torch.manual_seed(0)
    torch.onnx.export(
        Decoder().eval(),
        tuple(map(torch.from_numpy, inputs(2, 3, 5).values())),
        path := tmp_path / "decoder.onnx",
        input_names=list(sizes),
        dynamo=dynamo,
        **{"dynamic_shapes" if dynamo else "dynamic_axes": sizes},
    )
    check(onnx.load(path), inputs(3, 4, 6), inputs(1, 1, 9), inputs(2, 5, 0), atol=1e-5)
