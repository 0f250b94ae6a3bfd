#include "test/codegen/cuda/sim/Kernels.h"
#include "test/runtime/Images.h"

namespace opweld::test {
namespace {

constexpr const char *kWarpBarrier = "call void @llvm.nvvm.bar.warp.sync(i32 -1)";

/// Thread t stores to the tile, loads what thread t ^ `partner` stored, and stores again.
GpuKernel swapThroughTile(int partner, const std::string &first, const std::string &second) {
  return {"%own = getelementptr i32, ptr addrspace(3) @tile, i32 %t\n"
          "%u = xor i32 %t, " +
          std::to_string(partner) +
          "\n"
          "%other = getelementptr i32, ptr addrspace(3) @tile, i32 %u\n"
          "store i32 %t, ptr addrspace(3) %own\n" +
          first +
          "\n"
          "%v = load i32, ptr addrspace(3) %other\n" +
          second +
          "\n"
          "store i32 %v, ptr addrspace(3) %own"};
}

/// Thread `thread` runs `alone`, and the others run `rest`.
GpuKernel diverge(int thread, const std::string &alone, const std::string &rest) {
  return {"%p = icmp eq i32 %t, " + std::to_string(thread) +
          "\nbr i1 %p, label %alone, label %rest\nalone:\n" + alone + "\nret void\nrest:\n" + rest};
}

TEST_CASE("a removed barrier is caught as a race") {
  CHECK(outcome(simulate(swapThroughTile(32, "BARRIER", "BARRIER"))) == "ok");
  CHECK(failsWith(simulate(swapThroughTile(32, "", "BARRIER")), "races with a"));
  CHECK(failsWith(simulate(swapThroughTile(32, "BARRIER", "")), "with no barrier between them"));
}

TEST_CASE("a warp barrier orders only its own warp, and a shuffle orders nothing") {
  CHECK(outcome(simulate(swapThroughTile(1, kWarpBarrier, kWarpBarrier))) == "ok");
  CHECK(failsWith(simulate(swapThroughTile(32, kWarpBarrier, kWarpBarrier)), "races with a"));
  std::string shuffle = "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 0, i32 1, i32 31)";
  CHECK(failsWith(simulate(swapThroughTile(1, shuffle, "BARRIER")), "races with a store"));
}

TEST_CASE("a store races with earlier loads, whichever thread ran last") {
  for (int thread = 0; thread < 64; thread += 7) {
    GpuKernel kernel = diverge(thread, "store i32 1, ptr addrspace(3) @tile", "");
    kernel.body.insert(0, "load i32, ptr addrspace(3) @tile\n" + std::string(kWarpBarrier) + "\n");
    CHECK(failsWith(simulate(kernel), "races with a"));
  }
}

TEST_CASE("threads may store to neighbouring bytes, but not to the same one") {
  CHECK(outcome(simulate({R"(%own = getelementptr i8, ptr addrspace(3) @tile, i32 %t
                             store i8 1, ptr addrspace(3) %own)"})) == "ok");
  CHECK(failsWith(simulate({"store i8 1, ptr addrspace(3) @tile"}), "races with a store"));
}

TEST_CASE("atomics race with loads and stores, but not with each other") {
  std::string add = "atomicrmw add ptr addrspace(3) @tile, i32 1 monotonic\n";
  std::string load = "load i32, ptr addrspace(3) @tile\n";
  CHECK(outcome(simulate({add + add + "BARRIER\n" + load})) == "ok");
  CHECK(failsWith(simulate({add + load}), "with no barrier between them"));
  CHECK(failsWith(simulate(diverge(40, "store i32 0, ptr addrspace(3) @tile", add)), "races with"));
  CHECK(failsWith(simulate({"atomicrmw or ptr addrspace(1) %xi, i32 1 monotonic"}), "read-only"));
}

TEST_CASE("an access past the end names its kernel, block and thread") {
  CHECK(
      outcome(simulate({.body = "load i32, ptr addrspace(1) %xi", .blocks = 3, .elements = 191})) ==
      "kernel k: cuLaunchKernel failed with CUDA_ERROR_ILLEGAL_ADDRESS: block 2, thread 63: a "
      "load of 4 bytes at offset 764 of buffer 0 (764 bytes) is out of bounds");
  CHECK(failsWith(simulate({.body = "BARRIER\nstore i32 0, ptr addrspace(1) %yi", .elements = 63}),
                  "thread 63: a store of 4 bytes at offset 252 of buffer 1"));
  CHECK(failsWith(simulate({.body = "load <4 x i32>, ptr addrspace(1) %x", .elements = 3}),
                  "a load of 16 bytes at offset 0 of buffer 0 (12 bytes) is out of bounds"));
  CHECK(failsWith(simulate({R"(%p = getelementptr i32, ptr addrspace(1) %xi, i32 -1
                               load i32, ptr addrspace(1) %p)"}),
                  "thread 0: a load of 4 bytes at offset -4 of buffer 0"));
}

TEST_CASE("shared arrays, local arrays and the arguments have bounds too") {
  CHECK(failsWith(simulate({.body = R"(%own = getelementptr i32, ptr addrspace(3) @tile, i32 %t
                                       store i32 0, ptr addrspace(3) %own
                                       load i32, ptr addrspace(3) @next)",
                            .globals = "@next = addrspace(3) global i32 undef",
                            .threads = 65}),
                  "thread 64: a store of 4 bytes at offset 256 of shared array 0 (256 bytes) is"));
  CHECK(failsWith(simulate({R"(%local = alloca [63 x i32]
                               %p = getelementptr i32, ptr %local, i32 %t
                               store i32 0, ptr %p)"}),
                  "offset 252 of a local or constant array"));
  CHECK(failsWith(simulate({"%p = getelementptr i64, ptr %words, i32 3\nload i64, ptr %p"}),
                  "offset 24 of the arguments (24 bytes) is out of bounds"));
}

TEST_CASE("a store to an input is caught") {
  CHECK(failsWith(simulate({"store i32 0, ptr addrspace(1) %xi"}), "writes to read-only memory"));
}

TEST_CASE("a misaligned vector load is caught") {
  auto load = [](const std::string &alignment) {
    return simulate(
        {.body = "load <4 x float>, ptr addrspace(1) %xi, align " + alignment, .threads = 2});
  };
  CHECK(outcome(load("4")) == "ok");
  CHECK(failsWith(load("16"), "CUDA_ERROR_MISALIGNED_ADDRESS: block 0, thread 1: a load of 16 "
                              "bytes at offset 4 of buffer 0 (256 bytes) is not aligned to 16"));
  CHECK(failsWith(simulate({.body = "load <4 x float>, ptr addrspace(3) @loose, align 16",
                            .globals = "@loose = addrspace(3) global [4 x float] undef, align 4"}),
                  "of shared array 0 (16 bytes) is not aligned to 16"));
}

TEST_CASE("a barrier that not all threads reach is caught") {
  CHECK(failsWith(simulate(diverge(40, "", "BARRIER")),
                  "a barrier that thread 40 does not reach, as that has exited"));
  CHECK(failsWith(simulate(diverge(40, "BARRIER", "BARRIER")), "waits at a barrier elsewhere"));
}

TEST_CASE("a shuffle that not all of its lanes reach is caught") {
  auto shuffle = [](const std::string &mask) {
    return "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 " + mask + ", i32 0, i32 1, i32 31)";
  };
  CHECK(failsWith(simulate(diverge(40, "", shuffle("-1"))), "a shuffle that thread 40 does not"));
  CHECK(failsWith(simulate(diverge(40, "BARRIER", shuffle("-1") + "\nBARRIER")),
                  "thread 40 does not reach, as that waits at a barrier"));
  CHECK(failsWith(simulate({shuffle("65535")}), "with a mask that leaves it out"));
}

TEST_CASE("a launch beyond the device's limits is refused") {
  CHECK(
      failsWith(simulate({.threads = 1025}), "found 1025 threads in a block, expected 1 to 1024"));
  CHECK(failsWith(simulate({.threads = 0}), "found 0 threads in a block"));
  CHECK(failsWith(simulate({.blocks = int64_t{1} << 31}), "a grid has at most 2147483647"));
  CHECK(failsWith(simulate({.body = "load i8, ptr addrspace(3) @big",
                            .globals = "@big = addrspace(3) global [49153 x i8] undef"}),
                  "found 49153 bytes of shared memory"));
}

TEST_CASE("what the simulator cannot model is refused by name") {
  CHECK(outcome(simulate({"call i32 @llvm.nvvm.read.ptx.sreg.tid.y()"})) ==
        "kernel k: the simulator cannot run llvm.nvvm.read.ptx.sreg.tid.y");
  CHECK(failsWith(simulate({"atomicrmw fadd ptr addrspace(1) %y, float 1.0 monotonic"}),
                  "an atomicrmw on floats"));
  CHECK(failsWith(simulate({R"(call void asm sideeffect "trap;", ""())"}), "inline PTX"));
  CHECK(
      failsWith(simulate({"call void @llvm.memset.p1.i64(ptr addrspace(1) %y, i8 0, i64 8, i1 0)"}),
                "a call to llvm.memset"));
}

} // namespace
} // namespace opweld::test
