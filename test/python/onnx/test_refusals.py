"""All that opweld cannot do in a model is listed at once, and nothing that only follows from it."""

import re

import pytest
from models import parsed

import opweld

BRANCHES = "<then_branch = a () => (u) { u = Neg(x) }, else_branch = b () => (v) { v = Abs(x) }>"
BODY = "<body = b (int64 i, bool c, float[n] s) => (d, t) { d = Identity(c)  t = Neg(s) }>"


def refusal_of(text, opset=21):
    with pytest.raises(opweld.UnsupportedError) as caught:
        opweld.compile(parsed(text, opset))
    return str(caught.value)


def test_independent_causes_are_all_named():
    message = refusal_of(f"""
    g (float[n] x, bool flag, int64 count, int64[2] shape, string[2] words)
        => (a, b, c, d, e, f, g) {{
      ["found"] places = NonZero(x)  size = Shape(places)  a = ConstantOfShape(size)
      ["noise"] r = RandomUniformLike(x)  ["distinct"] b = Unique(r)
      top = ReduceMax(r)  is = Cast<to = 9>(top)  ["branch"] c = If(is) {BRANCHES}
      ["loop"] d = Loop(count, flag, x) {BODY}
      e = Reshape(x, shape)
      ["list"] s = SequenceConstruct(x)  ["item"] f = SequenceAt(s, count)
      ["same"] same = Equal(words, words)  g = Not(same)
    }}""")
    named = ["found", "noise", "distinct", "branch", "loop", "e", "list", "item", "same", "words"]
    assert sorted(re.findall(r"at \w+ '(\w+)'", message)) == sorted(named)


def test_a_refused_node_does_not_hide_those_after_it():
    message = refusal_of("""g (float[n, 1, 2] x, float[1, 2, 2] w) => (a, b)
        <int64[1] one = {1}, int64 zero = {0}, int64 step = {1}> {
      first = RNN<hidden_size = 2>(x, w, w)  h = Squeeze(first, one)
      second = RNN<hidden_size = 2>(h, w, w)  a = Neg(second)
      noise = RandomUniformLike(x)  sum = ReduceSum<keepdims = 0>(noise)  end = Cast<to = 7>(sum)
      b = Range(zero, end, step)
    }""")
    assert sorted(re.findall(r"at node '(\w+)'", message)) == ["b", "first", "noise", "second"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"s = Shape(x)  c = Cast<to = 9>(s)  y = If(c) {BRANCHES}", "depends on a run-time size"),
        (f'k = Size(x)  y = Loop(k, "", x) {BODY}', "depends on a run-time size"),
        (f'k = Constant<value_int = 1000000>()  y = Loop(k, "", x) {BODY}', "20000 nodes"),
        (f'c = Constant<value = bool {{1}}>()  y = Loop("", c, x) {BODY}', "never ends"),
        ("y = Cast<to = 17>(x)", "no tensors of type float8_e4m3fn"),
        ("y = Cast<to = 8>(x)", "no strings"),
        ("y = Neg<fast = 1>(x)", "no attribute fast"),
        ("y = com.microsoft.Unheard(x)", "does not have the op com.microsoft.Unheard"),
        ('t = Constant<value = bool {1}>()  y = Dropout(x, "", t)', "no random numbers"),
        (
            "s = Shape(x)  f = Cast<to = 1>(s)  r = Sqrt(f)  i = Cast<to = 7>(r)  y = Expand(x, i)",
            "arithmetic on sizes",
        ),
    ],
)
def test_a_refusal_has_its_node_and_its_cause(body, cause):
    assert re.match(f"g: node 'y' .*{cause}", refusal_of(f"g (float[n] x) => (y) {{ {body} }}"))


@pytest.mark.parametrize("opset", [6, 999])
def test_an_opset_of_unknown_meaning_is_refused(opset):
    assert f"opset {opset}" in refusal_of("g (float[n] x) => (y) { y = Neg(x) }", opset)


def test_a_check_of_sizes_that_grows_too_long_is_refused_at_its_node():
    terms = range(2, 20)
    body = " ".join(f"k{k} = Constant<value_int = {k}>()  q{k} = Div(s, k{k})" for k in terms)
    body += "".join(f" t{k} = Add({f't{k - 1}' if k > 2 else 's'}, q{k})" for k in terms)
    message = refusal_of(f"g (float[n, m] x) => (y) {{ s = Shape(x) {body} y = Reshape(x, t19) }}")
    assert re.match("g: node 'y' .* more than 1024 operators", message)
