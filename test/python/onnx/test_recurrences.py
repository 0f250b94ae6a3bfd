"""RNN, GRU and LSTM, against ONNX Runtime and ONNX's reference."""

import numpy as np
import pytest
from layers import Layers, fixed_and_open
from models import by_reference

import opweld

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, FEATURES, HIDDEN = 3, 4, 2, 5


def add(layers, op, direction, lengths=None, **attrs):
    count, width = 1 + (direction == "bidirectional"), GATES[op] * HIDDEN
    order = [1, 0, 2] if attrs.get("layout") else [0, 1, 2]
    x = layers.data(STEPS, BATCH, FEATURES).transpose(order)
    weights = [
        layers.weights(count, *shape) for shape in ([width, FEATURES], [width, HIDDEN], [2 * width])
    ]
    states = [layers.data(count, BATCH, HIDDEN).transpose(order) for _ in range(1 + (op == "LSTM"))]
    peepholes = [layers.weights(count, 3 * HIDDEN)] * (op == "LSTM")
    operands = x, *weights, lengths, *states, *peepholes
    layers.add(
        op, *operands, outputs=1 + len(states), direction=direction, hidden_size=HIDDEN, **attrs
    )


@fixed_and_open
@pytest.mark.parametrize("op", GATES)
def test_sequences_of_several_lengths_in_both_directions(op, is_open):
    layers = Layers(is_open, closed=(0, 2), opset=11)
    own = {"GRU": {"linear_before_reset": int(is_open)}, "LSTM": {"input_forget": int(is_open)}}
    add(layers, op, "bidirectional", np.array([3, 1, 0, 2], np.int32), **own.get(op, {}))
    layers.check()


def test_activations_take_their_parameters_in_turn():
    layers = Layers()
    given = {"activation_alpha": [0.3, 0.8], "activation_beta": [0.4, 1.5], "clip": 0.7}
    add(layers, "LSTM", "reverse", activations=["HardSigmoid", "Softsign", "ScaledTanh"], **given)
    add(layers, "GRU", "forward", activations=["Affine", "Elu"], **given)
    layers.check()


def test_the_batch_may_come_first():
    layers = Layers()
    add(layers, "LSTM", "bidirectional", layout=1)
    layers.check(oracle=by_reference)


def test_a_run_time_length_is_refused():
    layers = Layers(True, closed=(1, 2))
    add(layers, "GRU", "forward")
    with pytest.raises(opweld.UnsupportedError, match="must be fixed"):
        opweld.compile(layers.model())
