// Kernels whose counts can be worked out by hand.

#include "test/codegen/cuda/sim/Kernels.h"
#include "test/runtime/Images.h"

namespace opweld::test {
namespace {

/// Loads element `position` of x, an instruction that may use all that `GpuKernel` offers.
std::string loadAt(const std::string &name, const std::string &position) {
  return "%" + name + ".at = " + position + "\n%" + name +
         ".p = getelementptr i32, ptr addrspace(1) %x, i32 %" + name + ".at\n%" + name +
         " = load i32, ptr addrspace(1) %" + name + ".p\n";
}

/// The body may use the counter %k.
std::string repeat(int64_t count, const std::string &body) {
  return "br label %loop\nloop:\n%k = phi i32 [0, %entry], [%next, %loop]\n" + body +
         "\n%next = add i32 %k, 1\n%more = icmp ult i32 %next, " + std::to_string(count) +
         "\nbr i1 %more, label %loop, label %end\nend:\n";
}

constexpr int64_t kLarge = 1 << 26;

GpuKernel large(const std::string &body, int64_t blocks = kLarge / 256) {
  return {.body = body, .threads = 256, .blocks = blocks, .elements = kLarge};
}

TEST_CASE("a copy moves each byte once, and its sample is scaled to the grid") {
  StepCounts counts =
      countsOf(large(loadAt("v", "add i32 %i, 0") + "store i32 %v, ptr addrspace(1) %yi"));
  CHECK(counts.sampledBlocks < 1000);
  CHECK(counts.workingBlocks == kLarge / 256);
  CHECK(counts.requests == 2 * kLarge / 32);
  CHECK(counts.sectors == 2 * kLarge / 8);
  CHECK(counts.bytesRead == 4 * kLarge);
  CHECK(counts.bytesWritten == 4 * kLarge);
  CHECK(counts.chain.waits == 1);
}

TEST_CASE("a strided load pays for whole sectors") {
  StepCounts counts = countsOf(large(loadAt("v", "mul i32 %i, 16"), kLarge / 16 / 256));
  CHECK(counts.sectors == kLarge / 16);
  CHECK(counts.bytesRead == 32 * kLarge / 16);
}

TEST_CASE("a weight is requested by every block, and comes from memory once") {
  StepCounts counts = countsOf(large(loadAt("v", "and i32 %i, 4095")));
  CHECK(counts.sectors == kLarge / 8);
  CHECK(counts.bytesRead == 4 * 4096);
}

TEST_CASE("a block finds a short row again in the cache, but not a long one") {
  auto reads = [](int64_t steps) {
    std::string body = "%step = urem i32 %k, " + std::to_string(steps) + "\n%row = mul i32 %b, " +
                       std::to_string(steps) +
                       "\n%line = add i32 %row, %step\n%start = mul i32 %line, 256\n" +
                       loadAt("v", "add i32 %start, %t");
    return countsOf(large(repeat(3 * steps, body), kLarge / 256 / steps)).bytesRead;
  };
  CHECK(reads(8) == 4 * kLarge);
  CHECK(reads(128) == 3 * (4 * kLarge));
}

TEST_CASE("a gather is counted on its indices") {
  std::string body = loadAt("index", "add i32 %i, 0") + loadAt("v", "add i32 %index, 0") +
                     "store i32 %v, ptr addrspace(1) %yi";
  StepCounts counts = countsOf({.body = body, .threads = 256, .blocks = 4, .elements = 1 << 20});
  // With zeros for indices, a warp's gather would touch one sector.
  CHECK(counts.sectors > 2 * 128 + 1000);
  CHECK(counts.chain.waits == 2);
}

TEST_CASE("lanes conflict where they name different words of a bank") {
  auto conflicts = [](const std::string &access, int stride) {
    return countsOf({.body = "%at = mul i32 %t, " + std::to_string(stride) +
                             "\n%p = getelementptr i32, ptr addrspace(3) @big, i32 %at\n" + access,
                     .globals = "@big = addrspace(3) global [2048 x i32] undef, align 16",
                     .threads = 32})
        .bankConflicts;
  };
  std::string word = "load i32, ptr addrspace(3) %p";
  std::string vector = "load <4 x i32>, ptr addrspace(3) %p, align 16";
  CHECK(conflicts(word, 0) == 0);
  CHECK(conflicts(word, 1) == 0);
  CHECK(conflicts(word, 2) == 1);
  CHECK(conflicts(word, 32) == 31);
  CHECK(conflicts(word, 33) == 0);
  CHECK(conflicts(vector, 4) == 0);
  CHECK(conflicts(vector, 8) == 4);
  CHECK(conflicts("atomicrmw add ptr addrspace(3) %p, i32 1 monotonic", 0) == 31);
}

TEST_CASE("independent loads share a wait, and each turn of a loop has its own") {
  std::string body =
      loadAt("u", "add i32 %t, 0") + loadAt("v", "add i32 %t, 0") + "%sum = add i32 %u, %v\n";
  CHECK(countsOf({body}).chain.waits == 1);
  CHECK(countsOf({repeat(10, body)}).chain.waits == 10);
}

TEST_CASE("a barrier joins the chains of warps that take turns") {
  auto turn = [](const std::string &name, const std::string &test) {
    return "%" + name + ".is = icmp " + test + " i32 %t, 32\nbr i1 %" + name + ".is, label %" +
           name + ".do, label %" + name + ".done\n" + name + ".do:\n" +
           loadAt(name, "add i32 %t, 0") + "store i32 %" + name +
           ", ptr addrspace(1) %yi\nbr label %" + name + ".done\n" + name + ".done:\n";
  };
  StepCounts apart = countsOf({turn("u", "ult") + turn("v", "uge")});
  StepCounts joined = countsOf({turn("u", "ult") + "BARRIER\n" + turn("v", "uge")});
  CHECK(std::pair(apart.chain.waits, apart.chain.barriers) == std::pair<int64_t, int64_t>(1, 0));
  CHECK(std::pair(joined.chain.waits, joined.chain.barriers) == std::pair<int64_t, int64_t>(2, 1));
  CHECK(joined.chain.instructions > joined.instructions / 64);
}

} // namespace
} // namespace opweld::test
