#include "codegen/cuda/sim/HostKernel.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

#include <bit>

using namespace llvm;
using namespace opweld::cuda::sim;

namespace opweld::codegen::sim {
namespace {

/// The widest access of a GPU thread. No instruction needs more alignment than this.
constexpr uint32_t kWidestAccess = 32;
/// Unused bytes between shared arrays, so that an index past one does not land in the next.
constexpr uint32_t kSharedGap = 256;

Space spaceOf(const Value *pointer) {
  unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == NVPTXAS::ADDRESS_SPACE_GENERIC)
    return Space::Generic;
  return space == NVPTXAS::ADDRESS_SPACE_SHARED ? Space::Shared : Space::Global;
}

/// The size of a local array or a constant table, whose place the simulator does not know.
std::optional<uint64_t> privateBytes(const Value *object, const DataLayout &layout) {
  if (auto *local = dyn_cast<AllocaInst>(object))
    return local->getAllocationSize(layout).value_or(TypeSize::getZero());
  if (auto *table = dyn_cast<GlobalVariable>(object); table && table->isConstant())
    return layout.getTypeAllocSize(table->getValueType());
  return std::nullopt;
}

/// A load of an argument, at a fixed place that exists.
bool readsArgument(const HostKernel &kernel, const Value *pointer, Access access) {
  const DataLayout &layout = kernel.function.getDataLayout();
  APInt offset(layout.getIndexTypeSizeInBits(pointer->getType()), 0);
  return pointer->stripAndAccumulateConstantOffsets(layout, offset, true) == kernel.arguments &&
         !access.isStore && !offset.isNegative() && offset.urem(access.alignment) == 0 &&
         offset.getZExtValue() + access.bytes <= kernel.facts.argumentBytes;
}

Type *accessedType(Instruction &instruction) {
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return exchange->getNewValOperand()->getType();
  return isa<AtomicRMWInst>(instruction) ? instruction.getType() : getLoadStoreType(&instruction);
}

void checkAccess(HostKernel &kernel, Instruction &instruction, uint16_t site) {
  const DataLayout &layout = kernel.function.getDataLayout();
  Value *pointer = addressOf(instruction);
  auto size = static_cast<uint16_t>(layout.getTypeStoreSize(accessedType(instruction)));
  Access access{.bytes = size,
                .alignment = size,
                .space = spaceOf(pointer),
                .isStore = !isa<LoadInst>(instruction),
                .isAtomic = !isa<LoadInst, StoreInst>(instruction),
                .steers = kernel.steering.contains(&instruction),
                .site = site};
  if (!access.isAtomic) {
    access.alignment =
        std::min<uint64_t>(getLoadStoreAlignment(&instruction).value(), kWidestAccess);
    // The check stands in for the promise, which an aligned x86 instruction would trap on.
    setLoadStoreAlignment(&instruction, Align(1));
  }
  if (readsArgument(kernel, pointer, access))
    return;
  IRBuilder<> b(&instruction);
  Value *address = b.CreatePtrToInt(pointer, b.getInt64Ty());
  Value *described = b.getInt64(std::bit_cast<uint64_t>(access));
  Value *object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
  if (std::optional<uint64_t> bytes = privateBytes(object, layout)) {
    Value *offset = b.CreateSub(address, b.CreatePtrToInt(object, b.getInt64Ty()));
    kernel.call(b, b.getVoidTy(), offsetof(ThreadState, checkOffset),
                {offset, described, b.getInt64(*bytes)});
    return;
  }
  kernel.call(b, b.getVoidTy(), offsetof(ThreadState, checkAccess), {address, described});
  if (access.space != Space::Global)
    kernel.facts.sharedGranule =
        MinAlign(kernel.facts.sharedGranule, access.bytes | access.alignment);
}

/// Refuses what would reach memory, or other code, unchecked.
Status checkOther(const Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  if (!call && instruction.mayReadOrWriteMemory())
    return opweld::Error{instruction.getOpcodeName()};
  if (!call)
    return Success();
  const llvm::Function *callee = call->getCalledFunction();
  if (!callee)
    return opweld::Error{call->isInlineAsm() ? "inline PTX" : "an indirect call"};
  auto *intrinsic = dyn_cast<IntrinsicInst>(call);
  if (intrinsic && (callee->isTargetIntrinsic() || intrinsic->isAssumeLikeIntrinsic() ||
                    !call->mayReadOrWriteMemory()))
    return Success();
  return opweld::Error{"a call to " + callee->getName().str()};
}

/// One thread runs at a time, so every access is atomic and in order already.
void dropAtomicity(Instruction &instruction) {
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    lowerAtomicRMWInst(update);
  else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto *load = dyn_cast<LoadInst>(&instruction))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else if (auto *store = dyn_cast<StoreInst>(&instruction))
    store->setAtomic(AtomicOrdering::NotAtomic);
  else if (isa<FenceInst>(instruction))
    instruction.eraseFromParent();
}

} // namespace

