"""Each schedule against NumPy, at sizes that leave partial vectors, blocks and tiles."""

import pytest
from harness import Graph, check, random_inputs


def scaled_rows(shape, dtype="float32"):
    g = Graph()
    x, row, column = (g.input(s, dtype) for s in (shape, shape[-1:], [*shape[:-1], 1]))
    return g.output(x * row + column)


@pytest.mark.parametrize("shape", [[1, 1], [3, 15], [7, 16], [5, 17], [1001, 3], [3, 5, 4099]])
def test_map_at_odd_sizes(shape):
    g = scaled_rows(shape)
    check(g, random_inputs(g), ["map"])
