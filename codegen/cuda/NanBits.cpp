#include "codegen/cuda/NanBits.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opweld::codegen::cuda {

static Intrinsic::ID intrinsicOf(const Value *value) {
  const auto *call = dyn_cast<IntrinsicInst>(value);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

static bool isArithmetic(const Value *value) {
  return isa<BinaryOperator, FCmpInst, SIToFPInst, UIToFPInst, FPToSIInst>(value) ||
         is_contained({Intrinsic::fma, Intrinsic::sqrt, Intrinsic::floor, Intrinsic::roundeven},
                      intrinsicOf(value));
}

bool mayPassGivenNan(const Instruction &instruction) {
  return !isArithmetic(instruction.getOperand(0)) && !all_of(instruction.users(), isArithmetic);
}

/// The sign bit in each lane. If LLVM saw a constant, it would select `neg` and `abs` after all.
static Value *hiddenSignMask(IRBuilder<> &b, Type *words) {
  unsigned width = words->getScalarSizeInBits();
  auto *type = FunctionType::get(words->getScalarType(), /*isVarArg=*/false);
  std::string move = formatv("mov.b{0} $0, {1:x};", width, uint64_t{1} << (width - 1));
  StringRef result = width == 16 ? "=h" : width == 32 ? "=r" : "=l";
  CallInst *mask = b.CreateCall(InlineAsm::get(type, move, result, /*hasSideEffects=*/false));
  mask->setDoesNotAccessMemory();
  auto *vector = dyn_cast<VectorType>(words);
  return vector ? b.CreateVectorSplat(vector->getElementCount(), mask) : mask;
}

void changeSignsAsBits(llvm::Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    bool negates = instruction.getOpcode() == Instruction::FNeg;
    bool copies = intrinsicOf(&instruction) == Intrinsic::copysign;
    bool changesSign = negates || copies || intrinsicOf(&instruction) == Intrinsic::fabs;
    if (!changesSign || !mayPassGivenNan(instruction))
      continue;
    IRBuilder<> b(&instruction);
    Type *type = instruction.getType();
    Type *words = type->getWithNewType(b.getIntNTy(type->getScalarSizeInBits()));
    auto bitsOf = [&](unsigned k) { return b.CreateBitCast(instruction.getOperand(k), words); };
    Value *sign = hiddenSignMask(b, words);
    Value *bits =
        negates ? b.CreateXor(bitsOf(0), sign) : b.CreateAnd(bitsOf(0), b.CreateNot(sign));
    if (copies)
      bits = b.CreateOr(bits, b.CreateAnd(bitsOf(1), sign));
    instruction.replaceAllUsesWith(b.CreateBitCast(bits, type));
    instruction.eraseFromParent();
  }
}

} // namespace opweld::codegen::cuda
