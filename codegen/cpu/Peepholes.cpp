#include "codegen/cpu/Peepholes.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

/// The one lane that `mask` is known to select.
std::optional<unsigned> onlyLane(Value *mask) {
  auto *lanes = dyn_cast<ConstantVector>(mask);
  auto isSet = [](Value *lane) { return cast<Constant>(lane)->isOneValue(); };
  if (!lanes || count_if(lanes->operands(), isSet) != 1)
    return std::nullopt;
  return find_if(lanes->operands(), isSet)->getOperandNo();
}

/// LLVM 22.1 turns a masked store of one lane into a scalar store, but drops a truncation that
/// AVX-512 had folded into it, and so overwrites the next elements. This gets there first.
void scalariseOneLaneStores(llvm::Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *store = dyn_cast<IntrinsicInst>(&instruction);
    if (!store || store->getIntrinsicID() != Intrinsic::masked_store)
      continue;
    if (std::optional<unsigned> lane = onlyLane(store->getArgOperand(2))) {
      IRBuilder<> b(store);
      Value *element = b.CreateExtractElement(store->getArgOperand(0), *lane);
      Value *address = b.CreateConstGEP1_64(element->getType(), store->getArgOperand(1), *lane);
      b.CreateAlignedStore(element, address, Align(1));
      store->eraseFromParent();
    }
  }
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

/// A vector of halves would be stored through the cache whatever is asked. The fence keeps LLVM
/// from seeing through the cast.
void streamHalvesAsFloats(llvm::Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    if (!store || !store->hasMetadata(LLVMContext::MD_nontemporal))
      continue;
    Value *value = store->getValueOperand();
    if (!value->getType()->getScalarType()->is16bitFPTy())
      continue;
    IRBuilder<> b(store);
    unsigned lanes = cast<FixedVectorType>(value->getType())->getNumElements();
    Type *floats = FixedVectorType::get(b.getFloatTy(), lanes / 2);
    store->setOperand(0, b.CreateArithmeticFence(b.CreateBitCast(value, floats), floats));
  }
}

} // namespace

void copySignsAsBits(llvm::Function &function) {
  bool roundsDouble = false, makesHalf = false;
  for (Instruction &instruction : instructions(function))
    if (auto *rounding = dyn_cast<FPTruncInst>(&instruction)) {
      roundsDouble |= rounding->getSrcTy()->getScalarType()->isDoubleTy();
      makesHalf |= rounding->getDestTy()->getScalarType()->isHalfTy();
    }
  if (!roundsDouble || !makesHalf)
    return;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *copy = dyn_cast<IntrinsicInst>(&instruction);
    if (!copy || copy->getIntrinsicID() != Intrinsic::copysign)
      continue;
    IRBuilder<> b(copy);
    APInt signBit = APInt::getSignMask(copy->getType()->getScalarSizeInBits());
    Type *words = copy->getType()->getWithNewType(b.getIntNTy(signBit.getBitWidth()));
    Value *magnitude = b.CreateAnd(b.CreateBitCast(copy->getArgOperand(0), words), ~signBit);
    Value *sign = b.CreateAnd(b.CreateBitCast(copy->getArgOperand(1), words), signBit);
    copy->replaceAllUsesWith(b.CreateBitCast(b.CreateOr(magnitude, sign), copy->getType()));
    copy->eraseFromParent();
  }
}

void applyPeepholes(llvm::Function &function, bool hasAvx512) {
  scalariseOneLaneStores(function);
  streamHalvesAsFloats(function);
  copySignsAsBits(function);
  if (hasAvx512)
    widenByPermuting(function);
  else
    hideCombinedMasks(function);
}

} // namespace opweld::codegen::cpu
