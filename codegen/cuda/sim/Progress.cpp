// A GPU thread does not wait at a load, but where it first uses the value. `ptxas` also moves each
// load up as far as its address allows, within a *stretch*: code without a branch or a collective.
// So each loaded value has an *arrival*, which is one wait after its address is known and its
// stretch has begun, and a stretch ends at the latest arrival that it has used:
//
//     x = load p; y = load q; z = load (r + x); store y + z       2 waits

#include "codegen/cuda/sim/HostKernel.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using opweld::cuda::sim::Progress;
using opweld::cuda::sim::ThreadState;

namespace opweld::codegen::sim {
namespace {

/// It only gives registers other names.
bool isMove(const Instruction &instruction) {
  return isa<PHINode, ExtractElementInst, InsertElementInst, ShuffleVectorInst, ExtractValueInst,
             BitCastInst, FreezeInst>(instruction);
}

/// A thread has no vector arithmetic, but moves a vector in one access.
int64_t instructionsFor(Instruction &instruction) {
  if (isMove(instruction))
    return 0;
  auto *vector = dyn_cast<FixedVectorType>(instruction.getType());
  return vector && !addressOf(instruction) ? vector->getNumElements() : 1;
}

class ProgressCounter {
public:
  explicit ProgressCounter(HostKernel &kernel) : kernel(kernel), b(kernel.function.getContext()) {}

  void run() {
    findLoadedValues();
    SmallVector<Instruction *> ordered;
    for (BasicBlock *block : ReversePostOrderTraversal(&kernel.function))
      append_range(ordered,
                   make_pointer_range(make_range(block->getFirstNonPHIIt(), block->end())));
    b.SetInsertPoint(kernel.function.getEntryBlock().begin());
    progress = trust(kernel.read(b, b.getPtrTy(), offsetof(ThreadState, progress)));
    for (Instruction *value : loaded)
      if (isa<PHINode>(value)) {
        b.SetInsertPoint(value);
        arrivals[value] = b.CreatePHI(b.getInt64Ty(), value->getNumOperands());
      }
    for (Instruction *instruction : ordered)
      visit(*instruction);
    for (Instruction *value : loaded)
      if (auto *phi = dyn_cast<PHINode>(value))
        for (auto [incoming, block] : zip(phi->incoming_values(), phi->blocks())) {
          Value *arrival = arrivals.lookup(incoming);
          cast<PHINode>(arrivals[phi])->addIncoming(arrival ? arrival : b.getInt64(0), block);
        }
  }

private:
  struct Stretch {
    int64_t instructions = 0;
    /// The waits when it began, read when first needed.
    Value *start = nullptr;
    /// For what it has computed from loaded values, when that is known.
    DenseMap<Value *, Value *> computed;
    DenseMap<std::pair<Value *, Value *>, Value *> maxima;
    DenseMap<Value *, Value *> successors;
    SetVector<Value *> used;
  };

  void findLoadedValues() {
    for (Instruction &instruction : instructions(kernel.function))
      if (readsGlobalMemory(kernel, instruction))
        loaded.insert(&instruction);
    for (size_t i = 0; i < loaded.size(); ++i)
      for (User *user : loaded[i]->users())
        if (isMove(*cast<Instruction>(user)))
          loaded.insert(cast<Instruction>(user));
  }

  Value *trust(Value *access) {
    kernel.trusted.insert(cast<Instruction>(access));
    return access;
  }
  Value *member(size_t offset) { return b.CreatePtrAdd(progress, b.getInt64(offset)); }
  Value *read(size_t offset) { return trust(b.CreateLoad(b.getInt64Ty(), member(offset))); }

  Value *start() {
    if (!stretch.start)
      stretch.start = read(offsetof(Progress, waits));
    return stretch.start;
  }

  /// Null stands for the past.
  Value *later(Value *x, Value *y) {
    if (!x || !y || x == y)
      return x ? x : y;
    Value *&maximum = stretch.maxima[{x, y}];
    if (!maximum) {
      maximum = b.CreateSelect(b.CreateICmpSLT(x, y), y, x);
      // A running value, such as a sum, meets the same arrival again and again.
      Value *result = maximum;
      return stretch.maxima[{result, x}] = stretch.maxima[{result, y}] = result;
    }
    return maximum;
  }

  Value *oneWaitAfter(Value *time) {
    Value *&next = stretch.successors[time];
    return next = next ? next : b.CreateAdd(time, b.getInt64(1));
  }

  void visit(Instruction &instruction) {
    b.SetInsertPoint(&instruction);
    stretch.instructions += instructionsFor(instruction);
    Value *ready = nullptr;
    for (Value *operand : instruction.operand_values())
      ready = later(ready, arrivals.lookup_or(operand, stretch.computed.lookup(operand)));
    if (loaded.contains(&instruction)) {
      arrivals[&instruction] = isMove(instruction) ? ready : oneWaitAfter(later(ready, start()));
    } else if (ready) {
      stretch.computed[&instruction] = ready;
      stretch.used.insert(ready);
    }
    if (instruction.isTerminator() || isCollective(instruction))
      endStretch();
  }

  void endStretch() {
    Value *done =
        b.CreateAdd(read(offsetof(Progress, instructions)), b.getInt64(stretch.instructions));
    trust(b.CreateStore(done, member(offsetof(Progress, instructions))));
    if (!stretch.used.empty()) {
      Value *end = start();
      for (Value *arrival : stretch.used)
        end = later(end, arrival);
      trust(b.CreateStore(end, member(offsetof(Progress, waits))));
    }
    stretch = Stretch();
  }

  HostKernel &kernel;
  IRBuilder<> b;
  Value *progress = nullptr;
  /// The loads from global memory, and the moves of their values.
  SetVector<Instruction *> loaded;
  DenseMap<Value *, Value *> arrivals;
  Stretch stretch;
};

} // namespace

void countProgress(HostKernel &kernel) { ProgressCounter(kernel).run(); }

} // namespace opweld::codegen::sim
