#include "codegen/cpu/isa/Avx2BFloat.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace opweld::codegen::cpu {
namespace {

/// The 32-bit words of a register, and the bytes of each of its two sides.
constexpr unsigned kWords = 8;
constexpr unsigned kSideBytes = 16;

unsigned lanesOf(Value *vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

bool hasLanes(Value *value, unsigned bits, unsigned multiple) {
  Type *type = value->getType();
  return type->isVectorTy() && type->isIntOrIntVectorTy(bits) && lanesOf(value) % multiple == 0;
}

Value *asLanesOf(IRBuilder<> &b, Value *whole, unsigned bits) {
  return b.CreateBitCast(whole, FixedVectorType::get(b.getIntNTy(bits), kWords * 32 / bits));
}

/// Byte k of the result is byte `source(k)` of the same side of `whole`, or 0 for a negative one.
Value *shuffleBytes(IRBuilder<> &b, Value *whole, function_ref<int(int)> source) {
  SmallVector<uint8_t, 2 * kSideBytes> sources;
  for (int byte : seq<int>(2 * kSideBytes))
    sources.push_back(source(byte));
  return b.CreateIntrinsic(
      Intrinsic::x86_avx2_pshuf_b,
      {asLanesOf(b, whole, 8), ConstantDataVector::get(b.getContext(), sources)});
}

/// A load fills both sides with the same 8 numbers at no cost, and one shuffle then replaces an
/// extension and a shift.
Value *loadWidened(LoadInst &load) {
  IRBuilder<> b(&load);
  SmallVector<Value *> registers;
  for (unsigned first = 0; first < lanesOf(&load); first += kWords) {
    Value *address = b.CreateConstGEP1_64(b.getInt16Ty(), load.getPointerOperand(), first);
    Value *side = b.CreateAlignedLoad(FixedVectorType::get(b.getInt64Ty(), 2), address, Align(2));
    Value *widened = shuffleBytes(b, b.CreateShuffleVector(side, {0, 1, 0, 1}), [](int byte) {
      return byte % 4 < 2 ? -1 : byte / 4 * 2 + byte % 2;
    });
    registers.push_back(asLanesOf(b, widened, 32));
  }
  return concatenateVectors(b, registers);
}

/// Rounds the 16 floats of two registers at once: their upper halves go into one register, and
/// their lower halves into another.
Value *roundTwoRegisters(IRBuilder<> &b, Value *first, Value *second) {
  auto lowerHalvesFirst = [&](Value *words) {
    auto source = [](int byte) { return byte % 8 / 2 * 4 + byte % 16 / 8 * 2 + byte % 2; };
    return asLanesOf(b, shuffleBytes(b, words, source), 64);
  };
  Value *x = lowerHalvesFirst(first);
  Value *y = lowerHalvesFirst(second);
  Value *lower = asLanesOf(b, b.CreateShuffleVector(x, y, {0, 4, 2, 6}), 16);
  Value *upper = asLanesOf(b, b.CreateShuffleVector(x, y, {1, 5, 3, 7}), 16);
  // The top bit of the lower half says whether to round up, once a tie at an even number is less.
  Value *isEven = b.CreateAnd(b.CreateNot(upper), 1);
  Value *carry = b.CreateAShr(b.CreateBinaryIntrinsic(Intrinsic::usub_sat, lower, isEven), 15);
  Value *rounded = asLanesOf(b, b.CreateSub(upper, carry), 64);
  return asLanesOf(b, b.CreateShuffleVector(rounded, {0, 2, 1, 3}), 16);
}

Value *roundAndNarrow(Instruction &user, Value *words) {
  IRBuilder<> b(&user);
  auto registerAt = [&](unsigned first) {
    return b.CreateShuffleVector(words, createSequentialMask(first, kWords, 0));
  };
  SmallVector<Value *> registers;
  for (unsigned first = 0; first < lanesOf(words); first += 2 * kWords) {
    Value *earlier = registerAt(first);
    registers.push_back(roundTwoRegisters(b, earlier, registerAt(first + kWords)));
  }
  return registers.size() == 1 ? registers.front() : concatenateVectors(b, registers);
}

/// What takes the place of `instruction`, or null.
Value *rewritten(Instruction &instruction) {
  Value *x = nullptr;
  if (hasLanes(&instruction, 32, 2 * kWords) &&
      match(&instruction, m_Shl(m_ZExt(m_Value(x)), m_SpecificInt(16))) &&
      hasLanes(x, 16, kWords) && isa<LoadInst>(x))
    return loadWidened(*cast<LoadInst>(x));
  auto rounded = m_c_Add(m_Add(m_Value(x), m_SpecificInt(0x7fff)),
                         m_And(m_LShr(m_Deferred(x), m_SpecificInt(16)), m_One()));
  if (hasLanes(&instruction, 16, 2 * kWords) &&
      match(&instruction, m_Trunc(m_LShr(m_OneUse(rounded), m_SpecificInt(16)))) &&
      hasLanes(x, 32, kWords))
    return roundAndNarrow(instruction, x);
  return nullptr;
}

} // namespace

void convertBFloatByShuffles(Function &function) {
  SmallVector<WeakTrackingVH> replaced;
  for (Instruction &instruction : instructions(function))
    if (Value *better = rewritten(instruction)) {
      instruction.replaceAllUsesWith(better);
      replaced.emplace_back(&instruction);
    }
  RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

} // namespace opweld::codegen::cpu
