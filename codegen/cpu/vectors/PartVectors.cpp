#include "codegen/cpu/vectors/PartVectors.h"

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace opweld::codegen::cpu {

/// One plain load for each bit that is set in `count`. The last and shortest piece comes first, and
/// each longer one pushes the others up.
static Value loadInPieces(VectorBuilder &b, const Pointer &from, const Int &count) {
  const int64_t lanes = b.lanes;
  auto zeros = [&] {
    return arith::ConstantOp::create(b, b.getZeroAttr(b.vectorOf(from.elementType())));
  };
  b.lanes = 1;
  Value vector = zeros();
  for (; b.lanes < lanes; b.lanes *= 2)
    vector = ifPositive(b, count / b.lanes % 2, concatenate(b, {vector, zeros()}), [&]() -> Values {
               Value piece = (from + (count - count % (2 * b.lanes))).loadVector();
               return {concatenate(b, {piece, vector})};
             }).front();
  return ifPositive(b, count / lanes, vector, [&]() -> Values { return {from.loadVector()}; })
      .front();
}

/// The whole words come by a masked load, and the elements after them one by one.
Value loadFirstLanes(VectorBuilder &b, const Pointer &from, const Int &count) {
  if (!b.set->hasMasks)
    return loadInPieces(b, from, count);
  const int64_t inWord = 4 / from.elementBytes();
  if (b.set->hasCheapMasks || inWord <= 1)
    return from.loadVector(firstLanes(b, count));
  Value words = from.loadWords(count / inWord);
  Type integer = b.getIntegerType(8 * from.elementBytes());
  Lanes loaded(b, LLVM::BitcastOp::create(b, b.vectorOf(integer), words));
  Lanes numbers(b, laneNumbers(b, integer));
  for (int64_t back = 1; back < inWord; ++back) {
    Int lane = max(count - back, 0);
    loaded = select(numbers == loaded.with(splat(b, lane, integer)),
                    loaded.with(splat(b, (from.as(integer) + lane).load())), loaded);
  }
  return LLVM::BitcastOp::create(b, b.vectorOf(from.elementType()), loaded.value());
}

void storeFirstLanes(VectorBuilder &b, const Pointer &to, Value vector, const Int &count) {
  if (b.set->hasCheapMasks || (b.set->hasMasks && to.elementBytes() >= 4))
    return to.store(vector, firstLanes(b, count));
  storeInPieces(b, to, vector, count);
}

void storeInPieces(VectorBuilder &b, const Pointer &to, Value vector, const Int &count) {
  for (int64_t piece = b.lanes; piece >= 1; piece /= 2) {
    // `vector` holds the lanes that are left, of which there are fewer than two pieces.
    Value first = someLanes(b, vector, 0, piece);
    vector = ifPositive(b, count / piece % 2, first, [&]() -> Values {
               (to + (count - count % (2 * piece))).store(first);
               return {piece == b.lanes ? first : someLanes(b, vector, piece, piece)};
             }).front();
  }
}

} // namespace opweld::codegen::cpu
