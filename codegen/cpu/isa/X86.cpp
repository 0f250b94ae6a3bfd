#include "codegen/cpu/isa/X86.h"

#include "codegen/cpu/isa/X86Lookups.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/Endian.h"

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
/// had been folded into it, and so overwrites the next elements. This gets there first.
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

/// A vector of halves would be stored through the cache whatever is asked. And it would be
/// converted straight into memory, which takes Zen 3 twice as long as into a register. The fence
/// keeps LLVM from seeing through the cast.
void storeHalvesAsFloats(llvm::Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    Value *value = store ? store->getValueOperand() : nullptr;
    auto *type = value ? dyn_cast<FixedVectorType>(value->getType()) : nullptr;
    if (!type || !type->getScalarType()->is16bitFPTy() || type->getNumElements() % 2 != 0)
      continue;
    if (!isa<FPTruncInst, BinaryOperator>(value) &&
        !store->hasMetadata(LLVMContext::MD_nontemporal))
      continue;
    IRBuilder<> b(store);
    Type *floats = FixedVectorType::get(b.getFloatTy(), type->getNumElements() / 2);
    store->setOperand(0, b.CreateArithmeticFence(b.CreateBitCast(value, floats), floats));
  }
}

/// Computes a narrow integer in the 32-bit lanes that it was cut from.
class WordArithmetic {
public:
  explicit WordArithmetic(Instruction &user)
      : b(&user), words(user.getType()->getWithNewType(b.getInt32Ty())) {}

  static bool comesFromWords(Value *value, int depth = 0) {
    constexpr int kMaxDepth = 4;
    if (auto *cut = dyn_cast<TruncInst>(value))
      return depth > 0 && cut->getSrcTy()->getScalarSizeInBits() == 32;
    auto *op = dyn_cast<BinaryOperator>(value);
    return op && depth < kMaxDepth && !op->isIntDivRem() && isa<Constant>(op->getOperand(1)) &&
           comesFromWords(op->getOperand(0), depth + 1);
  }

  Value *extended(Value *value, bool isSigned) {
    unsigned spare = 32 - value->getType()->getScalarSizeInBits();
    Value *low = lowBits(value);
    return isSigned ? b.CreateAShr(b.CreateShl(low, spare), spare) : b.CreateAnd(low, ~0U >> spare);
  }

  IRBuilder<> b;

private:
  Value *lowBits(Value *value) {
    if (auto *cut = dyn_cast<TruncInst>(value))
      return cut->getOperand(0);
    auto *op = cast<BinaryOperator>(value);
    bool needsAllBits = op->isShift() && op->getOpcode() != Instruction::Shl;
    Value *left = needsAllBits ? extended(op->getOperand(0), op->isArithmeticShift())
                               : lowBits(op->getOperand(0));
    return b.CreateBinOp(op->getOpcode(), left, b.CreateZExt(op->getOperand(1), words));
  }

  Type *words;
};

/// LLVM would pack such lanes into bytes to mask or shift them, and then unpack them again.
void unpackInWords(llvm::Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (!isa<SIToFPInst, UIToFPInst>(instruction) || !instruction.getType()->isVectorTy() ||
        !WordArithmetic::comesFromWords(instruction.getOperand(0)))
      continue;
    WordArithmetic wide(instruction);
    Value *number = wide.extended(instruction.getOperand(0), isa<SIToFPInst>(instruction));
    instruction.replaceAllUsesWith(wide.b.CreateSIToFP(number, instruction.getType()));
    instruction.eraseFromParent();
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

void applyX86Peepholes(llvm::Function &function) {
  scalariseOneLaneStores(function);
  storeHalvesAsFloats(function);
  copySignsAsBits(function);
  unpackInWords(function);
  scalariseLookups(function);
}

void fenceX86Stores(Builder &b) {
  mlir::LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86.sse.sfence"),
                                      mlir::ValueRange());
}

bool relocateX86(uint64_t type, uint8_t *code, int64_t place, int64_t target) {
  support::endian::write32le(code + place, target - place);
  return type == ELF::R_X86_64_PC32 || type == ELF::R_X86_64_PLT32;
}

} // namespace opweld::codegen::cpu
