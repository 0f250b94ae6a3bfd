"""Object files: linked by the C compiler, and compared bit for bit with `opweld run`.

CC, CXX          the compilers; by default cc and c++
OPWELD_RUNTIME   the runtime library; by default build/lib/libopweld_runtime.so
"""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import models
import numpy as np
import pytest
from harness import BASELINE, ROOT, Graph, assert_same_bits, opweld, random_inputs, run
from random_graphs.generator import generate

CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
RUNTIME = Path(os.environ.get("OPWELD_RUNTIME", ROOT / "build/lib/libopweld_runtime.so"))
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
IS_X86 = BASELINE == "x86-64-v3"
BOTH = ["--arch", BASELINE, "--arch", "x86-64-v4" if IS_X86 else BASELINE]
only_x86 = pytest.mark.skipif(not IS_X86, reason="it uses x86's instructions")
TASK = CFUNCTYPE(None, c_void_p, c_int)
PARALLEL_FOR = CFUNCTYPE(None, c_void_p, c_int, TASK, c_void_p)


class Options(ctypes.Structure):
    _fields_ = (
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("parallel_for", PARALLEL_FOR),
        ("pool", c_void_p),
        ("threads", c_int),
    )


class Object:
    """An object file, loaded as a shared library. Its calls return the error or None."""

    def __init__(self, folder, graph, *flags, libraries=()):
        opweld("compile", graph, "--emit", "obj", "-o", folder / "g.o", *flags)
        link = [CC, "-shared", "-Wl,-z,defs", "g.o", "-o", "g.so", *libraries]
        subprocess.run(link, cwd=folder, check=True)
        self.header = (folder / "g.h").read_text()
        self.library = ctypes.CDLL(str(folder / "g.so"))

    def call(self, name, symbols, *pointers):
        function = getattr(self.library, f"g_{name}")
        function.restype = c_char_p
        addresses = [c_void_p(p.ctypes.data) if isinstance(p, np.ndarray) else p for p in pointers]
        text = function(*map(c_int64, symbols), *addresses)
        return text and text.decode()

    def run(self, symbols, *arrays, **options):
        return self.call("run", symbols, *arrays, byref(Options(**options)))

    def shapes(self, symbols, **options):
        words = np.zeros(1000, np.int64)
        assert self.call("infer_shapes", symbols, byref(Options(**options)), words) is None
        return words

    def symbols(self, inputs):
        """Read off the inputs as the header says."""
        names = re.findall(r"- (\w+): input \d", self.header)
        places = re.findall(r"- s\d+: the size of axis (\d+) of (\w+)", self.header)
        return [inputs[names.index(name)].shape[int(axis)] for axis, name in places]

    def assert_agrees(self, inputs, expected, **options):
        inputs = [x.copy() for x in inputs]
        written = [int(k) for k in re.findall(r"- \w+: output (\d+)", self.header)]
        outputs = [np.full_like(expected.outputs[k], 7) for k in written]
        assert self.run(self.symbols(inputs), *inputs, *outputs, **options) is None
        for k, actual in zip(written, outputs, strict=True):
            assert_same_bits(actual, expected.outputs[k])
        for k, wanted in expected.updated.items():
            assert_same_bits(inputs[k], wanted)


def aligned(size):
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


