#include "test/codegen/cuda/sim/Kernels.h"
#include "test/runtime/Images.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace opweld::test {
namespace {

/// The kernel's body leaves each thread's result in %r.
void checkEach(GpuKernel kernel, const std::function<int32_t(int32_t)> &expected) {
  INFO(kernel.body);
  kernel.body += "\nstore i32 %r, ptr addrspace(1) %yi";
  kernel.elements = kernel.blocks * kernel.threads;
  std::vector<int32_t> wanted(kernel.elements);
  for (int32_t i = 0; i < kernel.elements; ++i)
    wanted[i] = expected(i);
  CHECK(take(simulate(kernel)) == wanted);
}

GpuKernel shuffle(const std::string &mode, int lane, int clamp) {
  return {"%r = call i32 @llvm.nvvm.shfl.sync." + mode + ".i32(i32 -1, i32 %t, i32 " +
          std::to_string(lane) + ", i32 " + std::to_string(clamp) + ")"};
}

TEST_CASE("every thread of every block runs, and knows its place") {
  checkEach({.body = R"(%lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
                        %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
                        %v = load i32, ptr addrspace(1) %xi, !invariant.load !{}
                        %product = mul i32 %lane, %blocks
                        %r = add i32 %v, %product)",
             .threads = 70,
             .blocks = 12},
            [](int32_t i) { return i + i % 70 % 32 * 12; });
}

TEST_CASE("shuffles follow the PTX manual, within segments too") {
  checkEach(shuffle("bfly", 5, 31), [](int32_t i) { return i ^ 5; });
  checkEach(shuffle("idx", 7, 31), [](int32_t i) { return i / 32 * 32 + 7; });
  checkEach(shuffle("down", 3, 31), [](int32_t i) { return i % 32 < 29 ? i + 3 : i; });
  checkEach(shuffle("up", 3, 0), [](int32_t i) { return i % 32 >= 3 ? i - 3 : i; });
  checkEach(shuffle("idx", 10, 0x181f), [](int32_t i) { return i / 8 * 8 + 2; });
  checkEach(shuffle("down", 3, 0x181f), [](int32_t i) { return i % 8 < 5 ? i + 3 : i; });
  checkEach(shuffle("up", 3, 0x1800), [](int32_t i) { return i % 8 >= 3 ? i - 3 : i; });
  checkEach({R"(%f = sitofp i32 %t to float
                %g = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %f, i32 1, i32 31)
                %r = fptosi float %g to i32)"},
            [](int32_t i) { return i ^ 1; });
}

TEST_CASE("the halves of a warp can shuffle apart from each other") {
  checkEach({R"(%half = and i32 %t, 16
                %mask = shl i32 65535, %half
                %r = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %mask, i32 %t, i32 8, i32 31))"},
            [](int32_t i) { return i ^ 8; });
}

TEST_CASE("votes see the whole warp") {
  auto vote = [](const std::string &mode) {
    return GpuKernel{.body = "%p = icmp ult i32 %t, 35\n%v = call i1 @llvm.nvvm.vote." + mode +
                             ".sync(i32 -1, i1 %p)\n%r = zext i1 %v to i32",
                     .threads = 96};
  };
  checkEach(vote("all"), [](int32_t i) { return i < 32; });
  checkEach(vote("any"), [](int32_t i) { return i < 64; });
  checkEach(vote("uni"), [](int32_t i) { return i / 32 != 1; });
  checkEach({"%p = icmp ult i32 %t, 35\n%r = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %p)"},
            [](int32_t i) { return i < 32 ? -1 : 7; });
}

TEST_CASE("lanes find their equals, and reduce") {
  checkEach({R"(%v = and i32 %t, 3
                %equal = call i32 @llvm.nvvm.match.any.sync.i32(i32 -1, i32 %v)
                %below = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
                %earlier = and i32 %equal, %below
                %r = call i32 @llvm.ctpop.i32(i32 %earlier))"},
            [](int32_t i) { return i % 32 / 4; });
  // The lanes hold -5 to 26.
  for (auto [kind, result] : {std::pair("add", 336),
                              {"min", -5},
                              {"max", 26},
                              {"umin", 0},
                              {"umax", -1},
                              {"and", 0},
                              {"or", -1},
                              {"xor", -32}})
    checkEach({.body = "%v = sub i32 %t, 5\n%r = call i32 @llvm.nvvm.redux.sync." +
                       std::string(kind) + "(i32 %v, i32 -1)",
               .threads = 32},
              [&](int32_t) { return result; });
}

