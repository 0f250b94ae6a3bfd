#include "codegen/cpu/emit/KernelFunction.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// The arguments of a `CpuKernel`.
enum Argument : uint8_t { Buffers, Parameters, FirstTask, EndOfTasks, Scratch };

} // namespace

KernelFunction::KernelFunction(LLVM::LLVMFuncOp function, const CodeOptions &options)
    : b(function.getLoc(), function.getContext()), entry(function.addEntryBlock(b)) {
  b.set = options.set;
  b.native = options.set->math;
  if (!options.convertsBFloat)
    b.native.toBFloat = nullptr;
  b.prefetch = options.core.prefetch;
  b.setInsertionPointToStart(entry);
  endOfPrologue = Int(0).get(b).getDefiningOp();
}

void KernelFunction::finish() {
  if (hasStreamed)
    b.set->fenceStores(b);
  LLVM::ReturnOp::create(b, ValueRange());
}

Int KernelFunction::size(const Size &size) {
  if (size.isConstant())
    return size.constant();
  auto number = static_cast<size_t>(llvm::find(sizes, size) - sizes.begin());
  if (number == sizes.size()) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(endOfPrologue);
    Pointer table(b, entry->getArgument(Parameters), b.getI64Type());
    sizes.push_back(size);
    sizeValues.emplace_back(b, (table + static_cast<int64_t>(number)).load());
  }
  return sizeValues[number];
}

Pointer KernelFunction::buffer(unsigned number, Type element) {
  Value &address = buffers[number];
  if (!address) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(endOfPrologue);
    address = (Pointer(b, entry->getArgument(Buffers), b.getI64Type()) + number).loadAddress();
  }
  return {b, address, element};
}

Pointer KernelFunction::scratch(const Size &count, Type element) {
  Pointer start = Pointer(b, entry->getArgument(Scratch), b.getI8Type()) + size(scratchUsed);
  scratchUsed += alignUp(count * byteWidth(element), kCacheLine);
  return start.as(element);
}

Range KernelFunction::taskRange() {
  return {Int(b, entry->getArgument(FirstTask)), Int(b, entry->getArgument(EndOfTasks))};
}

Size KernelFunction::forTaskRuns(const Size &lines, const Size &length, int64_t unit,
                                 llvm::function_ref<void(Int, Range)> body) {
  Size perLine = ceilDiv(length, unit);
  Int count = size(perLine);
  Range tasks = taskRange();
  forRange(b, {tasks.begin / count, ceilDiv(tasks.end, count)}, 1, [&](const Int &line) {
    if (perLine == 1)
      return body(lines == 1 ? 0 : line, {0, size(length)});
    Range own{max(tasks.begin - line * count, 0), tasks.end - line * count};
    body(lines == 1 ? 0 : line, {own.begin * unit, min(own.end * unit, size(length))});
  });
  return lines * perLine;
}

void KernelFunction::withOwnScratch(llvm::function_ref<void()> emit) {
  Size before = scratchUsed;
  emit();
  scratchPeak = scratchBytes();
  scratchUsed = before;
}

Pointer KernelFunction::readable(Type element) { return {b, entry->getArgument(Buffers), element}; }

} // namespace opweld::codegen::cpu