def output_of(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def needs_all_kinds_of_memory():
    g = Graph()
    a, b = g.input(["n", 300]), g.input([300, 200])
    y = g.op("MatMul", [a, b], ["n", 200], "float32") * g.constant(np.arange(200.0))
    return g.output(y - y.sum(0, keep=True))


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    graph = needs_all_kinds_of_memory()
    inputs = random_inputs(graph, n=4000)
    return Object(tmp_path_factory.mktemp("product"), graph, *BOTH), inputs, run(graph, inputs)


def test_long_rows_need_no_scratch_for_the_code_of_short_ones(tmp_path):
    g = Graph()
    x = g.input(["m", "n"])
    code = Object(tmp_path, g.output(x - x.sum(1, keep=True)))
    workspace_bytes = code.shapes([1, 2**24], threads=1)[0]
    assert workspace_bytes <= 4 * 2**24


@pytest.fixture
def example(tmp_path):
    text = (ROOT / "examples/c/layernorm.json").read_text()

    def build(*archs, link=()):
        opweld("compile", text, "--emit", "obj", "-o", tmp_path / "ln.o", *archs)
        source = ROOT / "examples/c/main.c"
        output_of(tmp_path, CC, "-std=c99", *STRICT, "-I.", source, "ln.o", *link)
        return tmp_path / "a.out"

    return build


@pytest.mark.parametrize("link", [["-nodefaultlibs", "-lc", "-lpthread"], ["-static"], ["-no-pie"]])
def test_the_example_links_with_only_the_c_library(example, link):
    best = "x86-64-v4" if "avx512vl" in Path("/proc/cpuinfo").read_text() else BASELINE
    printed = output_of(None, example(*BOTH, link=link))
    assert printed == f"{best}: mean 3.000, variance 4.000\n"


@only_x86
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="scripts/setup.sh installs QEMU")
@pytest.mark.parametrize(
    ("cpu", "archs", "outcome"),
    [
        ("Haswell", BOTH, "x86-64-v3: mean 3.000"),
        ("Haswell", BOTH[2:], "ln: this CPU cannot run the code, which needs x86-64-v4\n"),
        ("Haswell,-xsave", BOTH, "which needs x86-64-v4 or x86-64-v3"),
        ("Haswell,-fma", BOTH, "which needs x86-64-v4 or x86-64-v3"),
        ("Opteron_G1", BOTH, "which needs x86-64-v4 or x86-64-v3"),
    ],
)
def test_an_older_cpu_gets_older_code_or_an_error(example, cpu, archs, outcome):
    done = subprocess.run(
        ["qemu-x86_64", "-cpu", cpu, example(*archs)], capture_output=True, text=True
    )
    assert outcome in done.stdout + done.stderr
    assert done.returncode == (0 if "mean" in outcome else 1)


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("OPWELD_SEEDS", "0:8").split(":"))))
def test_a_random_graph_gives_the_runtimes_bits(tmp_path, seed):
    case = generate(seed)
    graph, inputs = case.description(), case.arrays()
    compiled = Object(tmp_path, graph, *(["--no-fuse"] if seed % 2 else []))
    compiled.assert_agrees(inputs, run(graph, inputs), threads=3)


@pytest.mark.parametrize("threads", [0, 1, 5, 1 << 30])
def test_any_number_of_threads_gives_the_same_bits(product, threads):
    compiled, inputs, expected = product
    compiled.assert_agrees(inputs, expected, threads=threads)


def test_many_threads_may_call_at_once(product):
    compiled, inputs, expected = product
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: compiled.assert_agrees(inputs, expected), range(8)))


def test_the_callers_pool_runs_the_tasks_in_any_order(product):
    compiled, inputs, expected = product
    calls = []

    @PARALLEL_FOR
    def backwards(pool, count, task, context):
        calls.append((pool, count))
        for index in reversed(range(count)):
            task(context, index)

    compiled.assert_agrees(inputs, expected, parallel_for=backwards, pool=42, threads=7)
    assert max(calls) == (42, 7)
    own = ctypes.cast(ctypes.CDLL(str(RUNTIME)).opweld_run_tasks, PARALLEL_FOR)
    compiled.assert_agrees(inputs, expected, parallel_for=own, threads=3)


def test_a_workspace_for_fewer_threads_is_not_overrun(product):
    compiled, inputs, expected = product
    least, more = (compiled.shapes([4000], threads=threads)[0] for threads in (1, 2))
    assert 4000 * 200 * 4 < least < more
    memory = aligned(2 * more)
    given = {"workspace": memory.ctypes.data, "threads": 8}
    for size in least, more:
        compiled.assert_agrees(inputs, expected, workspace_bytes=size, **given)
        assert memory[:size].any()
        assert not memory[size:].any()
    error = compiled.run([4000], *inputs, expected.outputs[0], workspace_bytes=least - 1, **given)
    assert error == "g: the workspace is smaller than g_infer_shapes asks for"


def test_shapes_follow_the_run_time_sizes(product):
    assert list(product[0].shapes([5])[1:10]) == [6000, 5, 300, 240000, 300, 200, 4000, 5, 200]


