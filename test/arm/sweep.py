"""Compares the bits of x86 and of Arm under QEMU, on random graphs and on descriptions."""

import argparse
import sys
from pathlib import Path

from descriptions import passes, sweep
from emulator import BOTH, Emulator
from random_graphs.generator import generate
from random_graphs.launch import READ, Place, Program, compile_for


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, help="folders or archives of descriptions")
    parser.add_argument("--seeds", default="0:500", metavar="FIRST:END")
    parser.add_argument("--sample", type=int, default=500, metavar="N", help="of the descriptions")
    arguments = parser.parse_args()
    with Emulator() as emulator:

        def check_file(sample):
            module = compile_for(sample.text, "cpu", arch=BOTH)
            emulator.assert_agrees(module, sample.arrays, threads=3)

        seeds = range(*map(int, arguments.seeds.split(":")))
        graphs = [passes(f"seed {seed}", check_seed, emulator, seed) for seed in seeds]
        print(f"{sum(graphs)} of {len(graphs)} random graphs have the same bits", flush=True)
        files_agree = sweep(arguments.places, check_file, arguments.sample)
    return 0 if all(graphs) and files_agree else 1


if __name__ == "__main__":
    sys.exit(main())
