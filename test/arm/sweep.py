"""Compares the bits of x86 and of Arm under QEMU, on random graphs and on descriptions."""

import argparse
import math
import random
import sys
import tarfile
from pathlib import Path

import numpy as np
from emulator import BOTH, Emulator
from harness import random_array
from random_graphs.generator import generate
from random_graphs.launch import READ, Failure, Place, Program, compile_for

import opweld

MAX_ELEMENTS = 1 << 20
RUN_TIME_SIZE = 37


def check_seed(emulator, seed):
    """Every other graph starts with a product, and half of those hold their weights."""
    case = generate(seed, only_products=seed % 2 == 1)
    graph, arrays = case.description(), case.arrays()
    if seed % 4 == 3:
        case.fixed = list(case.sizes)
        inputs = Program(compile_for(case.description(), "cpu"), arrays).inputs
        held = [k for k, tensor in enumerate(inputs) if k > 0 and tensor.role == READ]
        graph = case.replay({case.inputs[k]["name"]: arrays[k] for k in held}).graph
        arrays = [x for k, x in enumerate(arrays) if k not in held]
    place = Place.START if seed % 3 == 0 else Place.END
    emulator.assert_agrees(compile_for(graph, "cpu", arch=BOTH), arrays, 1 + seed % 5, place)


def inputs_for(text):
    """None if the graph is large, or if x86 refuses it or these inputs."""
    draw = np.random.default_rng(0)

    def array(shape, dtype):
        if "complex" in dtype:
            return (draw.standard_normal(shape) + 1j * draw.standard_normal(shape)).astype(dtype)
        # An integer may be an index.
        is_integer = "int" in dtype
        return draw.integers(0, 3, shape, dtype) if is_integer else random_array(draw, shape, dtype)

    try:
        module = compile_for(text, "cpu")
        tensors = module.inputs + module.outputs
        shapes = [[RUN_TIME_SIZE if size is None else size for size in x.shape] for x in tensors]
        if max(map(math.prod, shapes), default=0) > MAX_ELEMENTS:
            return None
        arrays = [array(shape, x.dtype) for shape, x in zip(shapes, module.inputs, strict=False)]
        Program(module, arrays).run(Place.END)
    except (opweld.Error, Failure):
        return None
    return arrays


def descriptions(places):
    """The name and text of each, from folders and archives."""
    suffixes = ".json", ".info", ".mlir"
    for place in places:
        if place.is_dir():
            paths = [path for path in sorted(place.rglob("*")) if path.suffix in suffixes]
            yield from ((str(path), path.read_text()) for path in paths)
            continue
        with tarfile.open(place) as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(suffixes):
                    yield member.name, archive.extractfile(member).read().decode()


def sample(places, count):
    files = list(descriptions(places))
    random.Random(0).shuffle(files)
    for name, text in files:
        if count > 0 and (arrays := inputs_for(text)) is not None:
            count -= 1
            yield name, text, arrays


def passes(name, check, *arguments):
    try:
        check(*arguments)
    except (AssertionError, Failure, opweld.Error) as failure:
        print(f"{name}: {failure}", flush=True)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, help="folders or archives of descriptions")
    parser.add_argument("--seeds", default="0:500", metavar="FIRST:END")
    parser.add_argument("--sample", type=int, default=500, metavar="N", help="of the descriptions")
    arguments = parser.parse_args()
    with Emulator() as emulator:

        def check_file(text, arrays):
            emulator.assert_agrees(compile_for(text, "cpu", arch=BOTH), arrays, threads=3)

        seeds = range(*map(int, arguments.seeds.split(":")))
        graphs = [passes(f"seed {seed}", check_seed, emulator, seed) for seed in seeds]
        print(f"{sum(graphs)} of {len(graphs)} random graphs have the same bits", flush=True)
        chosen = sample(arguments.places, arguments.sample)
        files = [passes(name, check_file, text, arrays) for name, text, arrays in chosen]
        print(f"{sum(files)} of {len(files)} descriptions have the same bits")
    return 0 if all(graphs + files) else 1


if __name__ == "__main__":
    sys.exit(main())
