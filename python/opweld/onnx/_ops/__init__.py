"""The rows of all families of ops."""

from opweld.onnx._node import Rows
from opweld.onnx._ops import (
    activations,
    constants,
    control,
    einsum,
    elementwise,
    indexing,
    products,
    reductions,
    slices,
    views,
)

ROWS: Rows = {
    **activations.ROWS,
    **constants.ROWS,
    **control.ROWS,
    **einsum.ROWS,
    **elementwise.ROWS,
    **indexing.ROWS,
    **products.ROWS,
    **reductions.ROWS,
    **slices.ROWS,
    **views.ROWS,
}