Value *addressOf(Instruction &instruction) {
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return instruction.getOperand(0);
  return getLoadStorePointerOperand(&instruction);
}

Memory memoryOf(const HostKernel &kernel, const Value *address) {
  const Value *object = getUnderlyingObject(address, /*MaxLookup=*/0);
  if (isa<AllocaInst>(object))
    return Memory::Local;
  if (object == kernel.arguments || privateBytes(object, kernel.function.getDataLayout()))
    return Memory::Constant;
  return spaceOf(object) == Space::Shared ? Memory::Shared : Memory::Global;
}

bool readsGlobalMemory(const HostKernel &kernel, Instruction &instruction) {
  Value *address = addressOf(instruction);
  return address && !isa<StoreInst>(instruction) && memoryOf(kernel, address) == Memory::Global;
}

Status checkAccesses(HostKernel &kernel) {
  kernel.facts.sharedGranule = kWidestAccess;
  uint16_t site = 0;
  for (Instruction &instruction : make_early_inc_range(instructions(kernel.function))) {
    if (kernel.trusted.contains(&instruction))
      continue;
    if (auto *update = dyn_cast<AtomicRMWInst>(&instruction);
        update && update->isFloatingPointOperation())
      return opweld::Error{"an atomicrmw on floats, whose result would depend on the order"};
    if (addressOf(instruction))
      checkAccess(kernel, instruction, site++);
    else if (Status status = isa<FenceInst>(instruction) ? Success() : checkOther(instruction);
             !status)
      return status;
    dropAtomicity(instruction);
  }
  return Success();
}

void placeSharedArrays(HostKernel &kernel) {
  llvm::Function &function = kernel.function;
  const DataLayout &layout = function.getDataLayout();
  SmallVector<Constant *> globals(make_pointer_range(function.getParent()->globals()));
  convertUsersOfConstantsToInstructions(globals, &function);
  auto isHere = [&](Use &use) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    return user && user->getFunction() == &function;
  };
  IRBuilder<> b(&function.getEntryBlock().front());
  auto place = [&](GlobalVariable &array, uint64_t offset) {
    Value *start = kernel.read(b, array.getType(), offsetof(ThreadState, shared));
    array.replaceUsesWithIf(b.CreatePtrAdd(start, b.getInt64(offset)), isHere);
  };
  uint64_t end = 0;
  SmallVector<GlobalVariable *> dynamic;
  for (GlobalVariable &array : function.getParent()->globals()) {
    if (spaceOf(&array) != Space::Shared || none_of(array.uses(), isHere))
      continue;
    if (array.isDeclaration()) {
      dynamic.push_back(&array);
      continue;
    }
    // Aligned no better than it asks for, as a GPU is free to place it.
    Align alignment = array.getAlign().value_or(layout.getPrefTypeAlign(array.getValueType()));
    uint64_t offset = alignTo(end, 2 * alignment.value()) + alignment.value();
    uint64_t bytes = layout.getTypeAllocSize(array.getValueType());
    kernel.sharedArrays.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes)});
    place(array, offset);
    end = offset + bytes + kSharedGap;
  }
  kernel.facts.sharedArrays = kernel.sharedArrays.size();
  kernel.facts.dynamicOffset = alignTo(end, kWidestAccess);
  for (GlobalVariable *array : dynamic)
    place(*array, kernel.facts.dynamicOffset);
}

} // namespace opweld::codegen::sim
