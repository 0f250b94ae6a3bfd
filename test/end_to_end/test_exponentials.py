"""A kernel that knows more about an exponential spares instructions, but keeps its bits.

Unfused, each exponential is alone in its kernel, and so takes the general code.
"""

import numpy as np
import pytest
from harness import Graph, assert_same_bits, run


def arguments(dtype):
    """Around each half and whole power of two, from far below the least to above the largest."""
    reach = 2 * np.finfo(dtype).maxexp + 8
    halves = np.arange(-reach, reach, 0.5)
    points = np.concatenate([halves, halves * np.log(2), [1e30, -1e30, np.inf, -np.inf, np.nan]])
    points = points.astype(dtype)
    return np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_power_has_the_same_bits_whatever_is_known_about_it(dtype):
    values = arguments(dtype)
    g = Graph()
    formulas = [
        lambda power, x: power(x.map("Abs") * -1),
        lambda power, x: power(x.map("Minimum", 0)),
        lambda power, x: power(x - x.map("Maximum", 1)),
        lambda power, x: power(x) + 1,
        lambda power, x: power(x) + -1,
        # These only look like the above.
        lambda power, x: power(x.map("Minimum", 200)),
        lambda power, x: power(-1 / x.map("Abs").map("Neg")),
        lambda power, x: power(x) + 1e-37,
        lambda power, x: power(x) + -float(np.finfo(dtype).max),
        lambda power, x: (power(x) + 1) * power(x),
    ]
    for power in (lambda x: x.map("Exp")), (lambda x: g.map("Pow", 2, x)):
        g.output(*(formula(power, g.input([len(values)], dtype)) for formula in formulas))
    inputs = [values] * len(g.outputs)
    assert_same_bits(run(g, inputs), run(g, inputs, "--no-fuse"))


def test_a_maximum_of_no_elements_bounds_nothing():
    g = Graph()
    x, z = g.input([40, 1]), g.input([40, "n"])
    g.output((x - x.broadcast(*z.shape).max(1, keep=True)).map("Exp"))
    (power,) = run(g, [np.ones([40, n], np.float32) for n in (1, 0)]).outputs
    assert np.isposinf(power).all()


def test_a_softmax_keeps_its_subnormal_weights():
    values = -np.abs(arguments("float32"))
    rows = np.stack([np.where(np.isnan(values), 0, values), values])
    g = Graph()
    x = g.input(rows.shape)
    g.output(g.op("Softmax", [x], x.shape, "float32", axis=[1]))
    assert_same_bits(run(g, [rows]), run(g, [rows], "--no-fuse"))
