"""Object files for Arm, made here, linked into C programs and run under QEMU."""

import subprocess

import pytest
from emulator import ARM, QEMU
from harness import ROOT, Graph, opweld

CC = ["clang-22", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-std=c99", "-Wall", "-Werror"]


def run_program(folder, *sources):
    subprocess.run([*CC, "-I.", *sources], cwd=folder, check=True)
    return subprocess.check_output([*QEMU, folder / "a.out"], text=True)


@pytest.mark.parametrize("link", [["-nodefaultlibs", "-lc"], ["-static"]])
def test_the_example_links_with_only_the_c_library(tmp_path, link):
    text = (ROOT / "examples/c/layernorm.json").read_text()
    opweld("compile", text, "--emit", "obj", "--arch", ARM, "-o", tmp_path / "ln.o")
    printed = run_program(tmp_path, ROOT / "examples/c/main.c", "ln.o", *link)
    assert printed == "armv8-a: mean 3.000, variance 4.000\n"


def test_threads_keep_subnormals_for_a_caller_that_flushes_them(tmp_path):
    g = Graph()
    g.output(g.input([1 << 21]) * 0.5)
    opweld("compile", g, "--emit", "obj", "--arch", ARM, "-o", tmp_path / "half.o")
    (tmp_path / "main.c").write_text("""
        #include "half.h"
        enum { kCount = 1 << 21, kFlushToZero = 1 << 24 };
        static union { uint32_t bits[kCount]; float values[kCount]; } x, y;
        int main(void) {
          for (uint32_t i = 0; i < kCount; ++i)
            x.bits[i] = 2 * i;
          __builtin_arm_wsr64("fpcr", kFlushToZero);
          half_options options = {.threads = 3};
          int failed = half_run(x.values, y.values, &options) != NULL;
          for (uint32_t i = 0; i < kCount; ++i)
            failed |= y.bits[i] != i;
          return failed || __builtin_arm_rsr64("fpcr") != kFlushToZero;
        }""")
    run_program(tmp_path, "-O1", "main.c", "half.o")


def test_one_object_is_not_for_two_families(tmp_path):
    g = Graph()
    flags = ["--emit", "obj", "--arch", ARM, "--arch", "x86-64-v3", "-o", tmp_path / "g.o"]
    with pytest.raises(AssertionError, match="x86-64-v3 and armv8-a need one each"):
        opweld("compile", g.output(g.input([3]) * 2), *flags)
