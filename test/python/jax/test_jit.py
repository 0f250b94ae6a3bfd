import dataclasses
import operator
import pickle
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from programs import QUICK, assert_same

import opweld
from benchmarks.jax_models import ConvNet, Transformer, steps
from opweld.jax import jit


def assert_as_in_jax(function, *args, ulps=0, **keywords):
    got = jit(function, **keywords)(*args)
    expected = jax.jit(function, compiler_options=QUICK, **keywords)(*args)
    assert jax.tree.map(jax.typeof, got) == jax.tree.map(jax.typeof, expected)
    assert all(isinstance(x, jax.Array) for x in jax.tree.leaves(got))
    assert_same([np.asarray(x) for x in jax.tree.leaves(got)], expected, ulps)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class State:
    count: jax.Array
    name: str = dataclasses.field(metadata={"static": True})


@pytest.mark.parametrize("has_x64", [False, True])
def test_pytrees_numbers_and_numpy_arrays_have_the_types_of_jax(has_x64):
    table = jnp.arange(1000.0)

    def f(tree, state, unused):
        x, half, (real, whole, flag, z) = tree["x"], tree["half"], tree["numbers"]
        weak = half * real, real * 2, whole + 1, ~flag, z + 1, 3.5
        return (
            {"sum": x + table[:6].reshape(3, 2), "same": x},
            weak,
            State(state.count, "new"),
            None,
        )

    tree = {"x": np.arange(6.0).reshape(2, 3).T, "half": jnp.ones(2, jnp.bfloat16)}
    with jax.enable_x64(has_x64):
        assert_as_in_jax(f, tree | {"numbers": (0.1, 7, True, 1j)}, State(np.int64(2), ""), table)


def test_a_result_does_not_share_memory_with_a_numpy_argument():
    x = np.zeros(64, np.float32)
    y = jit(lambda x: x)(x)
    x += 1
    assert not y.any()


def test_it_traces_once_for_each_signature_and_configuration():
    traces = []

    @jit(static_argnames="power", threads=1)
    def f(x, power, *, shift=0):
        """Raises."""
        traces.append(power)
        return x**power + shift

    x = jnp.full(2, 3, np.int32)
    calls = [
        f(x, 2),
        f(np.int32([3, 3]), 2),
        f(x, 3),
        f(x, power=2, shift=1),
        f(x, 2.0),
        f(x[:1], 2),
    ]
    assert [y.tolist() for y in calls] == [[9, 9], [9, 9], [27, 27], [10, 10], [9, 9], [9]]
    assert (calls[4].dtype, len(traces)) == (np.float32, 5)
    with jax.numpy_rank_promotion("raise"):
        f(x, 2)
    assert (len(traces), f.__name__, f.__doc__) == (6, "f", "Raises.")


def test_methods_and_donated_arguments():
    class Layer:
        scale = 3

        @jit(static_argnums=0, donate_argnums=1)
        def __call__(self, x):
            return x * self.scale

    assert Layer()(jnp.ones(2)).tolist() == [3, 3]


def test_it_can_be_pickled():
    assert pickle.loads(pickle.dumps(jit(operator.mul, static_argnums=1)))(2, 3) == 6


def test_only_a_ref_from_outside_is_an_effect():
    def f(x):
        ref = jax.new_ref(x)
        ref[0] = 5
        return ref[...]

    assert jit(f)(jnp.arange(2)).tolist() == [5, 1]
    with pytest.raises(opweld.UnsupportedError, match="side effect"):
        jit(lambda ref: ref[...])(jax.new_ref(jnp.arange(2)))


def test_keys_go_in_and_out():
    def f(key):
        key, other = jax.random.split(key)
        return key, jax.random.uniform(other, (5,))

    (key, numbers), expected = jit(f)(jax.random.key(1)), f(jax.random.key(1))
    assert key == expected[0]
    np.testing.assert_array_equal(numbers, expected[1])


def test_the_gradient_of_an_integer_has_no_elements():
    f = jit(jax.grad(lambda n, x: n * x, (0, 1), allow_int=True))
    none, slope = f(3, 2.0)
    assert (none.dtype, slope) == (jax.dtypes.float0, 3)
    assert jit(lambda tangent, x: -x)(none, 1) == -1


def test_under_a_transformation_jax_traces_the_function():
    square = jit(lambda x: x * x)
    assert jax.jit(jax.vmap(jax.grad(square)))(jnp.arange(2.0)).tolist() == [0, 2]
    assert jax.grad(lambda x: jit(lambda: square(x))())(3.0) == 6
    assert jit(jax.grad(square))(4.0) == 8


def test_the_module_of_a_call_can_be_saved(tmp_path):
    f = jit(lambda tree, n: tree["a"] * n - tree["b"], static_argnums=1)
    vector = jax.ShapeDtypeStruct((2,), np.float32)
    module = f.module({"b": vector, "a": vector}, 3)
    assert module is f.module({"a": jnp.zeros(2), "b": jnp.zeros(2)}, 3)
    module.save(tmp_path / "f.weld")
    [y] = opweld.load(tmp_path / "f.weld")(np.float32([1, 2]), np.float32([1, 1]))
    assert y.tolist() == [2, 5]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: jax.jit(lambda: jax.debug.print("{}", x))(), r"test_jit.py.*side effect"),
        (lambda x: jax.pure_callback(np.sin, x, x), "cannot call back"),
        (lambda x: jax.lax.while_loop(lambda y: y < 9, lambda y: y * 2, x), "data"),
    ],
)
def test_effects_and_loops_on_data_are_refused(function, message):
    with pytest.raises(opweld.UnsupportedError, match=message):
        jit(function)(1.0)


def test_wrong_arguments_get_the_errors_of_jax():
    with pytest.raises(TypeError, match="at path x"):
        jit(lambda x: x)("text")
    with pytest.raises(ValueError, match="Non-hashable static arguments"):
        jit(lambda x: 0, static_argnums=0)([1])
    with pytest.raises(TypeError, match="in_shardings"):
        jit(abs, in_shardings=None)


@pytest.mark.parametrize(
    "model",
    [
        Transformer(2, 5, 8, 2, 2, 11, is_scanned=True),
        ConvNet(3, 16, (20,), "NCHW", is_separable=True),
    ],
)
def test_a_step_of_training(model):
    function, arguments = steps(model)["gradient"]
    got = jax.tree.leaves(jit(function)(*arguments))
    expected = jax.tree.leaves(jax.jit(function, compiler_options=QUICK)(*arguments))
    np.testing.assert_allclose(*(np.concatenate(x, None) for x in (got, expected)), 1e-4, 1e-5)


def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch):
    root = Path(__file__).resolve().parents[3]
    monkeypatch.chdir(tmp_path)
    assert runpy.run_path(str(root / "test/docs/pages.py"))["run_examples"](
        root / "docs/guide/jax.md"
    )
