#include "codegen/cpu/vectors/Memory.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/SumOrder.h"
#include "codegen/cpu/Tuning.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opweld::codegen::cpu {

Value splat(VectorBuilder &b, Value value) {
  return isa<VectorType>(value.getType())
             ? value
             : b.createOrFold<vector::BroadcastOp>(b.vectorOf(value.getType()), value);
}

Value splat(VectorBuilder &b, const Int &number, Type integer) {
  Value wide = number.get(b);
  return splat(b,
               integer == wide.getType() ? wide : b.createOrFold<arith::TruncIOp>(integer, wide));
}

Value laneNumbers(VectorBuilder &b, Type integer) {
  SmallVector<APInt, kLanes> numbers;
  for (int64_t lane = 0; lane < b.lanes; ++lane)
    numbers.emplace_back(integer.getIntOrFloatBitWidth(), lane);
  return arith::ConstantOp::create(b, DenseElementsAttr::get(b.vectorOf(integer), numbers));
}

Value firstLanes(VectorBuilder &b, const Int &count) {
  Value limit = splat(b, count, b.getI32Type());
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, laneNumbers(b, b.getI32Type()),
                                       limit);
}

int64_t Pointer::elementBytes() const { return gk::byteWidth(element); }

int64_t Pointer::vectorAlignment() const { return std::min(kCacheLine, b->lanes * elementBytes()); }

Pointer Pointer::operator+(const Int &offset) const {
  if (offset.is(0))
    return *this;
  return {*b, LLVM::GEPOp::create(*b, address.getType(), element, address, offset.get(*b)),
          element};
}

Int Pointer::asInteger() const {
  return {*b, LLVM::PtrToIntOp::create(*b, b->getI64Type(), address)};
}

Pointer Pointer::orElse(Value condition, const Pointer &other) const {
  return {*b, LLVM::SelectOp::create(*b, condition, address, other.address), element};
}

Int Pointer::distanceToAlignment() const {
  return (0 - asInteger()) % vectorAlignment() / elementBytes();
}

Value Pointer::load() const { return LLVM::LoadOp::create(*b, element, address, elementBytes()); }

Value Pointer::loadAddress() const { return LLVM::LoadOp::create(*b, address.getType(), address); }

Value Pointer::loadVector(Value mask) const {
  if (!mask)
    return LLVM::LoadOp::create(*b, b->vectorOf(element), address, elementBytes());
  Value zeros = arith::ConstantOp::create(*b, b->getZeroAttr(b->vectorOf(element)));
  return LLVM::MaskedLoadOp::create(*b, b->vectorOf(element), address, mask, zeros, elementBytes());
}

Value Pointer::loadWords(const Int &count) const {
  VectorBuilder words = *b;
  words.lanes = b->lanes * elementBytes() / 4;
  VectorType type = words.vectorOf(b->getI32Type());
  Value mask = firstLanes(words, count);
  Value zeros = arith::ConstantOp::create(*b, b->getZeroAttr(type));
  return LLVM::MaskedLoadOp::create(*b, type, address, mask, zeros, elementBytes());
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
  Value unless = (1 - min(enabled, 1)).get(*b);
  Value number = b->createOrFold<arith::OrIOp>(asInteger().get(*b), unless);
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

void Pointer::prefetchIfInsideLine() const {
  ifPositive(*b, asInteger() % kCacheLine, [&] { prefetch(1); });
}

void Pointer::prefetch(const Int &count) const {
  constexpr int64_t kMaxUnrolledLines = 4;
  constexpr unsigned kForReading = 0;
  constexpr unsigned kAsData = 1;
  auto line = [&](const Int &offset) {
    LLVM::Prefetch::create(*b, (*this + offset).address, kForReading,
                           static_cast<unsigned>(b->prefetch), kAsData);
  };
  int64_t step = kCacheLine / elementBytes();
  if (count.known().value_or(INT64_MAX) > kMaxUnrolledLines * step)
    return forRange(*b, {0, count}, step, line);
  for (int64_t offset = 0; offset < count.known(); offset += step)
    line(offset);
}

} // namespace opweld::codegen::cpu
