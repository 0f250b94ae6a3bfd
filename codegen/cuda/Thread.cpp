#include "codegen/cuda/Thread.h"

#include "ir/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opweld::codegen::cuda {

static Value callIntrinsic(Builder &b, const Twine &name, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, b.getI32Type(), b.getStringAttr("llvm.nvvm." + name),
                                       operands)
      .getResult(0);
}

Value readSpecialRegister(Builder &b, StringRef name) {
  return callIntrinsic(b, "read.ptx.sreg." + name, {});
}

Value resize(Builder &b, Value integer, Type type) {
  if (integer.getType() == type)
    return integer;
  if (integer.getType().getIntOrFloatBitWidth() > type.getIntOrFloatBitWidth())
    return arith::TruncIOp::create(b, type, integer);
  return arith::ExtSIOp::create(b, type, integer);
}

Value addressOfWord(Builder &b, Value words, const Int &number) {
  return number.is(0)
             ? words
             : LLVM::GEPOp::create(b, words.getType(), b.getI64Type(), words, number.get(b));
}

Int loadWord(Builder &b, Value words, const Int &number, Type type) {
  Value word = LLVM::LoadOp::create(b, b.getI64Type(), addressOfWord(b, words, number));
  return {b, resize(b, word, type)};
}

Thread::Thread(Step &step, IntegerType indexType)
    : b(UnknownLoc::get(indexType.getContext()), indexType.getContext()), indexType(indexType),
      step(step) {
  Type words = LLVM::LLVMPointerType::get(b.getContext());
  Type shared = LLVM::LLVMPointerType::get(b.getContext(), kSharedSpace);
  for (Type type : {words, words, Type(indexType), shared, shared})
    step.code->addArgument(type, b.getLoc());
  b.setInsertionPointToStart(step.code.get());
}

Int Thread::id() { return {b, resize(b, readSpecialRegister(b, "tid.x"), indexType)}; }

Int Thread::block() { return {b, step.code->getArgument(Step::BlockNumber)}; }

Int Thread::size(const gk::Size &size) {
  if (size.isConstant())
    return size.constant();
  for (int64_t number : reusable)
    if (step.sizes[number] == size)
      return loadWord(b, step.code->getArgument(Step::Sizes), number, indexType);
  reusable.push_back(std::ssize(step.sizes));
  return parameter(size);
}

Int Thread::parameter(const gk::Size &size) {
  step.sizes.push_back(size);
  return loadWord(b, step.code->getArgument(Step::Sizes), std::ssize(step.sizes) - 1, indexType);
}

Value Thread::buffer(unsigned slot) {
  return LLVM::LoadOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), kGlobalSpace),
                              addressOfWord(b, step.code->getArgument(Step::Buffers), slot));
}

Value Thread::shared(int64_t bytes) {
  step.sharedBytes = std::max(step.sharedBytes, bytes);
  return step.code->getArgument(Step::Shared);
}

Value Thread::spareShared(const gk::Size &wanted) {
  step.spareBytes = step.spareBytes == 0 ? wanted : max(step.spareBytes, wanted);
  return step.code->getArgument(Step::SpareShared);
}

Int Thread::spareSharedBytes() {
  return {b, resize(b, readSpecialRegister(b, "dynamic_smem_size"), indexType)};
}

Value Thread::local(Type element, int64_t count) {
  return LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()), element,
                                Int(count).get(b, b.getI32Type()));
}

void Thread::barrier() {
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.all"),
                                Int(0).get(b, b.getI32Type()));
}

void Thread::warpBarrier() {
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.nvvm.bar.warp.sync"),
                                Int(-1).get(b, b.getI32Type()));
}

Value Thread::ballot(Value condition) {
  return callIntrinsic(b, "vote.ballot.sync", {Int(-1).get(b, b.getI32Type()), condition});
}