def test_bad_arguments_are_refused_before_anything_is_written(product):
    compiled, (a, b), _ = product
    y = np.zeros((9, 200), np.float32)
    overlap = "is written, so it may not overlap another buffer"
    too_large = "g: input 0 (t1): shape [s0, 300] is too large; the limit is 2^48 bytes"
    assert compiled.run([-1], a, b, y) == "g: s0 is negative"
    assert compiled.run([1 << 60], a, b, y) == too_large
    assert compiled.run([1 << 40], a, b, y) == too_large
    assert compiled.run([9], a, None, y) == "g: input 1 (t2) is a null pointer"
    assert "(t1) is not aligned to 4 bytes" in compiled.run([9], a.view("u1")[0, 1:], b, y)
    assert compiled.run([9], a, b, a[8]).endswith(overlap)
    assert compiled.run([9], y[8], b, y).endswith(overlap)
    memory = aligned(1 << 22)
    given = {"workspace_bytes": 1 << 21, "threads": 1}
    error = compiled.run([9], a, b, y, workspace=memory.ctypes.data + 8, **given)
    assert error == "g: the workspace is not aligned to 64 bytes"
    assert compiled.run([9], a, b, memory, workspace=memory.ctypes.data, **given).endswith(overlap)
    assert compiled.call("infer_shapes", [9], None, None) == "g: shapes is a null pointer"
    assert not y.any()
    assert compiled.run([0], None, b, None) is None
    assert compiled.run([9], a, a, y) is None


def test_a_broken_requirement_names_its_op(tmp_path):
    compiled = Object(tmp_path, (ROOT / "test/tools/Inputs/top-3.json").read_text())
    arrays = np.zeros(2, np.float32), np.zeros(3, np.float32), np.zeros(3, np.int32)
    assert (
        compiled.run([2], *arrays)
        == "g: TopK: k is 3, but must lie between 0 and the last size of the shape [s0]"
    )


def test_strides_are_run_time_sizes(tmp_path):
    compiled = Object(tmp_path, (ROOT / "test/tools/strides.mlir").read_text())
    assert "s0: the stride of axis 1 of input_0" in compiled.header
    x, rows, y = np.arange(12, dtype="f4"), np.ones(3, "f4"), np.zeros((2, 3), "f4")
    assert compiled.run([5], x, rows, y) is None
    assert y.tolist() == [[-1, 4, 9], [0, 5, 10]]
    assert compiled.shapes([5])[1] == x.nbytes


def test_an_object_exports_three_functions_and_repeats_its_bytes(tmp_path):
    copies = []
    for _ in range(2):
        opweld("compile", needs_all_kinds_of_memory(), "--emit", "obj", "-o", tmp_path / "g.o")
        copies.append((tmp_path / "g.o").read_bytes())
    assert copies[0] == copies[1]
    exported = output_of(tmp_path, "nm", "--extern-only", "--defined-only", "g.o").split()[2::3]
    assert exported == ["g_arch", "g_infer_shapes", "g_run"]


def test_updates_aliases_and_placeholders_take_no_output(tmp_path):
    compiled = Object(tmp_path, (ROOT / "test/tools/Inputs/update.json").read_text())
    assert "g_run(const float *in_step, float *inout_weight, const g_options *" in compiled.header
    weight = np.array([10, 20, 30], "f4")
    assert compiled.run([], np.array([1, 2, 3], "f4"), weight) is None
    assert weight.tolist() == [9, 18, 27]


@only_x86
def test_the_callers_float_mode_is_neither_used_nor_changed(tmp_path):
    g = Graph()
    opweld("compile", g.output(g.input([1]) * 0.5), "--emit", "obj", "-o", tmp_path / "half.o")
    (tmp_path / "main.c").write_text("""
        #include "half.h"
        #include <xmmintrin.h>
        int main(void) {
          union { uint32_t bits; float value; } x = {6}, y = {0};
          unsigned flushing = _mm_getcsr() | 0x8040;
          _mm_setcsr(flushing);
          return half_run(&x.value, &y.value, NULL) || y.bits != 3 || _mm_getcsr() != flushing;
        }""")
    output_of(tmp_path, CC, "main.c", "half.o")
    output_of(tmp_path, "./a.out")


