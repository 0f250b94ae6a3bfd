"""Steps made of the composites that models use most."""

from .draft import SHORT, require

ACTIVATIONS = ["GeLU", "FastGeLU", "Sigmoid", "SiLU", "Softplus", "ReLU", "HSwish", "Erfc"]
GRADIENTS = ["GeLUGrad", "SiLUGrad", "SigmoidGrad", "TanhGrad", "ReluGrad"]


def activation(d, x):
    x = d.floating(x)
    return d.op(d.pick(ACTIVATIONS), x) if d.chance(0.7) else d.op(d.pick(GRADIENTS), x, d.like(x))


def softmax(d, x):
    x, axes = d.floating(x), d.some_axes(x)
    name = d.pick(["Softmax", "Softmax", "LogSoftmax", "SoftmaxBackward", "ReduceMean"])
    if name == "SoftmaxBackward":
        return d.op(name, d.like(x), x, dim=axes)
    return d.op(name, x, axis=axes, **{"keep_dims": d.chance(0.5)} if name == "ReduceMean" else {})


def cross_entropy(d, x):
    require(x.rank == 2)
    x = d.floating(x)
    return d.call("SoftmaxCrossEntropyWithLogits", x, d.like(x))


def layer_norm(d, x):
    x, axis = d.floating(x), d.axis(x)
    gamma = d.input(x.shape[axis:], x.dtype)
    has_gradient = not d.has_batch and d.chance(0.4)
    if d.chance(0.4):
        y, rstd = d.call("RmsNorm", x, gamma)
        return d.call("RmsNormGrad", d.like(x), x, rstd, gamma)[::-1] if has_gradient else [rstd, y]
    axes = {"begin_norm_axis": axis, "begin_params_axis": axis}
    y, mean, variance = d.call("LayerNorm", x, gamma, d.like(gamma), epsilon=1e-5, **axes)
    if has_gradient:
        return d.call("LayerNormGrad", x, d.like(x), variance, mean, gamma, **axes)[::-1]
    return [mean, variance, y]


def batch_norm(d, x):
    """Over many rows of channels that come last, its moments are merged from blocks."""
    require(x.rank in (2, 4))
    x, layout = d.floating(x), d.pick(["NCHW", "NHWC"])
    channels = [x.shape[1 if layout == "NCHW" else -1]]
    gamma = d.input(channels, x.dtype)
    if d.has_batch or d.chance(0.2):
        return d.op("BiasAdd", x, gamma, data_format=layout)
    if d.chance(0.15):
        return d.op("BiasAddGrad", x, data_format=layout)
    attrs = {"is_training": True, "epsilon": 1e-5, "data_format": layout}
    beta, *running = (d.input(channels, x.dtype) for _ in range(3))
    y, *_, mean, rstd = d.call("BatchNorm", x, gamma, beta, *running, momentum=0.1, **attrs)
    if d.chance(0.3):
        return d.call("BatchNormGrad", d.like(x), x, gamma, mean, rstd, **attrs)[::-1]
    return [mean, rstd, y]


def variance(d, x):
    """In primitives, which the same rewrite must recognise."""
    require(not d.has_batch and x.rank > 1)
    if d.chance(0.7):
        order = sorted(range(x.rank), key=lambda axis: -d.case.value(x.shape[axis]))
        x = d.op("Transpose", x, perm=order) if order != sorted(order) else x
    x, axes = d.floating(x), list(range(x.rank - 1))
    centred = d.op("Sub", x, d.op("ReduceMean", x, axis=axes, keep_dims=True))
    return [d.op("ReduceSum", d.op("Mul", centred, centred), axis=axes), centred]


def selection(d, x):
    require(min(d.case.values(x.shape)) > 0)
    if d.chance(0.5):
        name = d.pick(["Argmax", "ArgMinWithValue"])
        return d.call(name, d.floating(x), axis=d.axis(x))
    require(d.axes(x))
    count = d.pick([k for k in SHORT if k <= d.case.value(x.shape[-1])])
    return d.call("TopK", d.number(x), k=count)[::-1]


def sort(d, x):
    return d.call("Sort", x, axis=d.axis(x), descending=d.chance(0.5))[:: d.pick([1, -1])]


def running_total(d, x):
    if d.chance(0.4):
        return d.call(d.pick(["Cummax", "Cummin"]), x, axis=d.axis(x))[:: d.pick([1, -1])]
    attrs = {"axis": d.axis(x), "exclusive": d.chance(0.5), "reverse": d.chance(0.5)}
    if d.chance(0.5):
        return d.op("CumulativeLogsumexp", d.floating(x), **attrs)
    return d.op("CumProd", d.number(x), **attrs)


def scatter_into(d, x):
    if d.chance(0.5):
        axis, reduction = d.axis(x), d.pick(["none", "none", "add", "mul", "max", "min"])
        shape = [d.pick(SHORT) if k == axis else size for k, size in enumerate(x.shape)]
        operands = d.indices(shape, x.shape[axis]), d.input(shape, x.dtype)
        return d.op("TensorScatterElements", x, *operands, axis=axis, reduction=reduction)
    require(not d.has_batch)
    count = d.pick(SHORT)
    target, indices = d.input([count, *x.shape[1:]], x.dtype), d.indices([x.shape[0], 1], count)
    name = d.pick(["Update", "Update", "Sub", "Mul", "Max", "Min"])
    return d.op(f"TensorScatter{name}", target, indices, x)


def optimizer(d, x):
    x = d.floating(x)
    w, m, v = (d.input(x.shape, x.dtype) for _ in range(3))
    if d.chance(0.5):
        return d.op("ApplyMomentum", w, m, 0.1, x, 0.9)
    return d.call("AdamWeightDecay", w, m, v, 0.1, 0.9, 0.99, 1e-6, 0.01, x)


def sparse_sum(d, x):
    require(not d.has_batch and x.rank <= 2 and all(isinstance(size, int) for size in x.shape))
    rows, stored = d.pick(SHORT), x.shape[0]
    starts = d.indices([rows + 1], stored, ascending=True)
    columns = d.input([stored], starts.dtype, below=4)
    attrs = {"dense_shape": [rows, 4, *x.shape[1:]], "axis": [1]}
    return d.op("CSRReduceSum", starts, columns, d.cast(x, "float32"), **attrs)


STEPS = {activation: 3, softmax: 4, cross_entropy: 0.7, layer_norm: 3, batch_norm: 2}
STEPS |= {variance: 3, selection: 1.5, optimizer: 0.7, sparse_sum: 1.2}
STEPS |= {sort: 1, running_total: 1.5, scatter_into: 2}
