"""A run-time size that breaks an op's rule gets the message that a fixed one gets."""

import numpy as np
import pytest

import opweld
from opweld import _native, _sources

# What is done to a tensor [n, 2], and an n that does not suit it.
RULES = {
    "too long for an int32 index": (lambda g, x: g.Argmax(x, axis=0), 2**31),
    "no maximum": (lambda g, x: g.Argmax(x, axis=0), 0),
    "top k": (lambda g, x: g.TopK(x.T, 3)[0], 2),
    "index": (lambda g, x: x[-5], 4),
    "slice": (lambda g, x: g.Slice(x, begin=[2, 0], size=[2, 2]), 3),
    "split": (lambda g, x: g.Split(x, axis=0, output_num=2)[0], 3),
    "a formula": (lambda g, x: x.reshape([-1, 3]), 5),
    "a formula within another": (lambda g, x: x[1:].reshape([-1, 3]), 6),
    "unpad": (lambda g, x: g.UnPadAkg(x, tail=[3, 0]), 2),
}


def module_for(function, size, **options):
    g = opweld.Graph()
    # The compiler renumbers the symbols once it finds these two equal.
    g.output(g.input("a", [None]) + g.input("b", [None]))
    g.output(function(g, g.input("x", [size, 2])))
    return opweld.compile(g, **options)


def shapes_for(module, size):
    one = np.ones(1, "f4")
    return module.output_shapes(one, one, np.broadcast_to(one, (size, 2)))


@pytest.mark.parametrize(("function", "size"), RULES.values(), ids=RULES)
def test_the_message_is_that_of_a_fixed_size(function, size, tmp_path):
    with pytest.raises(opweld.Error) as fixed:
        module_for(function, size)
    op, message = str(fixed.value).split(": ", 1)
    # The second one comes from the cache.
    for module in [module_for(function, "n", cache=tmp_path) for _ in range(2)]:
        with pytest.raises(opweld.Error) as free:
            shapes_for(module, size)
        assert f"({op}): {message}, with the run-time sizes" in str(free.value)


def test_the_message_is_kept_in_gk_text():
    g = opweld.Graph()
    g.output(g.Argmax(g.input("x", ["n"])))
    expanded = 2  # OPWELD_STAGE_EXPANDED
    text = _native.emit(_sources.read(g.to_dict()), _sources.options(), expanded)
    with pytest.raises(opweld.Error, match=r"axis 0 of shape \[0\] must have 1 to"):
        opweld.compile(text)(np.ones(0, "f4"))


def test_a_tensor_is_held_to_the_limit_on_bytes():
    module = module_for(lambda g, x: x + 1, "n")
    assert shapes_for(module, 2**45)[1] == (2**45, 2)
    message = rf"shape \[{2**45 + 1}, 2\] is too large; the limit is 2\^48 bytes"
    with pytest.raises(opweld.Error, match=message):
        shapes_for(module, 2**45 + 1)
    with pytest.raises(opweld.Error, match=message):
        module.explain(sizes={"n": 2**45 + 1})
