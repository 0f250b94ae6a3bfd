"""Writes small functions in linalg and TOSA around the op that a test is about."""

import re

import numpy as np

DTYPES = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}


def tensor(spelling):
    """`4x?xf32` as a type."""
    return f"tensor<{spelling}>"


def element(spelling):
    return spelling.split("x")[-1]


def function(arguments, results, body):
    """The arguments are %a0, %a1, ..., and the body defines %r0, %r1, ..."""
    listed = ", ".join(f"%a{k}: {tensor(x)}" for k, x in enumerate(arguments))
    types = ", ".join(map(tensor, results))
    names = ", ".join(f"%r{k}" for k in range(len(results)))
    return f"func.func @f({listed}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}"


def generic(loops, inputs, outputs, body):
    """One linalg.generic on the function's arguments, with the outputs last.

    `loops` is such as "i j K", where a capital is a reduction. An operand is a pair of its type and
    its map's results. The body sees %x0, %x1, ... and defines %y0, %y1, ...
    """
    operands = [*inputs, *outputs]
    dims = ", ".join(loops.split())
    maps = ", ".join(f"affine_map<({dims}) -> ({results})>" for _, results in operands)
    kinds = ", ".join('"reduction"' if loop.isupper() else '"parallel"' for loop in loops.split())

    def group(word, first, chosen):
        names = ", ".join(f"%a{first + k}" for k in range(len(chosen)))
        return f"{word}({names} : {', '.join(tensor(x) for x, _ in chosen)})" if chosen else ""

    results = [x for x, _ in outputs]
    text = f"""{", ".join(f"%r{k}" for k in range(len(results)))} = linalg.generic
      {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      {group("ins", 0, inputs)} {group("outs", len(inputs), outputs)} {{
    ^bb0({", ".join(f"%x{k}: {element(x)}" for k, (x, _) in enumerate(operands))}):
      {body}
      linalg.yield {", ".join(f"%y{k}" for k in range(len(results)))}
        : {", ".join(map(element, results))}
    }} -> ({", ".join(map(tensor, results))})"""
    return function([x for x, _ in operands], results, text)


def inputs_of(text, dynamic=5, seed=0):
    """Random arguments for the first function, with `dynamic` for each `?`. Integers are small."""
    random = np.random.default_rng(seed)
    arrays = []
    for spelling in re.findall(r"tensor<(.*?)>", text[text.index("func.func") :].split("->")[0]):
        shape = [dynamic if size == "?" else int(size) for size in spelling.split("x")[:-1]]
        dtype = DTYPES[element(spelling)]
        if dtype.startswith("float"):
            arrays.append(random.standard_normal(shape).astype(dtype))
        else:
            arrays.append(
                np.asarray(random.integers(-1, 1 if dtype == "bool" else 9, shape), dtype)
            )
    return arrays
