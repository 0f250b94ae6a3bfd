// x86-64-v4: a vector takes one register.

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/isa/X86.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

constexpr std::array kFeatures{"sse4.2",   "popcnt",   "avx",      "avx2",    "fma",
                               "f16c",     "bmi",      "bmi2",     "lzcnt",   "avx512f",
                               "avx512bw", "avx512cd", "avx512dq", "avx512vl"};

CoreTuning tuningFor(StringRef cpu) {
  if (cpu == "znver5")
    return {.prefetch = Prefetch::UsedOnce, // 4% faster from memory
            .prefetchingBytes = 12 << 20,   // Rows in cache take a tenth less without.
            .costForLongestVectors = 8};    // Long chains take up to 30% less.
  return {};
}

Lanes half(Lanes x, int64_t which) {
  int64_t count = lanesOf(x.value()) / 2;
  return x.with(someLanes(x.builder(), x.value(), which * count, count));
}

Lanes join(Lanes lower, Lanes upper) {
  return lower.with(concatenate(lower.builder(), {lower.value(), upper.value()}));
}

Lanes scale(Lanes x, Lanes n) {
  Builder &b = x.builder();
  if (lanesOf(x.value()) > kLanes) {
    LanesList scaled;
    for (int64_t which : {0, 1}) {
      Lanes part = half(x, which);
      scaled.push_back(scale(part, half(n, which)));
    }
    return join(scaled[0], scaled[1]);
  }
  mlir::Value allLanes = mlir::arith::ConstantIntOp::create(b, -1, kLanes);
  mlir::Value currentRounding = mlir::arith::ConstantIntOp::create(b, 4, 32);
  return x.with(callIntrinsic(b, "llvm.x86.avx512.mask.scalef.ps.512", x.value().getType(),
                              {x.value(), n.value(), x.value(), allLanes, currentRounding}));
}

Lanes isSubnormal(Lanes x) {
  Builder &b = x.builder();
  if (lanesOf(x.value()) > kLanes) {
    Lanes lower = isSubnormal(half(x, 0));
    return join(lower, isSubnormal(half(x, 1)));
  }
  mlir::Value subnormalClass = mlir::arith::ConstantIntOp::create(b, 0x20, 32);
  return x.with(callIntrinsic(b, "llvm.x86.avx512.fpclass.ps.512",
                              mlir::VectorType::get(kLanes, b.getI1Type()),
                              {x.value(), subnormalClass}));
}

Lanes toBFloat(Lanes x) {
  Builder &b = x.builder();
  int64_t lanes = lanesOf(x.value());
  if (lanes > 2 * kLanes) {
    Lanes lower = toBFloat(half(x, 0));
    return join(lower, toBFloat(half(x, 1)));
  }
  auto type = mlir::VectorType::get(lanes, b.getBF16Type());
  mlir::Value narrow =
      lanes == kLanes ? callIntrinsic(b, "llvm.x86.avx512bf16.cvtneps2bf16.512", type, x.value())
                      : callIntrinsic(b, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", type,
                                      {half(x, 1).value(), half(x, 0).value()});
  return {b, mlir::LLVM::BitcastOp::create(b, type.clone(b.getI16Type()), narrow),
          /*isUnsigned=*/true};
}

mlir::Value permuteWords(Builder &b, mlir::Value words, mlir::Value sources) {
  return callIntrinsic(b, "llvm.x86.avx512.permvar.si.512", words.getType(), {words, sources});
}

/// Widening bfloat16 is an extension and a shift, but one permutation of words with zeros does it.
void widenByPermuting(llvm::Function &function) {
  using namespace PatternMatch;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    Value *narrow = nullptr;
    auto *type = dyn_cast<FixedVectorType>(instruction.getType());
    if (!type || type->getScalarSizeInBits() != 32 ||
        !match(&instruction, m_Shl(m_ZExt(m_Value(narrow)), m_SpecificInt(16))) ||
        narrow->getType()->getScalarSizeInBits() != 16)
      continue;
    auto lanes = static_cast<int>(type->getNumElements());
    SmallVector<int> sources;
    for (int lane = 0; lane < lanes; ++lane)
      append_values(sources, lanes, lane);
    IRBuilder<> b(&instruction);
    Value *words =
        b.CreateShuffleVector(narrow, Constant::getNullValue(narrow->getType()), sources);
    instruction.replaceAllUsesWith(b.CreateBitCast(words, type));
    instruction.eraseFromParent();
  }
}

void applyPeepholes(llvm::Function &function) {
  applyX86Peepholes(function);
  widenByPermuting(function);
}

} // namespace

constexpr InstructionSet kAvx512{.name = "x86-64-v4",
                                 .triple = "x86_64-unknown-linux-gnu",
                                 .baseCpu = "x86-64",
                                 .features = kFeatures,
                                 .bfloatFeature = "avx512bf16",
                                 .registers = 32,
                                 .registerBytes = 64,
                                 .hasCheapMasks = true,
                                 .tuningFor = tuningFor,
                                 .math = {kLanes, scale, toBFloat, isSubnormal},
                                 .permuteWords = permuteWords,
                                 .fenceStores = fenceX86Stores,
                                 .applyPeepholes = applyPeepholes,
                                 .relocate = relocateX86};

} // namespace opweld::codegen::cpu
