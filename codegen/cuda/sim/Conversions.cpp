#include "codegen/cuda/NanBits.h"
#include "codegen/cuda/sim/HostKernel.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace opweld::codegen::sim {
namespace {

/// float64 to float32, with an odd last bit if inexact, so that rounding again is still correct.
Value *roundToOdd(IRBuilder<> &b, Value *wide) {
  Type *type = wide->getType()->getWithNewType(b.getFloatTy());
  Type *word = type->getWithNewType(b.getInt32Ty());
  Value *nearest = b.CreateFPTrunc(wide, type);
  Value *rounded = b.CreateUnaryIntrinsic(Intrinsic::fabs, b.CreateFPExt(nearest, wide->getType()));
  Value *exact = b.CreateUnaryIntrinsic(Intrinsic::fabs, wide);
  Value *towardsZero = b.CreateSub(b.CreateBitCast(nearest, word),
                                   b.CreateZExt(b.CreateFCmpOGT(rounded, exact), word));
  return b.CreateBitCast(
      b.CreateOr(towardsZero, b.CreateZExt(b.CreateFCmpONE(rounded, exact), word)), type);
}

/// To nearest, ties to even. NaN becomes 0x7fff, as in `cvt.rn.bf16.f32`.
Value *roundToBFloat(IRBuilder<> &b, Value *value, Type *result) {
  Type *word = value->getType()->getWithNewType(b.getInt32Ty());
  Value *bits = b.CreateBitCast(value, word);
  Value *halfway = ConstantInt::get(word, 0x7fff);
  Value *bias = b.CreateAdd(b.CreateAnd(b.CreateLShr(bits, 16), 1), halfway);
  Value *upper = b.CreateSelect(b.CreateFCmpUNO(value, value), halfway,
                                b.CreateLShr(b.CreateAdd(bits, bias), 16));
  return b.CreateBitCast(b.CreateTrunc(upper, word->getWithNewType(b.getInt16Ty())), result);
}

/// A GPU's `cvt` gives one NaN for all. The host's would hide that a given NaN had lost its bits.
void forgetNanBits(llvm::Function &function) {
  for (Instruction &instruction : instructions(function)) {
    if (!isa<FPTruncInst, FPExtInst>(instruction) || !cuda::mayPassGivenNan(instruction))
      continue;
    IRBuilder<> b(&instruction);
    Value *source = instruction.getOperand(0);
    APInt ones = APInt::getAllOnes(64);
    Value *nan = ConstantFP::getQNaN(source->getType(), /*Negative=*/false, &ones);
    instruction.setOperand(0, b.CreateSelect(b.CreateFCmpUNO(source, source), nan, source));
  }
}

} // namespace

void lowerConversions(llvm::Function &function) {
  forgetNanBits(function);
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    Type *result = instruction.getType();
    if (!isa<FPTruncInst>(instruction) || result->getScalarSizeInBits() != 16)
      continue;
    IRBuilder<> b(&instruction);
    if (Value *source = instruction.getOperand(0); source->getType()->getScalarType()->isDoubleTy())
      instruction.setOperand(0, roundToOdd(b, source));
    if (result->getScalarType()->isBFloatTy()) {
      instruction.replaceAllUsesWith(roundToBFloat(b, instruction.getOperand(0), result));
      instruction.eraseFromParent();
    }
  }
}

} // namespace opweld::codegen::sim
