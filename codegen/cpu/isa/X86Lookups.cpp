#include "codegen/cpu/isa/X86Lookups.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace opweld::codegen::cpu {

void scalariseLookups(llvm::Function &function) {
  for (Instruction &gather : make_early_inc_range(instructions(function))) {
    Value *addresses = nullptr;
    if (!match(&gather, m_Intrinsic<Intrinsic::masked_gather>(m_Value(addresses), m_AllOnes())))
      continue;
    auto *type = cast<FixedVectorType>(gather.getType());
    auto *place = dyn_cast<GetElementPtrInst>(addresses);
    Value *indices = nullptr;
    // Wider elements may have an instruction.
    if (type->getScalarSizeInBits() > 16 || !place || place->getNumIndices() != 1 ||
        place->getPointerOperandType()->isVectorTy() ||
        !match(place->getOperand(1), m_ZExt(m_Value(indices))))
      continue;
    unsigned width = indices->getType()->getScalarSizeInBits();
    if ((width != 8 && width != 16) || type->getNumElements() * width % 64 != 0)
      continue;
    IRBuilder<> b(&gather);
    unsigned inWord = 64 / width;
    Value *words = b.CreateBitCast(
        indices, FixedVectorType::get(b.getInt64Ty(), type->getNumElements() / inWord));
    Value *found = PoisonValue::get(type);
    for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
      Value *word = b.CreateExtractElement(words, lane / inWord);
      Value *index = b.CreateAnd(b.CreateLShr(word, uint64_t{lane % inWord} * width),
                                 maskTrailingOnes<uint64_t>(width));
      Value *address = b.CreateGEP(place->getSourceElementType(), place->getOperand(0), index);
      found = b.CreateInsertElement(
          found, b.CreateAlignedLoad(type->getElementType(), address, Align(1)), lane);
    }
    gather.replaceAllUsesWith(found);
    gather.eraseFromParent();
  }
}

} // namespace opweld::codegen::cpu
