"""Puts many layers side by side in one model, since each compilation takes time."""

import numpy as np
import pytest
from models import check, model_of, node

fixed_and_open = pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])


class Fixed:
    """An operand that the model holds."""

    def __init__(self, array, dtype=None):
        self.array = np.asarray(array, dtype)


class Layers:
    """With `is_open`, each input's axes but those in `closed` have run-time sizes."""

    def __init__(self, is_open=False, *, closed=(1,), opset=21, seed=0):
        self.is_open, self.closed, self.opset = is_open, closed, opset
        self.rng = np.random.default_rng(seed)
        self.nodes, self.inputs, self.constants, self.shapes = [], {}, {}, {}

    def data(self, *shape, dtype=np.float32):
        return self.rng.standard_normal(shape).astype(dtype)

    def weights(self, *shape, dtype=np.float32):
        return Fixed(self.data(*shape) / 2, dtype)

    def integers(self, low, high, count):
        """Both ends count."""
        return self.rng.integers(low, high, count, endpoint=True).tolist()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def _name_of(self, operand):
        name = f"x{len(self.inputs) + len(self.constants)}"
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Fixed):
            self.constants[name] = operand.array
            return name
        self.inputs[name] = operand
        if self.is_open:
            self.shapes[name] = [
                n if axis in self.closed or n == 1 else f"{name}_{axis}"
                for axis, n in enumerate(operand.shape)
            ]
        return name

    def add(self, op, *operands, outputs=1, **attrs):
        """Gives the names of the results, which say what the layer is and may be operands."""
        shapes = [getattr(x, "array", x).shape for x in operands if not isinstance(x, str | None)]
        names = [f"{len(self.nodes)}.{k} {op} {shapes} {attrs}" for k in range(outputs)]
        self.nodes.append(node(op, list(map(self._name_of, operands)), names, **attrs))
        return names

    def model(self, outputs=None):
        outputs = outputs or [name for layer in self.nodes for name in layer.output]
        given = {"constants": self.constants, "shapes": self.shapes, "opset": self.opset}
        return model_of(self.nodes, self.inputs, outputs, **given)

    def check(self, outputs=None, **options):
        return check(self.model(outputs), self.inputs, **{"atol": 1e-5, **options})
