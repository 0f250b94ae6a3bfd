"""What the package does to the process around it, and the process to the package."""

import contextlib
import ctypes
import json
import os
import platform
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from graphs import adder, graph_of

import opweld
from opweld._interrupts import map_in_threads

LIBM = ctypes.CDLL("libm.so.6")
ROUNDINGS = {"down": 0x400, "up": 0x800, "toward zero": 0xC00}
DIVISION_AND_OVERFLOW_AND_UNDERFLOW = 0x1C


def float_environment():
    """The words of x86-64's `fenv_t`: the x87's mode comes first, and SSE's last."""
    words = (ctypes.c_uint32 * 8)()
    LIBM.fegetenv(words)
    return words


@contextlib.contextmanager
def float_mode(name):
    if platform.machine() != "x86_64":
        pytest.skip("the constants and the layout of `fenv_t` are x86's")

    def modes():
        words = float_environment()
        return words[0] & 0xFFFF, words[7] & ~0x3F

    before, changed = float_environment(), float_environment()
    if name == "flush":
        changed[7] |= 0x8040
        LIBM.fesetenv(changed)
    elif name == "trap":
        LIBM.feenableexcept(DIVISION_AND_OVERFLOW_AND_UNDERFLOW)
    else:
        LIBM.fesetround(ROUNDINGS[name])
    expected = modes()
    try:
        yield
        found = modes()
    finally:
        LIBM.fesetenv(before)
    assert found == expected


MODES = pytest.mark.parametrize("mode", [*ROUNDINGS, "flush", "trap"])
NUMBERS = [0.1, 0.3, -0.7, 1 / 3, 1e-40, 1e-310, 5e-324, 1e23, 123456.789]


@MODES
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_float_mode_reaches_no_constant(mode, dtype, tmp_path):
    array = np.array(NUMBERS).astype(dtype)

    def products(x):
        constants = [array, x.graph.constant(NUMBERS, dtype), *NUMBERS]
        return tuple(x * constant for constant in constants)

    with float_mode(mode):
        graph = graph_of(products, dtype, x=[1])
        description = graph.to_dict()
        modules = [opweld.compile(graph, cache=tmp_path), opweld.compile(description, cache=False)]
    assert description == graph_of(products, dtype, x=[1]).to_dict()
    for module in modules:
        assert np.concatenate(module(np.ones(1, dtype))).tobytes() == array.tobytes() * 3


@MODES
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex64"])
def test_the_float_mode_reaches_no_number_in_a_call(mode, dtype):
    module = opweld.compile(graph_of(lambda x: -x, dtype, x=[1]))
    numbers = [*NUMBERS[:6], *([2**24 + 1] if dtype == "float32" else [])]
    expected = [module(number)[0].tobytes() for number in numbers]
    with float_mode(mode):
        found = [module(number)[0].tobytes() for number in numbers]
    assert found == expected


def test_the_memory_of_results_and_workspaces_goes_with_the_module():
    def resident_mib():
        return int(Path("/proc/self/statm").read_text().split()[1]) // 256

    if "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("ASan holds on to what is freed")
    x = np.ones(10 << 20, "f4")
    module = opweld.compile(graph_of(lambda x: -abs(x), x=["n"]), fuse=False)
    before = resident_mib()
    (result,) = module(x)
    module(x)
    assert resident_mib() > before + 100
    del module, result
    assert resident_mib() < before + 20


@pytest.mark.parametrize(
    "work",
    [
        "opweld.compile(graph, cache=False)",
        "graph_of(lambda x: x * 2, x=[4]).Softmax",
        "module(x, x)",
        "module(x.T, x[::-1])",
    ],
)
def test_python_exits_while_daemon_threads_work(work):
    script = f"""
import threading, time, numpy as np, opweld
from graphs import adder, graph_of
graph, module, x = graph_of(lambda x: x.sum(0), x=[9, 9]), adder(), np.ones((300, 300), "f4")
def repeat():
    while True:
        {work}
        is_running.set()
class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
is_running, time.lingers = threading.Event(), Lingers()
for _ in range(3):
    threading.Thread(target=repeat, daemon=True).start()
is_running.wait()
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def long_chain(links):
    """Takes several seconds to compile for each thousand links."""
    lines = ["func.func @main(%v0: tensor<64xf32>) -> tensor<64xf32> {"]
    kinds = np.random.default_rng(0).choice(["tanh", "sin", "exp"], links)
    lines += [f"%v{k + 1} = gk.map {kind} %v{k} : tensor<64xf32>" for k, kind in enumerate(kinds)]
    return "\n".join([*lines, f"return %v{links} : tensor<64xf32> }}"])


@contextlib.contextmanager
def signalled_soon(handler):
    before = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    try:
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("links", [1500, 6000])
@pytest.mark.parametrize("in_workers", [False, True])
def test_ctrl_c_ends_a_compile(links, in_workers, tmp_path):
    text, threads = long_chain(links), set(threading.enumerate())

    def compile(_=None):
        return opweld.compile(text, cache=tmp_path)

    with pytest.raises(KeyboardInterrupt), signalled_soon(signal.default_int_handler):
        map_in_threads(compile, range(50)) if in_workers else compile()
    # A compile that had run to its end would be in the cache.
    assert not list(tmp_path.iterdir()) and set(threading.enumerate()) == threads
    module = opweld.compile(graph_of(lambda x: x * 3, x=[1]), cache=False)
    assert module(2.0)[0] == 6


def test_a_compile_goes_on_after_a_handler_that_raises_nothing(tmp_path):
    seen = []

    def handle(*_):
        seen.append((list(tmp_path.iterdir()), json.loads(adder().explain("json"))))

    text = long_chain(300)
    with signalled_soon(handle):
        module = opweld.compile(text, cache=tmp_path)
    assert len(seen) == 1
    assert np.isfinite(module(np.ones(64, "f4"))[0]).all()


def test_ctrl_c_ends_the_command(tmp_path):
    os.mkfifo(tmp_path / "chain.mlir")
    command = [sys.executable, "-m", "opweld", "compile", "chain.mlir", "-o", "chain.weld"]
    with subprocess.Popen(command, cwd=tmp_path) as child:
        (tmp_path / "chain.mlir").write_text(long_chain(6000))
        child.send_signal(signal.SIGINT)
    assert child.returncode == -signal.SIGINT
    assert [file.name for file in tmp_path.iterdir()] == ["chain.mlir"]
