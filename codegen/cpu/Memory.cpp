#include "codegen/cpu/Memory.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/Tuning.h"
#include "compiler/ir/kernel/CpuOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {

Value splat(VectorBuilder &b, Value value) {
  return isa<VectorType>(value.getType())
             ? value
             : b.createOrFold<vector::BroadcastOp>(b.vectorOf(value.getType()), value);
}

Value laneNumbers(VectorBuilder &b, Type integer) {
  SmallVector<APInt, kLanes> numbers;
  for (int64_t lane = 0; lane < b.lanes; ++lane)
    numbers.emplace_back(integer.getIntOrFloatBitWidth(), lane);
  return arith::ConstantOp::create(b, DenseElementsAttr::get(b.vectorOf(integer), numbers));
}

Value firstLanes(VectorBuilder &b, const Int &count) {
  Value limit = splat(b, b.createOrFold<arith::TruncIOp>(b.getI32Type(), count.get(b)));
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, laneNumbers(b, b.getI32Type()),
                                       limit);
}

/// Each round interleaves vectors k and k + 8.
void turnSquare(VectorBuilder &b, const Pointer &from, int64_t fromStride, const Pointer &to,
                int64_t toStride) {
  const int64_t half = kLanes / 2;
  SmallVector<int64_t, kLanes> lower;
  SmallVector<int64_t, kLanes> upper;
  Values vectors;
  for (int64_t k = 0; k < kLanes; ++k) {
    lower.push_back(k / 2 + k % 2 * kLanes);
    upper.push_back(lower.back() + half);
    vectors.push_back((from + k * fromStride).loadVector());
  }
  for (int64_t span = 1; span < kLanes; span *= 2) {
    Values next;
    for (int64_t k = 0; k < half; ++k)
      for (ArrayRef<int64_t> lanes : {ArrayRef(lower), ArrayRef(upper)})
        next.push_back(vector::ShuffleOp::create(b, vectors[k], vectors[k + half], lanes));
    vectors = std::move(next);
  }
  for (int64_t k = 0; k < kLanes; ++k)
    (to + k * toStride).store(vectors[k]);
}

void emitStoreFence(VectorBuilder &b) {
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86.sse.sfence"), ValueRange());
}

int64_t Pointer::elementBytes() const { return gk::byteWidth(element); }

int64_t Pointer::vectorAlignment() const { return std::min(kCacheLine, b->lanes * elementBytes()); }

Pointer Pointer::operator+(const Int &offset) const {
  if (offset.is(0))
    return *this;
  return {*b, LLVM::GEPOp::create(*b, address.getType(), element, address, offset.get(*b)),
          element};
}

Pointer Pointer::orElse(Value condition, const Pointer &other) const {
  return {*b, LLVM::SelectOp::create(*b, condition, address, other.address), element};
}

Int Pointer::distanceToAlignment() const {
  Int number(*b, LLVM::PtrToIntOp::create(*b, b->getI64Type(), address));
  return (0 - number) % vectorAlignment() / elementBytes();
}

Value Pointer::load() const { return LLVM::LoadOp::create(*b, element, address, elementBytes()); }

Value Pointer::loadAddress() const { return LLVM::LoadOp::create(*b, address.getType(), address); }

Value Pointer::loadVector(Value mask) const {
  if (!mask)
    return LLVM::LoadOp::create(*b, b->vectorOf(element), address, elementBytes());
  Value zeros = arith::ConstantOp::create(*b, b->getZeroAttr(b->vectorOf(element)));
  return LLVM::MaskedLoadOp::create(*b, b->vectorOf(element), address, mask, zeros, elementBytes());
}

Value Pointer::lanePointers(Value offsets) const {
  return LLVM::GEPOp::create(*b, b->vectorOf(address.getType()), element, address, offsets);
}

Value Pointer::gather(Value offsets, Value mask) const {
  Value zeros = arith::ConstantOp::create(*b, b->getZeroAttr(b->vectorOf(element)));
  return LLVM::masked_gather::create(*b, b->vectorOf(element), lanePointers(offsets),
                                     mask ? mask : firstLanes(*b, b->lanes), zeros, elementBytes());
}

void Pointer::store(Value value, Value mask) const {
  if (mask)
    LLVM::MaskedStoreOp::create(*b, value, address, mask, elementBytes());
  else
    LLVM::StoreOp::create(*b, value, address, elementBytes());
}

void Pointer::scatter(Value offsets, Value value, Value mask) const {
  LLVM::masked_scatter::create(*b, value, lanePointers(offsets),
                               mask ? mask : firstLanes(*b, b->lanes), elementBytes());
}

void Pointer::stream(Value value, const Int &enabled) const {
  // A set lowest bit makes every address look unaligned, so one test decides.
  Value number = LLVM::PtrToIntOp::create(*b, b->getI64Type(), address);
  number = b->createOrFold<arith::OrIOp>(number, (1 - min(enabled, 1)).get(*b));
  Value isAligned = arith::CmpIOp::create(
      *b, arith::CmpIPredicate::eq, (Int(*b, number) % vectorAlignment()).get(*b), Int(0).get(*b));
  auto branch = scf::IfOp::create(*b, isAligned, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(*b);
  b->setInsertionPointToStart(branch.thenBlock());
  LLVM::StoreOp::create(*b, value, address, vectorAlignment(), /*isVolatile=*/false,
                        /*isNonTemporal=*/true);
  b->setInsertionPointToStart(branch.elseBlock());
  store(value);
}

void Pointer::prefetch(int64_t count) const {
  constexpr unsigned kForReading = 0;
  // On Zen 4, prefetching into L1 makes the norms up to 40% slower than this.
  constexpr unsigned kIntoSecondLevel = 2;
  constexpr unsigned kAsData = 1;
  for (int64_t lane = 0; lane < count; lane += kCacheLine / elementBytes())
    LLVM::Prefetch::create(*b, (*this + lane).address, kForReading, kIntoSecondLevel, kAsData);
}

} // namespace opweld::codegen::cpu
