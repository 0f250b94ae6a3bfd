"""The forms that StableHLO comes in, and what is refused."""

import io
import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from programs import assert_same, check, sample

import opweld.jax
from opweld.jax import _reference

X = sample(np.float32, 2, 3)


def layer(unused, x):
    with jax.named_scope("gate"):
        return lax.top_k(lax.erf(x), 2)


def test_every_form_gives_the_same_module(tmp_path):
    lowered = jax.jit(layer, keep_unused=True).lower(X, X)
    bytecode = io.BytesIO()
    lowered.compiler_ir().operation.write_bytecode(bytecode)
    portable = export.export(jax.jit(layer, keep_unused=True))(X, X).mlir_module_serialized
    (tmp_path / "layer.mlirbc").write_bytes(portable)
    sources = [lowered.as_text(), lowered.as_text().encode(), lowered.compiler_ir()]
    sources += [bytecode.getvalue(), portable, tmp_path / "layer.mlirbc"]
    sources += [export.export(jax.jit(layer), platforms=["cuda", "cpu"])(X, X)]
    sources += [export.export(jax.jit(layer))(X, X).serialize()]
    expected = check(layer, X, X, ulps=4)(X, X)
    for source in sources:
        assert_same(opweld.jax.compile(source, threads=1)(0 * X, X), expected)


def test_reports_have_the_names_that_jax_gave():
    module = opweld.jax.compile(jax.jit(layer).lower(X, X))
    assert [x.name for x in module.inputs] == ["unused", "x"]
    assert re.search(r"^gate\n.*erf, top_k", module.explain(), re.M)


@pytest.mark.parametrize("size", [3, 300])
def test_constants_keep_their_bits(size):
    types = [bool, np.uint64, np.float16, jnp.bfloat16, np.float64, np.complex64, np.complex128]
    tables = [sample(dtype, size) for dtype in types]
    tables += [np.full(size, x) for x in (jnp.bfloat16(-np.inf), np.complex64(1 + 2j))]
    tables[3][:2], tables[5][:2] = (np.nan, -0.0), (np.inf, 1e-30j)
    check(lambda flag: [jnp.where(flag, x, x[::-1]) for x in tables], True)


def test_constants_may_be_resources():
    text = """
    func.func @main() -> tensor<2xi16> {
      %0 = stablehlo.constant dense_resource<w> : tensor<2xi16>
      return %0 : tensor<2xi16>
    }"""
    blobs = '{-# dialect_resources: { builtin: { w: "0x020000000100FFFF" } } #-}'
    assert opweld.jax.compile(text + blobs)()[0].tolist() == [1, -1]
    with pytest.raises(opweld.Error, match="the constant w are not in the module"):
        opweld.jax.compile(text)


def test_annotations_have_no_effect():
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:1]), ["d"])

    def f(x):
        x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, jax.P("d")))
        return jax.grad(jax.checkpoint(lambda y: (lax.optimization_barrier(y) * y).sum()))(x)

    check(f, X)


def test_all_that_is_unsupported_is_refused_at_once():
    def f(x, key):
        with jax.named_scope("search"):
            x = lax.while_loop(lambda y: y.sum() < 9, lambda y: jnp.linalg.qr(y)[1], x)
        x = lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, x)
        x = x.astype(jnp.float8_e4m3fn).astype(x.dtype)
        x = jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x)
        return x, lax.rng_bit_generator(key, (2,))

    with pytest.raises(opweld.UnsupportedError) as caught:
        opweld.jax.compile(jax.jit(f).lower(X, np.zeros(4, np.uint32)))
    line = f.__code__.co_firstlineno + 2
    for words in [
        f"steps depends on data\n    at {__file__}:{line} (stablehlo.while in search/while)",
        "the branch depends on data",
        "@lapack_sgeqrf_ffi",
        "lacks the type f8E4M3FN",
        "cannot call back",
        "makes no random numbers",
    ]:
        assert words in str(caught.value)


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ("stablehlo.negate %x {saturate} : !t", "the attribute saturate is unknown"),
        ('"other.op"(%x) : (!t) -> !t', r"line 3 \(other.op\): opweld does not have this op"),
        ("func.call @main(%x) : (!t) -> !t", "recursive"),
        (
            "stablehlo.exponential %x {result_accuracy = #stablehlo.result_accuracy<ulps = 1, "
            "mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : !t",
            "result_accuracy",
        ),
    ],
)
def test_what_could_change_the_meaning_is_refused(op, cause):
    text = f"!t = tensor<f32>\nfunc.func @main(%x: !t) -> !t {{\n%0 = {op}\nreturn %0 : !t }}"
    with pytest.raises(opweld.UnsupportedError, match=cause):
        opweld.jax.compile(text)


def test_a_custom_call_with_wrong_operands_is_an_error():
    text = "func.func @main() { stablehlo.custom_call @shape_assertion() : () -> ()\n return }"
    with pytest.raises(opweld.Error, match="@shape_assertion.*are not as expected"):
        opweld.jax.compile(text)


def test_a_damaged_file_is_an_error(tmp_path):
    exported, path = export.export(jax.jit(layer))(X, X), tmp_path / "damaged"
    portable, text = exported.mlir_module_serialized, exported.mlir_module().encode()
    serialized, misspelt = exported.serialize(), portable.replace(b"gate", b"ga\xffe")
    for content in portable[:-40], misspelt, text[:-900], serialized[:-200], b"\xff\0", b"":
        path.write_bytes(content)
        with pytest.raises(opweld.Error, match=f"^{path}: .*(no valid StableHLO|no function)"):
            opweld.jax.compile(path)


def test_without_jax_the_error_says_what_to_install():
    program = """import sys, opweld
sys.modules["jax"] = None
try: import opweld.jax
except ImportError as error: print(isinstance(error, opweld.UnsupportedError) and error)"""
    assert b"pip install opweld[jax]" in subprocess.check_output([sys.executable, "-c", program])


def test_the_reference_lists_the_current_rows():
    page = (Path(__file__).parents[3] / "docs/reference/stablehlo.md").read_text()
    assert page.endswith(_reference.table()), f"run python -m {_reference.__name__} PAGE"
