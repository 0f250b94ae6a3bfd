"""The types and ranks that scatters, scans and bit ops give where no output is declared."""

import numpy as np
import pytest

import opweld

CASES = [
    ("TensorScatterUpdate", [[0.0, 1.0], [1], 9.0], {}, [0.0, 9.0]),
    ("TensorScatterAdd", [[True, False], [[0], [0]], [True, True]], {}, [True, False]),
    ("ScatterNd", [[[1]], [9j]], {"shape": [2]}, [0j, 9j]),
    ("Bitcast", [np.float32(1)], {"dst_type": "uint8"}, np.uint8([0, 0, 128, 63])),
    ("PopulationCount", [-1], {}, np.uint8(64)),
    ("Cummax", [np.int32([1, 3, 2])], {"axis": 0}, np.int64([0, 1, 1])),
]


@pytest.mark.parametrize(("op", "operands", "attrs", "last"), CASES, ids=[c[0] for c in CASES])
def test_the_last_result(op, operands, attrs, last):
    g, arrays = opweld.Graph(), list(map(np.array, operands))
    inputs = [g.input(f"x{k}", x.shape, x.dtype.name) for k, x in enumerate(arrays)]
    results = g.op(op, *inputs, **attrs)
    g.output(results[-1] if isinstance(results, tuple | list) else results)
    np.testing.assert_array_equal(opweld.compile(g)(*arrays)[0], np.array(last), strict=True)
