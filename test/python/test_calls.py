"""Calls on NumPy arrays."""

import os
import resource
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes  # noqa: F401
import numpy as np
import pytest
from graphs import adder, centrer, graph_of, stepper
from numpy.testing import assert_array_equal

import opweld

TYPES = ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
TYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def ramp(rows=4, columns=6, dtype="float32"):
    return (np.arange(rows * columns) % 50).reshape(rows, columns).astype(dtype)


def misaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


LAYOUTS = {
    "transposed": np.asfortranarray,
    "stepped": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big-endian": lambda x: x.astype(">f4"),
    "misaligned": misaligned,
    "field": lambda x: np.rec.fromarrays([x.astype("i1"), x], "i1,f4").view(np.ndarray)["f1"],
}


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_goes_in_and_comes_out(dtype):
    x = ramp(dtype=dtype)
    for a in (x, np.asfortranarray(x)):
        (y,) = adder(dtype)(a, x)
        assert type(y) is np.ndarray and y.dtype == x.dtype
        assert_array_equal(y, x + x)


def test_results_are_aligned_arrays_that_own_their_memory():
    for rows in (0, 1, 3, 5000, 100_000):
        x = ramp(rows)
        (y,) = adder()(x, x)
        assert y.ctypes.data % 64 == 0 and y.flags.owndata and y.flags.c_contiguous
        y.resize((rows + 1, 6), refcheck=False)
        assert_array_equal(y[:rows], 2 * x)


def test_large_results_take_no_fresh_pages():
    x = ramp(4096, 4096)
    adder()(x, x)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(4):
        adder()(x, x)
    # Even with huge pages, one fresh result would take 32 faults.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 32


def test_live_results_share_no_memory():
    x = ramp(200, 100)
    kept = [adder()(x, np.full_like(x, k))[0] for k in range(6)]
    del kept[::2]
    kept += [adder()(x, np.full_like(x, k))[0] for k in (7, 9, 11, 13)]
    for k, y in enumerate(kept):
        assert_array_equal(y, x + 2 * k + 1)


def test_sizes_may_change_at_every_call():
    for rows in [*range(40), *range(40)]:
        x = ramp(rows, 3)
        assert_array_equal(adder()(x, x)[0], 2 * x)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_other_layouts_are_copied_and_written_back(layout):
    w, out = layout(ramp()), layout(np.zeros((4, 6), "f4"))
    assert stepper()(w, layout(ramp()), 2.0)[0] is w
    assert_array_equal(w, -ramp())
    assert adder()(w, w, out=[out])[0] is out
    assert_array_equal(out, -2 * ramp())


def test_a_broadcast_array_is_read():
    row = np.broadcast_to(np.float32([1, 2, 3, 4, 5, 6]), (4, 6))
    assert_array_equal(adder()(row, ramp())[0], row + ramp())


@pytest.mark.parametrize("rate", [3, 3.0, np.float32(3), np.array(3, "f4"), np.float32([3])])
def test_a_scalar_may_come_in_any_form(rate):
    w = ramp()
    stepper()(w, ramp(), rate)
    assert_array_equal(w, -2 * ramp())


def test_an_updated_input_is_its_own_output():
    w, total = ramp(), np.zeros((), "f4")
    for out in (None, [w, total], (None, total)):
        assert stepper()(w, ramp(), np.float32([1]), out=out)[0] is w
    assert_array_equal(w, -2 * ramp())
    assert total == ramp().sum()


def test_a_placeholder_is_none():
    graph = opweld.Graph()
    x = graph.input("x", [4, 6])
    graph.output(graph.InplaceAssign(x, x + 1, x, fake_output=True))
    module = opweld.compile(graph)
    for array in (ramp(), np.asfortranarray(ramp())):
        assert module(array) == (None,)
        assert_array_equal(array, ramp() + 1)


def test_a_module_without_inputs_gives_numpy_arrays():
    graph = opweld.Graph()
    graph.output(graph.constant([1, 2], "int32") * 3)
    assert_array_equal(opweld.compile(graph)()[0], np.int32([3, 6]), strict=True)


def test_out_allocates_no_array():
    x, y = ramp(500, 500), ramp(500, 500)
    tracemalloc.start()
    assert adder()(x, x, out=[y])[0] is y
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4096
    assert_array_equal(y, 2 * x)


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
def test_a_workspace_is_used_or_provided(target):
    x, module = ramp(8, 40), centrer(target)
    size = module.workspace_bytes(x)
    memory = np.zeros(size + 64, np.uint8)
    workspace = memory[-memory.ctypes.data % 64 :][:size]
    for given in (None, workspace):
        for array in (x, np.asfortranarray(x)):
            assert_array_equal(module(array, workspace=given)[0], 2 * (x - x.max(1)[:, None]))
    assert workspace.any()
    with pytest.raises(opweld.Error, match=f"workspace has {size - 1} bytes, expected at least"):
        module(x, workspace=workspace[:-1])
    with pytest.raises(opweld.Error, match="workspace is not aligned to 64 bytes"):
        module(x, workspace=np.zeros(size + 1, np.uint8)[1:])


