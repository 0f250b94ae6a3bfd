"""A case for each arithmetic composite, with its formula in NumPy.

Formulas take logical float64 arrays. Gradients are central differences of the forward formula, so
they share no algebra with the expanders.
"""

from formulas import functions, norms, optimizers, pointwise, reductions, transformers

FAMILIES = [
    pointwise.pointwise,
    pointwise.rectifiers,
    pointwise.copies,
    pointwise.masks,
    pointwise.complex_numbers,
    functions.real_functions,
    functions.complex_functions,
    reductions.losses,
    reductions.class_losses,
    reductions.softmaxes,
    reductions.statistics,
    norms.layer_norms,
    norms.group_norms,
    norms.channels,
    optimizers.optimizers,
    transformers.attention,
    transformers.rotations,
    transformers.quantization,
]
CASES = [case for family in FAMILIES for case in family()]
