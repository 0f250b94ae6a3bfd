"""Convolutions, their transposes and pooling, over one to three axes."""

from .draft import require
from .operands import operand
from .products import TYPES

SIDES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 14, 16, 17, 19, 28, 33, 50, 65]
SPATIAL_AXES = {3: "W", 4: "HW", 5: "DHW"}


def _laid_out(d, first, channels, sides):
    return [first, *sides, channels] if d.has_channels_last else [first, channels, *sides]


def image(d):
    rank = d.pick([1, 2, 2, 2, 2, 3])
    sides = d.random.choices({1: [*SIDES, 127, 300], 2: SIDES, 3: SIDES[:9]}[rank], k=rank)
    batch = d.pick([1, 1, 2, 3])
    channels = d.edge(min(d.limit // d.elements([batch, *sides]), d.pick([4, 33, 65, 300])))
    return operand(d, d.first_shape(_laid_out(d, batch, channels, sides)), d.pick(TYPES))


def _parts(d, x):
    """The channels of x, its sides and its format."""
    require(x.rank in SPATIAL_AXES and 0 not in d.case.values(x.shape))
    layout = "".join(_laid_out(d, "N", "C", SPATIAL_AXES[x.rank]))
    if d.has_channels_last:
        return x.shape[-1], d.case.values(x.shape[1:-1]), layout
    return x.shape[1], d.case.values(x.shape[2:]), layout


def _for_each(d, sides, choices):
    """Often the same for all."""
    drawn = d.random.choices(choices, k=len(sides))
    return d.pick([drawn, drawn[:1] * len(sides)])


def _sliding(d, sides, dilations):
    """A window, how far it reaches along each axis, and its attrs."""
    window = _for_each(d, sides, [1, 1, 2, 3, 3, 3, 4, 5, 7][: 6 if len(sides) == 3 else None])
    dilation = _for_each(d, sides, dilations)
    reach = [(size - 1) * step + 1 for size, step in zip(window, dilation, strict=True)]
    same = [size // 2 for size in reach for _ in range(2)]
    pads = d.pick([same, same, [0] * len(same), [d.random.randint(0, most) for most in same]])
    attrs = {"stride": _for_each(d, sides, [1, 1, 1, 2, 2, 3]), "pad_list": pads}
    return window, reach, attrs | ({"dilation": dilation} if max(dilation) > 1 else {})


def _require_fit(sides, reach, pads):
    """For a run-time size, only the call would refuse."""
    require(all(reach[k] <= side + sum(pads[2 * k : 2 * k + 2]) for k, side in enumerate(sides)))


def _channels(d, x, channels, window):
    """The number of groups, and the channels that each reads and writes."""
    groups = 1
    if isinstance(channels, int) and d.chance(0.5):
        groups = d.pick([channels] * 3 + [n for n in (2, 3, 4, 8, 16) if channels % n == 0])
    if groups == channels > 1:
        return groups, 1, d.pick([1, 1, 1, 2])
    most = min(
        d.work // d.elements([*x.shape, *window]),
        d.limit // d.elements([channels, *window]),
        d.limit * d.elements([channels]) // d.elements([groups, *x.shape]),
    )
    out = d.edge(min(most, 300))
    return (1, channels, d.size(out)) if groups == 1 else (groups, channels // groups, out)


def convolution(d, x):
    (channels, sides, layout), x = _parts(d, x), d.floating(x)
    window, reach, attrs = _sliding(d, sides, [1, 1, 1, 1, 2, 3])
    if d.chance(0.1):
        attrs["pad_list"] = d.random.choices(range(5), k=2 * len(sides))
    _require_fit(sides, reach, attrs["pad_list"])
    groups, width, out = _channels(d, x, channels, window)
    shape = _laid_out(d, out * groups if groups > 1 else out, width, window)
    w = operand(d, shape, x.dtype, scale=d.elements([width, *window]) ** -0.5)
    return d.op(f"Conv{len(sides)}D", x, w, groups=groups, format=layout, **attrs)


def transposed_convolution(d, x):
    (channels, sides, layout), x = _parts(d, x), d.floating(x)
    window, reach, attrs = _sliding(d, sides, [1] * 7 + [2])
    if len(sides) == 3:
        # Each axis multiplies the number of products, and so the time to compile.
        attrs["stride"][d.random.randrange(3)] = 1
    pads, steps = attrs["pad_list"], attrs["stride"]
    for k, side in enumerate(sides):
        require((side - 1) * steps[k] + reach[k] > pads[2 * k] + pads[2 * k + 1])
    attrs["output_padding"] = [d.random.randrange(step) for step in steps]
    groups, width, out = _channels(d, x, channels, window)
    w = operand(d, _laid_out(d, channels, out, window), x.dtype, scale=d.elements([width]) ** -0.5)
    return d.op(f"Conv{len(sides)}DTranspose", x, w, groups=groups, format=layout, **attrs)


def pooling(d, x):
    (_, sides, layout), is_max = _parts(d, x), d.chance(0.5)
    window, reach, attrs = _sliding(d, sides, [1, 1, 1, 2] if is_max else [1])
    if d.chance(0.2):
        attrs |= {"pad_mode": "same", "pad_list": []}
    else:
        _require_fit(sides, reach, attrs["pad_list"])
        attrs["ceil_mode"] = d.chance(0.25)
    if not is_max and d.chance(0.5):
        attrs["count_include_pad"] = d.chance(0.5)
    name, x = ("MaxPool", d.number(x)) if is_max else ("AvgPool", d.floating(x))
    return d.op(f"{name}{len(sides)}D", x, kernel_size=window, format=layout, **attrs)


STEPS = {convolution: 7, transposed_convolution: 1.5, pooling: 2.5}
