// x86-64-v3: a vector takes two registers.

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/isa/Avx2BFloat.h"
#include "codegen/cpu/isa/X86.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

constexpr std::array kFeatures{"sse4.2", "popcnt", "avx",  "avx2", "fma",
                               "f16c",   "bmi",    "bmi2", "lzcnt"};

/// Within the shared cache, the hardware's own prefetching keeps up with 256-bit arithmetic. One of
/// the longest vectors takes half of the registers, which pays only among roundings to 16 bits.
CoreTuning tuningFor(StringRef cpu) {
  // Zen 3 streams at a third of the rate of its shared cache, which still serves much of a launch
  // that is somewhat larger than its 32 MB.
  return {.streamingBytes = cpu == "znver3" ? 44 << 20 : kStreamingBytes,
          .prefetchingBytes = kStreamingBytes,
          .columnPrefetchingBytes = kStreamingBytes,
          .leavesWideRunsToHardware = true,
          .tileElements = 4 << 10,
          .costForLongestVectors = INT64_MAX,
          .costForLongestNarrowVectors = 16,
          .longestKeptRow = 2 << 20};
}

/// Four words are looked up within each half of the register, which on Zen 3 takes a third as long.
mlir::Value permuteWords(Builder &b, mlir::Value words, mlir::Value sources) {
  if (lanesOf(words) == lanesOf(sources))
    return callIntrinsic(b, "llvm.x86.avx2.permd", words.getType(), {words, sources});
  mlir::Value twice = Lanes(b, concatenate(b, {words, words})).asFloat().value();
  Lanes moved(
      b, callIntrinsic(b, "llvm.x86.avx.vpermilvar.ps.256", twice.getType(), {twice, sources}));
  return moved.bits().value();
}

/// When LLVM 22.1 splits a masked load for AVX2 and finds that one part's mask is a variable and
/// zero, it loads that part whole. The fence keeps it from looking into a combined mask.
void hideCombinedMasks(llvm::Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *load = dyn_cast<IntrinsicInst>(&instruction);
    if (!load || load->getIntrinsicID() != Intrinsic::masked_load)
      continue;
    Value *mask = load->getArgOperand(1);
    if (isa<Constant, CmpInst>(mask))
      continue;
    IRBuilder<> b(load);
    Type *words = mask->getType()->getWithNewType(b.getInt32Ty());
    Type *floats = mask->getType()->getWithNewType(b.getFloatTy());
    Value *hidden =
        b.CreateArithmeticFence(b.CreateBitCast(b.CreateSExt(mask, words), floats), floats);
    load->setArgOperand(1, b.CreateIsNeg(b.CreateBitCast(hidden, words)));
  }
}

/// Arithmetic on long vectors spills, and on a stack that is not aligned half of those accesses may
/// straddle two cache lines. And LLVM's models of recent cores would run the parts of the longest
/// ones through their conversions to float16 in turn, where side by side is a quarter faster.
void prepareForLongVectors(llvm::Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *type = dyn_cast<FixedVectorType>(instruction.getType());
    if (!type || !type->isFPOrFPVectorTy() || type->getNumElements() < kLongVector)
      continue;
    if (!function.hasFnAttribute(Attribute::StackAlignment))
      function.addFnAttr(
          Attribute::getWithStackAlignment(function.getContext(), Align(kAvx2.registerBytes)));
    if (type->getElementType()->isHalfTy() && type->getNumElements() == kLongestVector)
      return function.addFnAttr("tune-cpu", kAvx2.typicalCpu);
  }
}

void applyPeepholes(llvm::Function &function) {
  applyX86Peepholes(function);
  hideCombinedMasks(function);
  convertBFloatByShuffles(function);
  prepareForLongVectors(function);
}

} // namespace

constexpr InstructionSet kAvx2{.name = "x86-64-v3",
                               .triple = "x86_64-unknown-linux-gnu",
                               .baseCpu = "x86-64",
                               .features = kFeatures,
                               .registers = 16,
                               .registerBytes = 32,
                               .tuningFor = tuningFor,
                               .permuteWords = permuteWords,
                               .fenceStores = fenceX86Stores,
                               .applyPeepholes = applyPeepholes,
                               .relocate = relocateX86};

} // namespace opweld::codegen::cpu
