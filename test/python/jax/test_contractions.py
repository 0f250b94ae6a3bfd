import functools

import jax.numpy as jnp
import numpy as np
import pytest
from cases import check_exported, random_cases
from jax import lax
from programs import assert_same, check, check_text, report, sample

import opweld
import opweld.jax


def random_product(rng, dtype):
    batch, summed, rows, columns = (list(rng.integers(1, 5, rng.integers(3))) for _ in range(4))
    operands, axes = [], []
    for free in rows, columns:
        sizes = np.array(batch + summed + free, int)
        places = rng.permutation(len(sizes))
        operands.append(sample(dtype, *sizes[np.argsort(places)], seed=len(operands)))
        axes.append((places[len(batch) :][: len(summed)].tolist(), places[: len(batch)].tolist()))
    numbers = tuple(zip(*axes, strict=True))
    return functools.partial(lax.dot_general, dimension_numbers=numbers), operands


def test_products_over_any_axes():
    dtypes = [np.float32, np.complex64, np.int8, np.uint64, bool, np.float64]
    check(*random_cases(random_product, dtypes, 2), ulps=8)


def test_a_product_is_summed_in_the_wider_of_its_types():
    def f(small, half, single):
        pairs = [(small, np.int32), (half, np.float32), (single, np.float16), (single, np.float64)]
        products = [lax.dot(x, x.T, preferred_element_type=dtype) for x, dtype in pairs]
        return products, lax.dot(single[:, :0], single.T[:0]), lax.dot(single[:0], single.T)

    check(f, *(sample(dtype, 3, 40) for dtype in (np.int8, jnp.bfloat16, np.float32)), ulps=2)


def test_dot_takes_vectors_and_matrices():
    text = """func.func @main(%m: tensor<3x3xf32>, %v: tensor<3xf32>)
        -> (tensor<f32>, tensor<3xf32>, tensor<3xf32>) {
      %0 = stablehlo.dot %v, %v : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
      %1 = stablehlo.dot %m, %v : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3xf32>
      %2 = stablehlo.dot %v, %m : (tensor<3xf32>, tensor<3x3xf32>) -> tensor<3xf32>
      return %0, %1, %2 : tensor<f32>, tensor<3xf32>, tensor<3xf32>
    }"""
    check_text(text, sample(np.float32, 3, 3), sample(np.float32, 3), ulps=4)


def test_an_algorithm_rounds_the_operands_or_is_refused():
    def compiled(precision):
        return opweld.jax.compile(
            f"""func.func @main(%x: tensor<2xf32>) -> tensor<f32> {{
              %0 = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <
                lhs_precision_type = {precision}, rhs_precision_type = {precision},
                accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1,
                num_primitive_operations = 1, allow_imprecise_accumulation = false
              > : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
              return %0 : tensor<f32>
            }}"""
        )

    assert_same(compiled("bf16")(np.float32([257, 1])), [np.float32(256**2 + 1)])
    with pytest.raises(opweld.UnsupportedError, match="its algorithm must be one product"):
        compiled("tf32")


def random_convolution(rng, dtype):
    spatial = rng.choice([0, 1, 1, 2, 2, 2, 3, 4])
    features, batches = rng.choice([(1, 1), (1, 1), (2, 1), (3, 1), (1, 2)]).tolist()
    batch, channels, filters = rng.integers(1, 4, 3)
    orders = [rng.permutation(spatial + 2) for _ in range(3)]
    if rng.random() < 0.7:
        orders[0] = (
            np.array([0, spatial + 1, *range(1, spatial + 1)])
            if rng.random() < 0.5
            else np.arange(spatial + 2)
        )
    image = [batch * batches, channels * features, *rng.integers(3, 7, spatial)]
    weights = [filters * features * batches, channels, *rng.integers(1, 4, spatial)]

    def steps(highest):
        return rng.integers(1, (highest if rng.random() < 0.5 else 1) + 1, spatial).tolist()

    function = functools.partial(
        lax.conv_general_dilated,
        window_strides=steps(3),
        padding=rng.integers(-1, 5, (spatial, 2)).tolist(),
        lhs_dilation=steps(3),
        rhs_dilation=steps(2),
        dimension_numbers=lax.ConvDimensionNumbers(*(tuple(x.tolist()) for x in orders)),
        feature_group_count=features,
        batch_group_count=batches,
    )
    shapes = (
        np.array(x)[np.argsort(order)] for x, order in zip((image, weights), orders, strict=False)
    )
    return function, [sample(dtype, *shape) for shape in shapes]


def test_convolutions_with_any_attributes():
    dtypes = [*[np.float32] * 5, np.float64, np.complex64, np.int32]
    check(*random_cases(random_convolution, dtypes, 2), ulps=16)


def test_a_window_may_be_reversed():
    text = """func.func @main(%x: tensor<1x1x4xf32>, %w: tensor<1x1x2xf32>) -> tensor<1x1x3xf32> {
      %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0],
        window = {reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (tensor<1x1x4xf32>, tensor<1x1x2xf32>) -> tensor<1x1x3xf32>
      return %0 : tensor<1x1x3xf32>
    }"""
    results = opweld.jax.compile(text)(np.float32([[[1, 2, 3, 4]]]), np.float32([[[1, 10]]]))
    assert_same(results, [np.float32([[[12, 23, 34]]])])


def test_a_transposed_convolution_multiplies_no_zeros():
    x, w = sample(np.float32, 1, 8, 8, 16), sample(np.float32, 2, 2, 16, 32)
    module = check(lambda x, w: lax.conv_transpose(x, w, (2, 2), "VALID"), x, w, ulps=16)
    assert sum(k["multiply_adds"] for k in report(module)["kernels"]) == 8 * 8 * w.size


def test_run_time_sizes():
    def f(x, w):
        y = lax.conv_general_dilated(x, w, (2,), "SAME", dimension_numbers=("NWC", "WIO", "NWC"))
        return jnp.einsum("bnc,bmc->bnm", y, y), lax.conv_transpose(x, w, (2,), "SAME")

    w = sample(np.float32, 3, 2, 4)
    calls = [(sample(np.float32, *shape, 2), w) for shape in [(1, 5), (3, 8)]]
    check_exported(f, ["b, n, _", "..."], calls, ulps=16)