TEST_CASE("atomics lose no update") {
  // Memory starts as the poison -1.
  checkEach({R"(atomicrmw add ptr addrspace(3) @tile, i32 %t syncscope("block") monotonic
                BARRIER
                %r = load i32, ptr addrspace(3) @tile)"},
            [](int32_t) { return 63 * 64 / 2 - 1; });
  std::vector<int32_t> y = take(
      simulate({.body = R"(%first = cmpxchg ptr addrspace(1) %y, i32 -1, i32 7 monotonic monotonic
                         fence seq_cst
                         %won = extractvalue {i32, i1} %first, 1
                         %count = zext i1 %won to i32
                         %winners = getelementptr i32, ptr addrspace(1) %y, i32 1
                         atomicrmw add ptr addrspace(1) %winners, i32 %count monotonic)",
                .blocks = 3}));
  CHECK(std::pair(y[0], y[1]) == std::pair(7, 0));
}

TEST_CASE("the largest block exchanges values through dynamic shared memory") {
  checkEach({.body = R"(%own = getelementptr i32, ptr addrspace(3) @dynamic, i32 %t
                        store i32 %i, ptr addrspace(3) %own
                        BARRIER
                        %u = xor i32 %t, 1023
                        %other = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @dynamic to ptr), i32 %u
                        %r = load i32, ptr %other)",
             .globals = "@dynamic = external addrspace(3) global [0 x i32]",
             .threads = 1024,
             .blocks = 2,
             .dynamicSharedBytes = 4096},
            [](int32_t i) { return i ^ 1023; });
}

TEST_CASE("a block gets as much of the dynamic shared memory that it wants as the device has") {
  GpuKernel kernel{.body = R"(load i8, ptr addrspace(3) @tile
                              %r = call i32 @llvm.nvvm.read.ptx.sreg.dynamic_smem_size())",
                   .dynamicSharedBytes = 100000};
  checkEach(kernel, [](int32_t) { return 100000; });
  kernel.dynamicSharedBytes = 1 << 20;
  checkEach(kernel, [](int32_t) { return (227 << 10) - 256; });
}

TEST_CASE("constant tables, local arrays and arguments can be indexed") {
  checkEach({.body = R"(%local = alloca [2 x i32]
                        %k = and i32 %t, 1
                        %entry.k = getelementptr i32, ptr addrspace(4) @table, i32 %k
                        %v = load i32, ptr addrspace(4) %entry.k
                        %slot = getelementptr i32, ptr %local, i32 %k
                        store i32 %v, ptr %slot
                        %kept = load i32, ptr %slot
                        %word = getelementptr [2 x i32], ptr %words, i32 2, i32 %k
                        %w = load i32, ptr %word
                        %r = add i32 %kept, %w)",
             .globals = "@table = addrspace(4) constant [2 x i32] [i32 100, i32 200]"},
            [](int32_t i) { return i % 2 == 0 ? 164 : 200; });
}

TEST_CASE("conversions to 16-bit floats round once, to nearest even") {
  auto convert = [](const std::string &value, const std::string &type, int32_t bits) {
    checkEach({.body = "%v = freeze " + value + "\n%n = fptrunc " +
                       value.substr(0, value.find(' ')) + " %v to " + type + "\n%h = bitcast " +
                       type + " %n to i16\n%r = zext i16 %h to i32",
               .threads = 1},
              [&](int32_t) { return bits; });
  };
  convert("float 1.00390625", "bfloat", 0x3f80);
  convert("float 1.01171875", "bfloat", 0x3f82);
  convert("float 0x7FF8000000000000", "bfloat", 0x7fff);
  convert("double 0x3FF0100000000001", "bfloat", 0x3f81);
  convert("double 0x3FF0020000000001", "half", 0x3c01);
  convert("double 0x3FF005FFFFFFFFFF", "half", 0x3c01);
}

TEST_CASE("memory that nothing wrote is poisoned, in each block anew") {
  CHECK(take(simulate({})) == std::vector<int32_t>(64, -1));
  checkEach({.body = R"(%own = getelementptr i32, ptr addrspace(3) @tile, i32 %t
                        %r = load i32, ptr addrspace(3) %own
                        store i32 0, ptr addrspace(3) %own)",
             .blocks = 3},
            [](int32_t) { return -1; });
}

TEST_CASE("the seed alone decides the order of blocks") {
  // Each block takes a number from a counter, which starts as the poison -1.
  GpuKernel kernel{.body = R"(%counter = getelementptr i32, ptr addrspace(1) %y, i32 63
                              %last = load i32, ptr addrspace(1) %counter
                              %next = add i32 %last, 1
                              store i32 %next, ptr addrspace(1) %counter
                              store i32 %next, ptr addrspace(1) %yi)",
                   .threads = 1,
                   .blocks = 63};
  std::vector<int32_t> order = take(simulate(kernel));
  CHECK_FALSE(std::ranges::is_sorted(order));
  CHECK(take(simulate(kernel)) == order);
  setenv("OPWELD_SIM_SEED", "12345", 1);
  CHECK(take(simulate(kernel)) != order);
  unsetenv("OPWELD_SIM_SEED");
}

} // namespace
} // namespace opweld::test