Value Thread::shuffle(Value value, int64_t mask) {
  Type word = b.getI32Type();
  auto exchange = [&](Value bits) {
    Value wholeWarp = Int(-1).get(b, word);
    Value distance = Int(mask).get(b, word);
    Value lastLane = Int(kWarpThreads - 1).get(b, word);
    return callIntrinsic(b, "shfl.sync.bfly.i32", {wholeWarp, bits, distance, lastLane});
  };
  Type integer = b.getIntegerType(value.getType().getIntOrFloatBitWidth());
  Value bits = b.createOrFold<arith::BitcastOp>(integer, value);
  Value result = exchange(resize(b, bits, word));
  if (integer.isInteger(64)) {
    Value half = Int(32).get(b);
    Value high = exchange(resize(b, arith::ShRUIOp::create(b, bits, half), word));
    high = arith::ShLIOp::create(b, resize(b, high, integer), half);
    result = arith::OrIOp::create(b, high, arith::ExtUIOp::create(b, integer, result));
  }
  return b.createOrFold<arith::BitcastOp>(value.getType(), resize(b, result, integer));
}

Condition Thread::isBelow(const Int &x, const Int &y) {
  if (x.known() && y.known() && *x.known() < *y.known())
    return {};
  Value left = get(x);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, left, get(y));
}

Condition Thread::isEqual(const Int &x, const Int &y) {
  if (x.known() && x.known() == y.known())
    return {};
  Value left = get(x);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, left, get(y));
}

Condition Thread::both(Condition x, Condition y) {
  if (!x || !y)
    return x ? x : y;
  return arith::AndIOp::create(b, x, y);
}

Value Thread::select(Condition condition, Value chosen, Value otherwise) {
  return condition ? arith::SelectOp::create(b, condition, chosen, otherwise) : chosen;
}

void Thread::when(Condition condition, llvm::function_ref<void()> body) {
  if (!condition)
    return body();
  auto op = scf::IfOp::create(b, condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.thenBlock());
  body();
}

void Thread::inForm(const gk::Size &isTaken, llvm::function_ref<void()> body) {
  gk::Size ofOthers = std::exchange(step.spareBytes, 0);
  when(isEqual(size(isTaken), 1), body);
  step.spareBytes = ofOthers + isTaken * step.spareBytes;
}

Values Thread::branch(Condition condition, llvm::function_ref<Values()> chosen,
                      llvm::function_ref<Values()> otherwise) {
  if (!condition)
    return chosen();
  // The op needs its result types, which only the emitted code tells.
  auto fill = [&](llvm::function_ref<Values()> body) {
    OpBuilder::InsertionGuard guard(b);
    auto *block = new Block;
    b.setInsertionPointToStart(block);
    scf::YieldOp::create(b, body());
    return block;
  };
  Block *first = fill(chosen);
  Block *second = fill(otherwise);
  auto op = scf::IfOp::create(b, first->back().getOperandTypes(), condition,
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  op.getThenRegion().push_back(first);
  op.getElseRegion().push_back(second);
  return op.getResults();
}

gk::Size Thread::forEachThread(const gk::Size &count, llvm::function_ref<void(Int)> body) {
  Int thread = block() * kBlockThreads;
  thread = thread + id();
  when(count.exactDiv(kBlockThreads) ? Condition() : isBelow(thread, size(count)),
       [&] { body(thread); });
  return ceilDiv(count, kBlockThreads);
}

Values Thread::repeat(const Int &count, ValueRange carried,
                      llvm::function_ref<Values(Int, ValueRange)> body) {
  if (count.is(1))
    return body(0, carried);
  return forRange(b, {0, Int(b, get(count))}, 1, carried, body);
}

Value Thread::advance(Value address, Type element, const Int &offset) {
  return offset.is(0) ? address
                      : LLVM::GEPOp::create(b, address.getType(), element, address, get(offset));
}

Value Thread::load(Value address, Type type, int64_t alignment, bool isReadOnly) {
  auto op = LLVM::LoadOp::create(b, type, address,
                                 std::max(alignment, gk::byteWidth(getElementTypeOrSelf(type))));
  op.setInvariant(isReadOnly);
  return op;
}

void Thread::store(Value address, Value value, int64_t alignment) {
  LLVM::StoreOp::create(b, value, address,
                        std::max(alignment, gk::byteWidth(getElementTypeOrSelf(value))));
}

} // namespace opweld::codegen::cuda
