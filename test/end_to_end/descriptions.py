"""Compares a GPU's bits with the CPU's on folders and archives of descriptions, in one process.

NAME.inputs.npz beside a description holds its inputs. Otherwise they are drawn.
"""

import argparse
import collections
import itertools
import math
import random
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
from harness import assert_same_bits, random_array
from random_graphs.launch import Failure, Place, Program, compile_for

import opweld

MAX_ELEMENTS = 1 << 20
RUN_TIME_SIZE = 37
SUFFIXES = ".json", ".info", ".mlir"


class Description(NamedTuple):
    name: str
    text: str
    recorded_inputs: Path | None = None


class Sample(NamedTuple):
    """A description, with what this machine's CPU gave for `arrays`."""

    name: str
    text: str
    arrays: list
    results: dict


def _descriptions_in(place):
    if not place.is_dir():
        with tarfile.open(place) as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(SUFFIXES):
                    yield Description(member.name, archive.extractfile(member).read().decode())
        return
    for path in sorted(place.rglob("*")):
        if path.suffix in SUFFIXES:
            inputs = path.with_suffix(".inputs.npz")
            yield Description(str(path), path.read_text(), inputs if inputs.exists() else None)


def _recorded(path, tensors):
    with np.load(path) as file:
        arrays = [file[str(k)] for k in range(len(tensors))]
    arrays = [x.view(ml_dtypes.bfloat16) if x.dtype.kind == "V" else x for x in arrays]
    return [x.astype(tensor.dtype) for x, tensor in zip(arrays, tensors, strict=True)]


def _drawn(shapes, tensors, is_tame):
    draw = np.random.default_rng(0)

    def array(shape, dtype):
        if "complex" in dtype:
            return draw.standard_normal(shape) + 1j * draw.standard_normal(shape)
        if "int" in dtype:  # It may be an index.
            return draw.integers(0, 3, shape)
        is_unit = is_tame and "float" in dtype
        return draw.uniform(0.1, 0.9, shape) if is_unit else random_array(draw, shape, dtype)

    return [np.asarray(array(s, x.dtype), x.dtype) for s, x in zip(shapes, tensors, strict=False)]


def _run_on_cpu(description, max_elements):
    """None if it is too large. A NaN equals any other, so inputs that give some are drawn anew."""
    name, text, recorded = description
    module = compile_for(text, "cpu")
    tensors = module.inputs + module.outputs
    shapes = [[RUN_TIME_SIZE if size is None else size for size in x.shape] for x in tensors]
    if max(map(math.prod, shapes), default=0) > max_elements:
        return None
    for is_tame in False, True:
        inputs = module.inputs
        arrays = _recorded(recorded, inputs) if recorded else _drawn(shapes, inputs, is_tame)
        results = Program(module, arrays).run(Place.END)
        if recorded or not any((y != y).any() for y in results.values()):
            break
    return Sample(name, text, arrays, results)


def samples(places, left_out, max_elements=MAX_ELEMENTS):
    """In a random order. The counter `left_out` gets the reasons for the rest."""
    descriptions = [found for place in places for found in _descriptions_in(place)]
    random.Random(0).shuffle(descriptions)
    for description in descriptions:
        try:
            sample = _run_on_cpu(description, max_elements)
        except (opweld.Error, Failure):
            left_out["refused on the CPU"] += 1
            continue
        if sample:
            yield sample
        else:
            left_out["too large"] += 1


def passes(name, check, *arguments):
    try:
        check(*arguments)
    except (AssertionError, Failure, opweld.Error) as failure:
        print(f"{name}: {failure}", flush=True)
        return False
    return True


def sweep(places, check, count=None, max_elements=MAX_ELEMENTS):
    """Whether `check` passes on `count` samples, or on all."""
    left_out = collections.Counter()
    chosen = itertools.islice(samples(places, left_out, max_elements), count)
    verdicts = [passes(sample.name, check, sample) for sample in chosen]
    rest = "".join(f"; {number} are {reason}" for reason, number in left_out.items())
    print(f"{sum(verdicts)} of {len(verdicts)} descriptions have the same bits{rest}")
    return all(verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="folders or archives")
    parser.add_argument("--target", default="cuda-sim", choices=["cuda-sim", "cuda"])
    parser.add_argument("--sample", type=int, metavar="N", help="take only so many")
    parser.add_argument("--max-elements", type=int, default=MAX_ELEMENTS, metavar="N")
    arguments = parser.parse_args()

    def check(sample):
        found = Program(compile_for(sample.text, arguments.target), sample.arrays).run(Place.END)
        for name, expected in sample.results.items():
            assert_same_bits(found[name], expected, name)

    return 0 if sweep(arguments.places, check, arguments.sample, arguments.max_elements) else 1


if __name__ == "__main__":
    sys.exit(main())
