"""Draws the values of a case's inputs.

Beside its name, shape and dtype, an input's entry may have:

    below      indices, of which some are out of this range; sorted if `ascending`
    first      positions that count up from this
    mask       a pattern of MASKS; `values` has the element for a hidden key, then for a seen one
    style      that of this input, whatever the others have; only here can it be "nans"
    scale      a factor for floats, so that a long sum of products stays near 1
    poisoned   one or two elements are not finite, or make a product overflow
"""

import ml_dtypes
import numpy as np
from reference import is_float

STYLES = {"plain": 0.55, "whole": 0.2, "wide": 0.1, "special": 0.15}


def _tiles(random, shape, row, key):
    height, width = random.choice([6, 16, 48, 64], 2)
    return (random.random(shape) < 0.5)[..., row // height, key // width]


def _padding(random, shape, row, key):
    end = random.integers(0, shape[-1], (*shape[:-2], 1, 1), endpoint=True)
    return key < end if random.random() < 0.7 else key >= end


# Which keys each row sees. A few stray keys or holes keep a tile from being uniform.
MASKS = {
    "causal": lambda random, shape, row, key: key <= row,
    "cached": lambda random, shape, row, key: key <= row + shape[-1] - shape[-2],
    "band": lambda random, shape, row, key: abs(key - row) <= random.integers(40),
    "random": lambda random, shape, row, key: random.random(shape) < random.random(),
    "strays": lambda random, shape, row, key: (key <= row) ^ (random.random(shape) < 0.001),
    "tiles": _tiles,
    "padding": _padding,
}


def _mask(random, shape, pattern):
    row, key = np.ogrid[: shape[-2], : shape[-1]]
    is_seen = np.broadcast_to(MASKS[pattern](random, shape, row, key), shape).copy()
    if random.random() < 0.25:
        is_seen[random.random(shape[:-1]) < random.choice([0.02, 0.3, 1])] = False
    return is_seen


def _poison(random, array):
    """Mostly late along each axis, where masks hide the most."""
    for _ in range(random.integers(1, 3)):
        place = tuple(size - 1 - int(size * random.random() ** 2) for size in array.shape)
        largest = float(ml_dtypes.finfo(array.dtype).max)
        array[place] = random.choice([np.nan, np.inf, -np.inf, largest])


def _plant_nans(random, array):
    """Of any sign and payload, so half of them are signalling."""
    bits = array.view(f"u{array.itemsize}")
    exponent = np.array(np.inf, array.dtype).view(bits.dtype)
    nans = random.integers(0, np.iinfo(bits.dtype).max, array.shape, bits.dtype) | exponent
    np.copyto(bits, nans, where=random.random(array.shape) < 0.5)


def _numbers(random, shape, dtype, style, scale):
    if not is_float(dtype):
        limits = np.iinfo(dtype)
        if style == "wide":
            return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        array, special = random.integers(-9, 10, shape), [limits.min, limits.max]
    else:
        limits = ml_dtypes.finfo(dtype)
        special = [np.nan, np.inf, -np.inf, 0, -0.0, limits.max, limits.smallest_subnormal]
        array = np.asarray(random.standard_normal(shape))
        if style == "whole":
            array = np.round(array * 2)
        elif style == "wide":
            array = array * 10.0 ** random.integers(-4, 5, shape)
        array = array * scale
    array = np.asarray(array).astype(dtype)
    if style == "special" and array.size:
        places = random.integers(array.size, size=3)
        array.flat[places] = random.choice(np.array(special, dtype), 3)
    if style == "nans" and is_float(dtype):
        _plant_nans(random, array)
    return array


@np.errstate(all="ignore")
def _array(random, case, entry, style):
    shape, dtype = case.values(entry["shape"]), entry["dtype"]
    if "below" in entry:
        indices = random.integers(-1, case.value(entry["below"]) + 1, shape).astype(dtype)
        return np.sort(indices) if entry.get("ascending") else indices
    if "first" in entry:
        return (entry["first"] + np.arange(np.prod(shape))).reshape(shape).astype(dtype)
    if "mask" in entry:
        hidden, seen = entry["values"]
        return np.where(_mask(random, shape, entry["mask"]), seen, hidden).astype(dtype)
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    array = _numbers(random, shape, dtype, entry.get("style", style), entry.get("scale", 1))
    if entry.get("poisoned") and is_float(dtype) and array.size:
        _poison(random, array)
    return array


def draw_arrays(case):
    random = np.random.default_rng(case.seed)
    style = random.choice(list(STYLES), p=list(STYLES.values()))
    return [_array(random, case, entry, style) for entry in case.inputs]
