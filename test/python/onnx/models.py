"""Makes small models, and compares opweld's results for them with ONNX Runtime's."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import opweld

node = helper.make_node


def random(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def model_of(nodes, inputs, outputs=None, *, constants=None, shapes=None, opset=21, **fields):
    """`inputs` and `constants` are arrays by name. `shapes` gives some inputs run-time sizes, as in
    {"x": ["batch", 4]}. The outputs are by default those of the last node."""
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(x.dtype), (shapes or {}).get(name, x.shape)
        )
        for name, x in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(x) for x in outputs or nodes[-1].output if x]
    stored = [numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()]
    opsets = {x.domain: 1 for x in nodes} | {"": opset}
    return helper.make_model(
        helper.make_graph(nodes, "model", declared, results, stored),
        opset_imports=[helper.make_opsetid(*x) for x in opsets.items()],
        **{"ir_version": 10, **fields},
    )


def parsed(text, opset=21):
    """From ONNX's text form of a graph, and of any functions in the domain `local`."""
    imports = f'["" : {opset}, "local" : 1, "com.microsoft" : 1]'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}>\n{text}")


def by_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def by_reference(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


def check(model, *calls, oracle=by_onnxruntime, rtol=1e-5, atol=1e-6):
    """Compiles once, and compares for each call's inputs, which are arrays by name."""
    module = opweld.compile(model)
    for inputs in calls:
        results = module(*(inputs[x.name] for x in module.inputs))
        for x, result, expected in zip(module.outputs, results, oracle(model, inputs), strict=True):
            expected = np.asarray(expected)
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), x.name
            if result.dtype.kind in "biu":
                np.testing.assert_array_equal(result, expected, x.name)
            else:
                wide = [array.astype(np.float64) for array in (result, expected)]
                np.testing.assert_allclose(*wide, rtol=rtol, atol=atol, err_msg=x.name)
    return module
