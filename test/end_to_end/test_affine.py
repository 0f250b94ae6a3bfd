"""Index arithmetic at the ends of 64 bits, on elements, constants and run-time sizes."""

import numpy as np
import pytest
from harness import run
from mlir_text import function

EDGES = [-(2**63), -(2**63) + 1, -(2**56) - 1, -12, -11, 0, 12, 2**48 + 1, 2**63 - 2, 2**63 - 1]
EXPRESSIONS = {
    "d ceildiv 11": lambda d: -(-d // 11),
    "d ceildiv 2": lambda d: -(-d // 2),
    "d floordiv 11": lambda d: d // 11,
    "d mod 11": lambda d: d % 11,
    "d mod 4611686018427387905": lambda d: d % (2**62 + 1),
    "d ceildiv 9223372036854775807": lambda d: -(-d // (2**63 - 1)),
}


def gathered(lines, count):
    """A function of one vector, whose result is the indices %y0, %y1, ... that `lines` make."""
    names = ", ".join(f"%y{k}" for k in range(count))
    body = f"{lines}\n%r0 = tensor.from_elements {names} : tensor<{count}xindex>"
    return function(["?xindex"], [f"{count}xindex"], body)


@pytest.mark.parametrize("source", ["tensor.extract %a0[%k{k}] : tensor<?xindex>", "{constant}"])
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_affine_quotient_does_not_overflow(expression, source):
    lines = "".join(
        f"""%k{k} = arith.constant {k} : index
        %x{k} = {source.format(k=k, constant=f"arith.constant {edge} : index")}
        %y{k} = affine.apply affine_map<(d) -> ({expression})>(%x{k})\n"""
        for k, edge in enumerate(EDGES)
    )
    (actual,) = run(gathered(lines, len(EDGES)), [np.array(EDGES)]).outputs
    assert actual.tolist() == list(map(EXPRESSIONS[expression], EDGES))


def test_a_size_wraps_as_any_integer_does():
    lines = """%zero = arith.constant 0 : index
        %n = tensor.dim %a0, %zero : tensor<?xindex>
        %k = arith.constant 1099511627777 : index
        %once = arith.muli %n, %k : index
        %narrow = arith.index_cast %once : index to i32
        %y0 = arith.index_cast %narrow : i32 to index
        %y1 = arith.muli %once, %k : index
        %square = arith.muli %narrow, %narrow : i32
        %y2 = arith.index_cast %square : i32 to index"""
    (actual,) = run(gathered(lines, 3), [np.zeros(50000, np.int64)]).outputs
    assert actual.tolist() == [50000, 50000 * (2**41 + 1), 50000**2 - 2**32]


def test_a_float_becomes_an_i1_toward_zero():
    text = function(["4xf32"], ["4xi1"], "%r0 = arith.fptosi %a0 : tensor<4xf32> to tensor<4xi1>")
    (actual,) = run(text, [np.array([0.5, -0.5, -1, -1.5], np.float32)]).outputs
    assert actual.tolist() == [False, False, True, True]
