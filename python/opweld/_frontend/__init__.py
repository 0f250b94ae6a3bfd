"""What the front doors for ONNX and StableHLO build their graphs with.

A door maps its format's ops onto `Value`'s methods, which are the `gk` primitives, and onto the op
table, through `Builder.composite`. The compiler checks each step and infers its type. What both
formats need beyond that is here once: contractions, complex matrices and Fourier transforms.
"""

from opweld._frontend.builder import Builder
from opweld._frontend.refusals import Refusals
from opweld._frontend.sizes import Shape, Size
from opweld._frontend.value import Operand, Value

__all__ = ["Builder", "Operand", "Refusals", "Shape", "Size", "Value"]
