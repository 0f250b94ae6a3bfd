#include "codegen/cpu/isa/Unmasking.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

/// Where that is as short, it is computed from scalars, which need not leave a vector register.
Value *laneOf(IRBuilder<> &b, Value *vector, unsigned lane) {
  if (!vector->getType()->isVectorTy())
    return vector;
  if (Value *same = getSplatValue(vector))
    return same;
  if (auto *address = dyn_cast<GetElementPtrInst>(vector); address && address->getNumIndices() == 1)
    return b.CreateGEP(address->getSourceElementType(), laneOf(b, address->getOperand(0), lane),
                       laneOf(b, address->getOperand(1), lane));
  if (isa<SExtInst, ZExtInst>(vector)) {
    auto *widening = cast<CastInst>(vector);
    return b.CreateCast(widening->getOpcode(), laneOf(b, widening->getOperand(0), lane),
                        vector->getType()->getScalarType());
  }
  auto isKnown = [](Value *operand) { return isa<Constant>(operand) || getSplatValue(operand); };
  if (auto *op = dyn_cast<BinaryOperator>(vector); op && all_of(op->operands(), isKnown)) {
    Value *left = laneOf(b, op->getOperand(0), lane);
    return b.CreateBinOp(op->getOpcode(), left, laneOf(b, op->getOperand(1), lane));
  }
  return b.CreateExtractElement(vector, lane);
}

class MaskedAccess {
public:
  MaskedAccess(IntrinsicInst &access, Value *spare)
      : access(access), b(&access), spare(spare),
        stored(access.getType()->isVoidTy() ? access.getArgOperand(0) : nullptr),
        address(access.getArgOperand(stored ? 1 : 0)), mask(access.getArgOperand(stored ? 2 : 1)),
        type(cast<FixedVectorType>(stored ? stored->getType() : access.getType())) {}

  void replace();

private:
  Value *byLanes();
  Value *whole();
  Value *byMask();
  Value *maskedOff() const { return stored ? nullptr : access.getArgOperand(2); }

  IntrinsicInst &access;
  IRBuilder<> b;
  Value *spare, *stored;
  /// One for each lane, or that of the first.
  Value *address;
  Value *mask;
  FixedVectorType *type;
  /// A bit for each lane, unless the mask is constant.
  Value *bits = nullptr;
};

/// These three give the loaded vector, or null for a store.
Value *MaskedAccess::byLanes() {
  Type *element = type->getElementType();
  Value *loaded = bits ? PoisonValue::get(type) : maskedOff();
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    if (!bits && !cast<Constant>(mask)->getAggregateElement(lane)->isOneValue())
      continue;
    Value *place = address->getType()->isVectorTy() ? laneOf(b, address, lane)
                                                    : b.CreateConstGEP1_64(element, address, lane);
    if (bits)
      place = b.CreateSelect(
          b.CreateIsNotNull(b.CreateAnd(bits, APInt::getOneBitSet(type->getNumElements(), lane))),
          place, spare);
    if (stored)
      b.CreateAlignedStore(b.CreateExtractElement(stored, lane), place, Align(1));
    else
      loaded = b.CreateInsertElement(loaded, b.CreateAlignedLoad(element, place, Align(1)), lane);
  }
  if (stored)
    return nullptr;
  return bits ? b.CreateSelect(mask, loaded, maskedOff()) : loaded;
}

Value *MaskedAccess::whole() {
  if (!stored)
    return b.CreateAlignedLoad(type, address, Align(1));
  b.CreateAlignedStore(stored, address, Align(1));
  return nullptr;
}

Value *MaskedAccess::byMask() {
  BasicBlock *start = access.getParent();
  BasicBlock *end = SplitBlock(start, &access);
  start->getTerminator()->eraseFromParent();
  SmallVector<std::pair<Value *, BasicBlock *>, 3> ways{{maskedOff(), start}};
  auto addWay = [&](Value *(MaskedAccess::*emit)()) {
    auto *block = BasicBlock::Create(b.getContext(), "", end->getParent(), end);
    b.SetInsertPoint(block);
    ways.emplace_back((this->*emit)(), block);
    b.CreateBr(end);
    return block;
  };
  BasicBlock *ifFull = addWay(&MaskedAccess::whole);
  BasicBlock *otherwise = addWay(&MaskedAccess::byLanes);
  b.SetInsertPoint(start);
  SwitchInst *choice = b.CreateSwitch(bits, otherwise);
  choice->addCase(b.getInt(APInt::getAllOnes(type->getNumElements())), ifFull);
  choice->addCase(b.getIntN(type->getNumElements(), 0), end);
  if (stored)
    return nullptr;
  b.SetInsertPoint(&access);
  PHINode *loaded = b.CreatePHI(type, ways.size());
  for (auto [value, block] : ways)
    loaded->addIncoming(value, block);
  return loaded;
}

void MaskedAccess::replace() {
  if (!isa<Constant>(mask))
    bits = b.CreateBitCast(mask, b.getIntNTy(type->getNumElements()));
  if (Value *loaded = bits && !address->getType()->isVectorTy() ? byMask() : byLanes())
    access.replaceAllUsesWith(loaded);
  access.eraseFromParent();
}

} // namespace

void unmaskAccesses(llvm::Function &function) {
  SmallVector<IntrinsicInst *> accesses;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
        call && is_contained({Intrinsic::masked_load, Intrinsic::masked_store,
                              Intrinsic::masked_gather, Intrinsic::masked_scatter},
                             call->getIntrinsicID()))
      accesses.push_back(call);
  if (accesses.empty())
    return;
  IRBuilder<> b(&function.getEntryBlock().front());
  Value *spare = b.CreateAlloca(b.getInt64Ty());
  for (IntrinsicInst *access : accesses)
    MaskedAccess(*access, spare).replace();
}

} // namespace opweld::codegen::cpu
