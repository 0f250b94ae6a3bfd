"""What ONNX Runtime's own optimizer and quantizers make of a small network."""

import numpy as np
import onnx
import onnxruntime
import pytest
from fused import fused
from models import by_onnxruntime, check, model_of, node, random
from onnxruntime import quantization

IMAGES = [{"x": random(batch, 3, 8, 8)} for batch in (2, 5)]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.rest = iter(IMAGES)

    def get_next(self):
        return next(self.rest, None)


@pytest.fixture
def path(tmp_path):
    steps = [
        ("Conv", "x first bias", "a", {"pads": [1] * 4}),
        ("Relu", "a", "b", {}),
        ("Conv", "b depthwise", "c", {"pads": [1] * 4, "group": 16}),
        ("Sigmoid", "c", "d", {}),
        ("Mul", "c d", "e", {}),
        ("Add", "b e", "f", {}),
        ("MaxPool", "f", "g", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("GlobalAveragePool", "g", "h", {}),
        ("Flatten", "h", "i", {}),
        ("Gemm", "i square bias", "j", {"transB": 1}),
        ("LeakyRelu", "j", "k", {}),
        ("MatMul", "k last", "y", {}),
    ]
    nodes = [node(op, inputs.split(), [name], name, **attrs) for op, inputs, name, attrs in steps]
    shapes = {"first": (16, 3, 3, 3), "depthwise": (16, 1, 3, 3), "square": (16, 16)}
    shapes |= {"last": (16, 10), "bias": (16,)}
    constants = {name: random(*shape) / 4 for name, shape in shapes.items()}
    model = model_of(nodes, IMAGES[0], constants=constants, shapes={"x": ["n", 3, 8, 8]})
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def optimize(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options)


def check_file(path, ops, share):
    """To a share of the largest result."""
    model = onnx.load(path)
    assert set(ops.split()) <= {x.op_type for x in model.graph.node}
    check(model, *IMAGES, atol=share * np.abs(by_onnxruntime(model, IMAGES[1])[0]).max())


def test_fused_ops(path):
    optimize(path)
    check_file(path, "FusedConv FusedGemm QuickGelu", 1e-5)


@pytest.mark.parametrize(
    "form, ops",
    [("QDQ", "QuantizeLinear Conv"), ("QOperator", "QLinearConv QLinearAdd QGemm QLinearMatMul")],
)
def test_static_quantization(path, form, ops):
    """A last digit may move a code by a step. Weights of 7 bits keep AVX2 from saturating."""
    settings = {"activation_type": quantization.QuantType.QUInt8, "reduce_range": True}
    settings |= {"quant_format": quantization.QuantFormat[form], "per_channel": True}
    quantization.quantize_static(path, path, Calibration(), **settings)
    check_file(path, ops, 0.02)


def test_dynamic_quantization(path):
    quantization.quantize_dynamic(path, path, weight_type=quantization.QuantType.QUInt8)
    optimize(path)
    check_file(path, "ConvInteger DynamicQuantizeMatMul", 0.02)


def test_a_file_need_not_import_the_domain_of_onnxruntime():
    """ONNX Runtime runs such files."""
    model = model_of([fused("Gelu", "x")], IMAGES[0])
    del model.opset_import[0]
    check(model, IMAGES[0])
