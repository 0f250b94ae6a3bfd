// A load *steers* a kernel if its value can change which accesses follow, as a gather's indices do.
// A count needs the true values of those loads, and of no others.

#include "codegen/cuda/sim/HostKernel.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace opweld::codegen::sim {
namespace {

bool isOutsideThread(const HostKernel &kernel, const Value *address) {
  return is_contained({Memory::Global, Memory::Shared}, memoryOf(kernel, address));
}

bool isCounted(const HostKernel &kernel, Instruction &instruction) {
  Value *address = addressOf(instruction);
  return address ? isOutsideThread(kernel, address) : isCollective(instruction);
}

/// Whether an access or a collective lies between the branch of `block` and where its paths join.
bool guardsAccess(const HostKernel &kernel, BasicBlock &block, const PostDominatorTree &joins) {
  const DomTreeNode *join = joins.getNode(&block)->getIDom();
  SetVector<BasicBlock *> reached(succ_begin(&block), succ_end(&block));
  for (size_t i = 0; i < reached.size(); ++i) {
    BasicBlock *next = reached[i];
    if (next == join->getBlock())
      continue;
    if (any_of(*next, [&](Instruction &instruction) { return isCounted(kernel, instruction); }))
      return true;
    reached.insert_range(successors(next));
  }
  return false;
}

} // namespace

void findSteeringLoads(HostKernel &kernel) {
  DominatorTree forks(kernel.function);
  PostDominatorTree joins(kernel.function);
  SetVector<Value *> deciding;
  // What goes through shared memory or a local array may come out at any load from there.
  SmallVector<Value *> keptInBlock;
  for (Instruction &instruction : instructions(kernel.function)) {
    Value *address = addressOf(instruction);
    if (address && isOutsideThread(kernel, address))
      deciding.insert(address);
    if (address && !isa<LoadInst>(instruction) && memoryOf(kernel, address) != Memory::Global)
      keptInBlock.push_back(&instruction);
    if (instruction.isTerminator() && instruction.getNumSuccessors() > 1 &&
        guardsAccess(kernel, *instruction.getParent(), joins))
      deciding.insert(&instruction);
  }
  for (size_t i = 0; i < deciding.size(); ++i) {
    auto *instruction = dyn_cast<Instruction>(deciding[i]);
    if (!instruction)
      continue;
    deciding.insert_range(instruction->operand_values());
    if (readsGlobalMemory(kernel, *instruction))
      kernel.steering.insert(instruction);
    else if (Value *address = addressOf(*instruction);
             address && memoryOf(kernel, address) != Memory::Constant)
      deciding.insert_range(std::exchange(keptInBlock, {}));
    if (const DomTreeNode *node = forks.getNode(instruction->getParent());
        node && isa<PHINode>(instruction))
      deciding.insert(node->getIDom()->getBlock()->getTerminator());
  }
}

} // namespace opweld::codegen::sim
