"""Bit casts and `copysign` see one NaN where arithmetic made it, and a given NaN keeps its bits."""

import itertools
import re

import numpy as np
import pytest
from harness import TARGETS, opweld, run_alone
from mlir_text import function

FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
SIZE = 36

each_float = pytest.mark.parametrize("element", FLOATS)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class Cases:
    """Ops on %a0, which has NaNs of every kind, %a1 = -1, and the mask %a2 and indices %a3.

    In an op, X is the type of the floats, and U that of their bits.
    """

    def __init__(self, element):
        self.dtype = np.dtype(FLOATS[element])
        self.width = 8 * self.dtype.itemsize
        self.spellings = {"X": f"{SIZE}x{element}", "U": f"{SIZE}xui{self.width}"}
        self.spellings |= {"MASK": f"{SIZE}xi1", "INDICES": f"{SIZE}xi64"}
        self.sign, self.infinity, self.one = self.bits_of([-0.0, np.inf, 1])
        self.quiet = (self.infinity >> 1) & ~self.infinity
        self.canonical = self.infinity | self.quiet
        payloads = np.array([1, self.quiet, self.quiet | 5], self.sign.dtype) | self.infinity
        numbers = self.bits_of([1, -0.0, 0])
        self.given = np.resize(np.concatenate([payloads, payloads | self.sign, numbers]), SIZE)
        self.is_nan = (self.given & ~self.sign) > self.infinity
        self.mask, self.order = np.arange(SIZE) % 4 < 2, np.arange(SIZE) * 7 % SIZE
        self.lines, self.results, self.expected = [], [], []

    def bits_of(self, numbers):
        return np.array(numbers, self.dtype).view(f"u{self.dtype.itemsize}")

    def op(self, text):
        for name, spelling in self.spellings.items():
            text = re.sub(rf"\b{name}\b", f"tensor<{spelling}>", text)
        self.lines.append(f"%v{len(self.lines)} = gk.{text}")
        return f"%v{len(self.lines) - 1}"

    def output(self, value, kind, expected, name):
        self.lines.append(
            f"%r{len(self.results)} = gk.map copy {value} : tensor<{self.spellings[kind]}>"
        )
        self.results.append(self.spellings[kind])
        self.expected.append((name, np.broadcast_to(expected, SIZE)))

    def reads(self, value, bits, signs=None):
        """A bit cast of `value` gives `bits`, and `copysign` the signs of `signs` or of those."""
        name = self.lines[int(value[2:])] if value.startswith("%v") else value
        self.output(self.op(f"map bitcast {value} : (X) -> U"), "U", bits, name)
        signs = self.one | self.sign & (bits if signs is None else signs)
        self.output(self.op(f"map copysign %a1, {value} : X"), "X", signs, f"the sign of {name}")

    def moves(self, value, bits):
        """Each move of `value`, with what it makes of `bits`."""
        part = f"tensor<6x{self.spellings['X'].partition('x')[2]}>"
        square, rest = part.replace("6x", "6x6x"), part.replace("6x", "30x")
        head = self.op(f"slice {value} from <0> along [0] by [1] : X to {part}")
        tail = self.op(f"slice %a0 from <6> along [0] by [1] : X to {rest}")
        joined = np.concatenate([bits[:6], self.given[6:]])
        yield self.op(f"concat {head}, {tail} along 0 : ({part}, {rest}) -> X"), joined
        yield (
            self.op(f"update %a0 with {head} from <0> along [0] by [1] : (X, {part}) -> X"),
            joined,
        )
        fill = self.infinity | self.sign | self.quiet | 3
        literal = f"{fill:#x} : {part[9:-1]}"
        padded = np.concatenate([bits[:6], np.full(30, fill)])
        yield self.op(f"pad {head} at <0> in ({literal}) : {part} to X"), padded
        yield self.op(f"gather {value} at %a3 along 0 : (X, INDICES) -> X"), bits[self.order]
        turned = self.op(f"reshape {value} : X to {square}")
        turned = self.op(f"transpose {turned} [1, 0] : {square} to {square}")
        yield self.op(f"reshape {turned} : {square} to X"), bits.reshape(6, 6).T.ravel()
        chosen = np.where(self.mask, bits, self.given)
        yield self.op(f"map select %a2, {value}, %a0 : (MASK, X, X) -> X"), chosen

    def text(self):
        arguments = [self.spellings[name] for name in ("X", "X", "MASK", "INDICES")]
        return function(arguments, self.results, "\n".join(self.lines))

    def check(self, text=None, variants=([], ["--no-fuse"])):
        inputs = [self.given.view(self.dtype), np.full(SIZE, -1, self.dtype), self.mask, self.order]
        for target, flags in itertools.product(TARGETS, variants):
            outputs = run_alone(text or self.text(), inputs, "--target", target, *flags).outputs
            for found, (name, bits) in zip(outputs, self.expected, strict=True):
                assert found.view(bits.dtype).tolist() == bits.tolist(), f"{target} {flags} {name}"


@each_float
def test_a_given_nan_keeps_its_bits(element):
    c = Cases(element)
    negated = c.op("map neg %a0 : X")
    values = [("%a0", c.given), (negated, c.given ^ c.sign)]
    values += [(c.op("map abs %a0 : X"), c.given & ~c.sign)]
    values += [(c.op(f"map copysign %a0, {negated} : X"), c.given ^ c.sign)]
    for value, bits in [*values, *c.moves(*values[1]), *c.moves(*values[0])]:
        c.reads(value, bits)
        c.output(value, "X", bits, f"{value} itself")
    # LLVM takes this for a negation.
    bits, sign = c.op("map bitcast %a0 : (X) -> U"), c.op(f"constant dense<{c.sign}> : U")
    c.output(c.op(f"map xor {bits}, {sign} : U"), "U", c.given ^ c.sign, "xor")
    c.check()


@each_float
def test_a_computed_nan_is_canonical(element):
    c = Cases(element)
    root = c.op("map sqrt %a1 : X")
    zero, one = (c.op(f"constant dense<{x}> : X") for x in (0.0, 1.0))
    for text in (
        f"map copy {root} : X",
        f"map neg {root} : X",
        f"map max %a0, {root} : X",
        f"scan {root} along 0 : X",
        f"scatter sum {root} at %a3 along 0 : (X, INDICES) -> X",
        f"map div {zero}, {zero} : X",
    ):
        c.reads(c.op(text), c.canonical)
    total = f"tensor<1x{element}>"
    reduced = c.op(f"reduce max %a0 over [0] : X to {total}")
    c.reads(c.op(f"broadcast {reduced} : {total} to X"), c.canonical)
    # The rewrite x·1 → x must not show.
    same, bits = c.op(f"map mul %a0, {one} : X"), np.where(c.is_nan, c.canonical, c.given)
    for value, moved in [(same, bits), *c.moves(same, bits)]:
        c.reads(value, moved)
    mixed = c.op(f"map select %a2, {root}, %a0 : (MASK, X, X) -> X")
    c.reads(c.op(f"map neg {mixed} : X"), np.where(c.mask, c.canonical, c.given ^ c.sign))
    c.reads(c.op(f"map copysign {root}, %a1 : X"), c.canonical | c.sign)
    # A cast is arithmetic, but `copysign` finds a given NaN's sign behind it.
    other = f"tensor<{SIZE}x{'f32' if element == 'f64' else 'f64'}>"
    there = c.op(f"map cast %a0 : (X) -> {other}")
    c.reads(c.op(f"map cast {there} : ({other}) -> X"), bits, signs=c.given)
    c.check()
    c.check(opweld("compile", c.text(), "--emit", "expanded"), [[]])