@pytest.mark.parametrize("compiler", [[CC, "-std=c99"], [CXX, "-std=c++11", "-xc++"]])
def test_several_objects_with_any_names_link_into_one_program(tmp_path, compiler):
    names = ["int", "errno", "a b", "a-b", "*/ #error\n#error \\", "??/", "\u202e\0", "重み", ""]
    g = Graph()
    inputs = [g.input([]) for _ in names]
    for x, name in zip(inputs, names, strict=True):
        x.name = name
    text = json.dumps(json.loads(g.output(sum(inputs)).fused_form()) | {"op": "x\n#error ??/"})
    for stem in "exp", "2 layers-ä":
        opweld("compile", text, "--emit", "obj", "-o", tmp_path / f"{stem}.o")
    (tmp_path / "main.c").write_text("""
        #include <errno.h>
        #include <math.h>
        #include "exp.h"
        #include "exp.h"
        #include "2 layers-ä.h"
        #include "opweld/runtime.h"
        int main(void) {
          float x = 1, y = 0, z = 0;
          exp_shapes shapes;
          return exp_infer_shapes(NULL, &shapes) || shapes.in_a_b_2.bytes != 4 ||
                 exp_run(&x, &x, &x, &x, &x, &x, &x, &x, &x, &y, NULL) ||
                 graph_2_layers_run(&y, &x, &x, &x, &x, &x, &x, &x, &x, &z, NULL) || z != 17;
        }""")
    objects = ["-xnone", "exp.o", "2 layers-ä.o"]
    output_of(tmp_path, *compiler, *STRICT, "-I", ROOT / "include", "main.c", *objects)
    output_of(tmp_path, "./a.out")


def test_a_gpu_object_runs_through_the_runtime(tmp_path):
    graph = models.row_and_column_sums(["n", 40])
    opweld("compile", graph, "--target", "cuda-sim", "--emit", "obj", "-o", tmp_path / "g.o")
    (tmp_path / "main.c").write_text("""
        #include "g.h"
        #include "opweld/runtime.h"
        #include <stdio.h>
        static opweld_device *device;
        static void *allocate(size_t bytes) {
          void *address = NULL;
          opweld_device_allocate(device, bytes, &address);
          return address;
        }
        int main(void) {
          static float x[300 * 40], sums[40];
          for (int i = 0; i < 300 * 40; ++i)
            x[i] = (float)(i % 40);
          g_shapes shapes;
          if (opweld_device_open(OPWELD_CUDA_SIM, &device) || g_infer_shapes(300, NULL, &shapes))
            return 1;
          float *in = allocate(sizeof x), *y = allocate(sizeof x);
          float *rows = allocate(300 * 4), *columns = allocate(sizeof sums);
          g_options options = {allocate(shapes.workspace_bytes), shapes.workspace_bytes, NULL};
          opweld_device_upload(device, in, x, sizeof x);
          if (g_run(300, in, y, rows, columns, &options))
            return 2;
          opweld_device_download(device, sums, columns, sizeof sums);
          printf("%s %g\\n", g_arch(), sums[39]);
          puts(g_run(300, NULL, y, rows, columns, &options));
        }""")
    link = [f"-L{RUNTIME.parent}", f"-Wl,-rpath,{RUNTIME.parent}", "-lopweld_runtime"]
    output_of(tmp_path, CC, "-std=c99", *STRICT, "-I", ROOT / "include", "main.c", "g.o", *link)
    result, error = output_of(tmp_path, "./a.out").splitlines()
    assert result == "sm_80 11700"
    assert error.endswith("input 0 (t1) is a null pointer")


def test_a_gpu_object_without_a_driver_gives_an_error(tmp_path):
    link = [RUNTIME, f"-Wl,-rpath,{RUNTIME.parent}"]
    Object(tmp_path, models.softmax([2, 3]), "--target", "cuda", libraries=link)
    # An empty library hides any real driver.
    (tmp_path / "libcuda.so.1").touch()
    script = """if True:
        from ctypes import *
        g = CDLL("./g.so")
        g.g_arch.restype = g.g_run.restype = c_char_p
        print(g.g_arch(), g.g_run(None, None, None))"""
    printed = output_of(tmp_path, "env", "LD_LIBRARY_PATH=.", sys.executable, "-c", script)
    assert re.match("None .*no NVIDIA driver was found", printed)
