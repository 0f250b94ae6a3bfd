"""The slices of the tensor dialect, with strides and at offsets that are data."""

import numpy as np
import pytest
from harness import assert_same_bits, check, opweld, run
from mlir_text import function

X = np.arange(2 * 9 * 7, dtype="float32").reshape(2, 9, 7)
PART = -np.arange(1, 13, dtype="float32").reshape(2, 2, 3)
WHOLE, SMALL = "tensor<?x9x7xf32>", "tensor<?x2x3xf32>"


def slices(*boxes):
    """For each pair of offsets and strides, %a0 with %a1 in that place, and what was there.

    %p and %q are the elements of %a2, and %clamped is %p between 0 and 7.
    """
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c7 = arith.constant 7 : index
        %n = tensor.dim %a0, %c0 : {WHOLE}
        %p = tensor.extract %a2[%c0] : tensor<2xindex>
        %q = tensor.extract %a2[%c1] : tensor<2xindex>
        %positive = arith.maxsi %p, %c0 : index
        %clamped = arith.minsi %positive, %c7 : index"""
    for k, (offsets, strides) in enumerate(boxes):
        box = f"%a0[0, {offsets}] [%n, 2, 3] [1, {strides}]"
        body += f"""
            %r{2 * k} = tensor.insert_slice %a1 into {box} : {SMALL} into {WHOLE}
            %r{2 * k + 1} = tensor.extract_slice {box} : {WHOLE} to {SMALL}"""
    types = ["?x9x7xf32", "?x2x3xf32"]
    return function([*types, "2xindex"], types * len(boxes), body)


def expected_at(*boxes):
    for box in boxes:
        written = X.copy()
        written[box] = PART
        yield from (written, X[box])


def test_strides_and_offsets_may_be_constants_sizes_or_data():
    boxes = {
        ("1, 0", "4, 3"): np.s_[:, 1:6:4, 0:7:3],
        ("8, 6", "-5, -1"): np.s_[:, 8:2:-5, 6:3:-1],
        ("%n, 1", "%n, 2"): np.s_[:, 2:5:2, 1:6:2],
        ("%p, 2", "1, 1"): np.s_[:, 5:7, 2:5],
        ("%p, %q", "3, 2"): np.s_[:, 5:9:3, 2:7:2],
        ("3, 1", "%p, %q"): np.s_[:, 3:9:5, 1:6:2],
    }
    check(slices(*boxes), [X, PART, np.array([5, 2])], expected=[*expected_at(*boxes.values())])


@pytest.mark.parametrize("offset", [-1, 8, 2**63 - 1])
def test_an_offset_out_of_range_fails_the_call(offset):
    with pytest.raises(AssertionError, match=r"_slice\): the slice leaves its tensor along axis 1"):
        run(slices(("%p, %q", "1, 1")), [X, PART, np.array([offset, 0])])


def test_a_clamped_offset_needs_no_check():
    text = slices(("%clamped, 0", "1, 1"))
    assert "gk.fails" not in opweld("compile", text, "--emit", "gk")
    check(text, [X, PART, np.array([99, 0])], expected=[*expected_at(np.s_[:, 7:, :3])])


def test_a_cache_is_updated_in_place_and_only_if_the_offset_fits():
    text = """func.func @f(%cache: tensor<2x9x7xf32>, %row: tensor<2x7xf32>, %at: tensor<index>)
        -> (tensor<2x9x7xf32> {gk.updates = 0}) {
      %p = tensor.extract %at[] : tensor<index>
      %y = tensor.insert_slice %row into %cache[0, %p, 0] [2, 1, 7] [1, 1, 1]
        : tensor<2x7xf32> into tensor<2x9x7xf32>
      return %y : tensor<2x9x7xf32>
    }"""
    assert "copy" not in opweld("explain", text)
    wanted = X.copy()
    wanted[:, 4] = -X[:, 0]
    assert_same_bits(run(text, [X, -X[:, 0], np.array(4)]).updated[0], wanted)
    with pytest.raises(AssertionError, match="leaves its tensor"):
        run(text, [X, -X[:, 0], np.array(9)])


def test_negative_padding_crops():
    body = """%r0 = tensor.pad %a0 low[0, -2, 1] high[0, 1, -3] {
        ^bb0(%i: index, %j: index, %k: index):
          %fill = arith.constant 0.5 : f32
          tensor.yield %fill : f32
        } : tensor<2x?x7xf32> to tensor<2x?x5xf32>"""
    (y,) = run(function(["2x?x7xf32"], ["2x?x5xf32"], body), [X]).outputs
    assert_same_bits(y, np.pad(X[:, 2:, :4], [(0, 0), (0, 1), (1, 0)], constant_values=0.5))
