"""Functions, branches and loops."""

import numpy as np
import pytest
from models import by_reference, check, parsed, random

import opweld

X = {"x": random(3, 4)}
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]'


def test_functions_nest_and_pass_attributes_on():
    model = parsed(f"""g (float[n, 4] x) => (a, b, c, d) {{
      a = local.Outer<slope = 0.5>(x)  b = local.Outer(x)
      c = local.Inner(x)  d = local.Inner:twice(x)
    }}
    {FUNCTION}> Outer <slope: float = 0.25> (x) => (y) {{ y = local.Inner<s: float = @slope>(x) }}
    {FUNCTION}> Inner <s> (x, low) => (y, unused) {{
      t = LeakyRelu<alpha: float = @s>(x)  y = Clip(t, low)  unused = NonZero(x)
    }}
    {FUNCTION}, overload: "twice"> Inner (x) => (y) {{ y = Add(x, x) }}""")
    x = X["x"]
    expected = [*(np.where(x < 0, x * slope, x) for slope in (0.5, 0.25, 0.01)), 2 * x]
    check(model, X, oracle=lambda *_: expected)


def test_a_function_that_calls_itself_is_an_error():
    model = parsed(
        f"g (float[2] x) => (y) {{ y = local.F(x) }} {FUNCTION}> F (x) => (y) {{ y = local.F(x) }}"
    )
    with pytest.raises(opweld.Error, match="functions call themselves"):
        opweld.compile(model)


def test_the_branch_that_is_not_taken_may_hold_anything():
    model = parsed("""g (float[n, 4] x) => (y) <int64[1] four = {4}> {
      width = Shape<start = 1>(x)  c = Equal(width, four)  noise = RandomNormalLike(x)
      y = If(c) <then_branch = a () => (float[n, 4] u) { u = Neg(x) },
                 else_branch = b () => (float[n, 4] v) { v = Add(x, noise) }>
    }""")
    check(model, X)


@pytest.mark.parametrize(("count", "below"), [(4, 9), (2**63 - 1, 2), (0, 9)])
def test_a_loop_is_unrolled(count, below):
    model = parsed(f"""g (float[n, 4] x) => (y, all) <int64 count = {{{count}}}, bool go = {{1}}> {{
      y, all = Loop(count, go, x) <body = b (int64 i, bool c, float[n, 4] s) =>
          (bool d, float[n, 4] t, float[n, 4] row) <int64 below = {{{below}}}> {{
        d = Less(i, below)  f = Cast<to = 1>(i)  row = Mul(s, f)  t = Add(row, x)
      }}>
    }}""")
    empty = [X["x"], np.zeros((0, 3, 4), np.float32)]
    check(model, X, **({} if count else {"oracle": lambda *_: empty}))


def test_a_scan_has_axes_and_directions():
    model = parsed("""g (float[n] s, float[n, 4] x) => (last, a, b) {
      last, a, b = Scan(s, x, x) <num_scan_inputs = 2, scan_input_axes = [1, -1],
          scan_input_directions = [0, 1], scan_output_axes = [0, 1],
          scan_output_directions = [1, 0],
          body = step (float[n] h, float[n] p, float[n] q) => (float[n] k, float[n] u, float[n] v) {
        u = Mul(h, p)  k = Add(u, q)  v = Neg(k)
      }>
    }""")
    check(model, {"s": random(3), **X}, {"s": random(1), "x": random(1, 4)})


def test_an_op_without_a_row_goes_through_its_body():
    model = parsed(
        "g (float[n, 4] x) => (y, z) { y = Shrink<bias = 0.5>(x)  z = ThresholdedRelu(x) }"
    )
    assert "Shrink" in check(model, X, oracle=by_reference).explain()
