import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from programs import assert_same, check, check_text, sample

import opweld.jax

EDGES = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999997, 1e-5, 7e4, np.inf, -np.inf, np.nan]
COMPARISONS = [lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge]


def each(functions, *operands):
    return {f.__name__: f(*operands) for f in functions}


def all_pairs(numbers, dtype):
    return [x.ravel().astype(dtype) for x in np.meshgrid(numbers, numbers)]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_integers_wrap_shift_and_divide_by_zero_as_in_xla(dtype):
    info = np.iinfo(dtype)
    numbers = [0, 1, 3, info.bits - 1, info.bits, info.min, info.max, info.max // 3]
    numbers = np.array(numbers + [-1, -7] * (info.min < 0), dtype)
    binary = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.mulhi]
    binary += [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]
    binary += [lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, *COMPARISONS]
    unary = [lax.neg, lax.sign, lax.bitwise_not, lax.population_count, lax.clz, lax.square]
    check(lambda x, y: each(binary, x, y) | each(unary, x), *all_pairs(numbers, dtype))


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float32])
def test_exact_functions_of_floats_keep_zeros_infinities_and_nan(dtype):
    def f(x, y):
        unary = [lax.sign, lax.floor, lax.ceil, lax.round, jnp.rint, lax.abs, lax.is_finite]
        casts = {str(t): x.astype(t) for t in (bool, np.int8, np.uint32, np.float16)}
        return each(unary, x) | each([lax.rem, *COMPARISONS], x, y) | casts

    check(f, *all_pairs(EDGES, dtype))


def test_real_functions():
    functions = [lax.exp, lax.expm1, lax.log, lax.log1p, lax.sqrt, lax.rsqrt, lax.cbrt, lax.sin]
    functions += [lax.cos, lax.tan, lax.tanh, lax.sinh, lax.cosh, lax.asin, lax.acos, lax.atan]
    functions += [lax.asinh, lax.atanh, lax.erf, lax.erfc, lax.erf_inv, lax.logistic, lax.lgamma]
    functions += [lax.digamma, lax.bessel_i1e]
    binary = [lax.pow, lax.atan2, lax.nextafter]

    def f(x, y):
        shifted = lax.acosh(x + 1), lax.zeta(x + 2, y)
        return each(functions, x), each(binary, x, y), shifted

    x = np.linspace(0.05, 0.9, 16, dtype=np.float32)
    check(f, x, x[::-1], ulps=16)


def test_complex_numbers():
    unary = [lax.exp, lax.log, lax.sqrt, lax.tanh, lax.abs, lax.sign, lax.conj, lax.real, lax.imag]
    binary = [lax.add, lax.mul, lax.div, lax.pow, lax.atan2, lax.max, lax.min, lax.eq, lax.ne]

    def f(x, y):
        casts = x.astype(np.complex128), x.real.astype(np.int8).astype(x.dtype), x[0] * 2j
        return each(unary, x), each(binary, x, y), jnp.where(x.real > 0, x, y), casts

    check(f, sample(np.complex64, 8), sample(np.complex64, 8, seed=1), ulps=1 << 5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_reduced_precision_rounds_overflows_and_flushes(dtype):
    x = np.concatenate([EDGES, sample(np.float32, 40) * np.logspace(-3, 3, 40)])
    formats = [(5, 10), (8, 7), (4, 3), (2, 1), (1, 2), (3, 0), (11, 52)]
    with np.errstate(over="ignore"):
        check(lambda x: [lax.reduce_precision(x, *bits) for bits in formats], x.astype(dtype))


def test_bit_casts_split_and_join_elements():
    def f(x):
        types = [np.float32, np.uint32, np.uint8, np.int16, np.uint64]
        return [lax.bitcast_convert_type(x, t) for t in types], x[0, 0].reshape(1).view(np.uint8)

    check(f, sample(np.int32, 3, 2))


def test_bit_casts_to_bools_and_back():
    module = opweld.jax.compile("""
    func.func @main(%x: tensor<2xi8>) -> (tensor<2x8xi1>, tensor<2xui8>) {
      %0 = stablehlo.bitcast_convert %x : (tensor<2xi8>) -> tensor<2x8xi1>
      %1 = stablehlo.bitcast_convert %0 : (tensor<2x8xi1>) -> tensor<2xui8>
      return %0, %1 : tensor<2x8xi1>, tensor<2xui8>
    }""")
    x = np.array([5, -3], np.int8)
    bits = np.unpackbits(x.view(np.uint8), bitorder="little").reshape(2, 8)
    assert_same(module(x), [bits.astype(bool), x.view(np.uint8)])


def test_total_order_bool_arithmetic_and_chlo_broadcasts():
    x, y = all_pairs([*EDGES, -np.nan], np.float32)
    text = """
    !f = tensor<196xf32>
    !b = tensor<196xi1>
    func.func @main(%x: !f, %y: !f, %m: tensor<2x3xi32>, %v: tensor<3xi32>)
        -> (!b, !b, !b, tensor<2x3xi32>, tensor<2x3xi1>) {
      %0 = stablehlo.compare LT, %x, %y, TOTALORDER : (!f, !f) -> !b
      %1 = chlo.is_neg_inf %x : !f -> !b
      %2 = stablehlo.add %0, %1 : !b
      %3 = stablehlo.multiply %0, %1 : !b
      %4 = chlo.broadcast_subtract %m, %v {broadcast_dimensions = array<i64: 1>}
        : (tensor<2x3xi32>, tensor<3xi32>) -> tensor<2x3xi32>
      %5 = chlo.broadcast_compare %v, %m {broadcast_dimensions = array<i64: 1>,
        comparison_direction = #chlo<comparison_direction GT>}
        : (tensor<3xi32>, tensor<2x3xi32>) -> tensor<2x3xi1>
      return %0, %2, %3, %4, %5 : !b, !b, !b, tensor<2x3xi32>, tensor<2x3xi1>
    }"""
    check_text(text, x, y, sample(np.int32, 2, 3), sample(np.int32, 3))


def test_threefry_gives_the_same_bits():
    def f(seed):
        first, second = jax.random.split(jax.random.key(seed))
        return jax.random.bits(first, (9,)), jax.random.uniform(second, (2, 3), np.float32)

    check(f, np.uint32(7))
