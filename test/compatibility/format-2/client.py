"""A module of format 2: weights, their preparation, a size as a number, an update and a check."""

import numpy as np

import opweld

embedding = np.arange(80, dtype="float32").reshape(10, 8) % 7
mixing = np.arange(160, dtype="float32").reshape(20, 8) % 5
tokens = np.array([9, 0, 4])
rows = embedding[tokens] @ mixing.T

for step in opweld.load("step.weld"), opweld.compile("step.weld", target="cuda-sim"):
    cache = np.ones([16, 20], "float32")
    (total,) = step(tokens, cache, 2)
    np.testing.assert_array_equal(cache[2:5], rows)
    np.testing.assert_array_equal(total, 2 + rows.sum(0))
    with np.testing.assert_raises_regex(opweld.Error, "embed"):
        step(np.array([1, 10]), cache, 5)
    np.testing.assert_array_equal(cache[5:], 1)
    assert "embed" in step.explain()