def test_hundreds_of_arrays_go_into_one_call():
    shapes = {f"x{k}": [k + 1] for k in range(256)}
    module = opweld.compile(graph_of(lambda *xs: tuple(x + 1 for x in xs), **shapes))
    arrays = [np.full(k + 1, k, "f4") for k in range(256)]
    for x, y in zip(arrays, module(*arrays), strict=True):
        assert_array_equal(y, x + 1)


def read_only(array):
    array.flags.writeable = False
    return array


X, RATE = ramp(), np.float32([1])
REFUSALS = {
    r"found 1 inputs, expected 2 \(a, b\)": lambda: adder()(X),
    r"input 1 \(b\) has type float64, expected float32": lambda: adder()(X, X.astype("f8")),
    r"input 1 \(b\) has shape \[3, 6\], expected \[4, 6\]": lambda: adder()(X, X[1:]),
    r"input 0 \(a\) has shape \[6\]": lambda: adder()(X[0], X),
    r"input 0 \(a\) is of type list": lambda: adder()([[1.0]], X),
    r"input 1 \(b\) is of type NoneType": lambda: adder()(X, None),
    r"input 0 \(a\) has type object": lambda: adder()(X.astype(object), X),
    r"\(w\) is updated in place, but is read-only": lambda: stepper()(read_only(ramp()), X, RATE),
    r"\(w\) .* elements overlap": lambda: stepper()(
        np.lib.stride_tricks.as_strided(ramp(), strides=(0, 4)), X, RATE
    ),
    r"\(rate\) is 1j, which is no float32": lambda: stepper()(ramp(), X, 1j),
    "is written, so it may not overlap": lambda: adder()(X, X, out=[X]),
    "found 2 outputs in out, expected 1": lambda: adder()(X, X, out=[ramp(), ramp()]),
    "out is of type ndarray": lambda: adder()(X, X, out=ramp()),
    r"output 0 .* has shape \[6, 4\]": lambda: adder()(X, X, out=[ramp(6, 4)]),
    "output 0 .* has type int32": lambda: adder()(X, X, out=[ramp(dtype="i4")]),
    "output 0 .* is read-only": lambda: adder()(X, X, out=[read_only(ramp())]),
    "output 0 .* is input 0": lambda: stepper()(ramp(), X, RATE, out=[ramp(), None]),
    "stream is 'main'": lambda: adder()(X, X, stream="main"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_wrong_argument_is_named(message):
    with pytest.raises(opweld.Error, match=message):
        REFUSALS[message]()
    assert_array_equal(X, ramp())


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match=r"^Module.__call__\(\) .* argument 'output'"):
        adder()(X, X, output=[ramp()])


def test_calls_leak_no_references():
    w, g, total = ramp(), np.asfortranarray(ramp()), np.zeros((), "f4")
    objects = (w, g, X, total, w.dtype)
    before = list(map(sys.getrefcount, objects))
    for _ in range(100):
        stepper()(w, X, RATE)
        stepper()(w, X, RATE, out=[None, total])
        stepper()(w, g, RATE)
    assert list(map(sys.getrefcount, objects)) == before


def test_threads_compile_and_call_at_once():
    def work(number):
        own = opweld.compile(graph_of(lambda x: x * number, x=["m", "n"]))
        for rows in range(1, 1200, 40):
            x = ramp(rows + number, 100)
            assert_array_equal(adder()(own(x)[0], x)[0], x * (number + 1))

    adder()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_long_work_releases_the_gil():
    """With so long an interval, the other thread runs only when this one lets go."""
    graph, x, module = graph_of(lambda x: x * 3, x=[5]), ramp(1000, 1000), adder()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        for work in (lambda: module(x, x), lambda: opweld.compile(graph)):
            gate, other_ran = threading.Event(), threading.Event()
            other = threading.Thread(target=lambda a=gate, b=other_ran: a.wait() and b.set())
            other.start()
            gate.set()
            assert any(work() and other_ran.is_set() for _ in range(1000))
            other.join()
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_call():
    x = ramp(1000, 1000)
    adder()(x, x)
    if (child := os.fork()) == 0:
        os._exit(not np.array_equal(adder()(x, x)[0], 2 * x))
    assert os.waitpid(child, 0)[1] == 0
