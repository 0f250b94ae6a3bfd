#include "codegen/cpu/vectors/Shuffles.h"

#include "codegen/common/math/Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opweld::codegen::cpu {

int64_t lanesOf(Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); }

Value shuffle(Builder &b, Value x, Value y, int64_t lanes,
              llvm::function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(b, x, y, llvm::map_to_vector(llvm::seq(lanes), source));
}

Value someLanes(Builder &b, Value vector, int64_t first, int64_t count) {
  return shuffle(b, vector, vector, count, [&](int64_t lane) { return first + lane; });
}

Value concatenate(Builder &b, ValueRange parts) {
  if (parts.size() == 1)
    return parts.front();
  Value lower = concatenate(b, parts.take_front(parts.size() / 2));
  Value upper = concatenate(b, parts.drop_front(parts.size() / 2));
  return shuffle(b, lower, upper, 2 * lanesOf(lower), [](int64_t lane) { return lane; });
}

Value pickLanes(Builder &b, ValueRange vectors, llvm::function_ref<int64_t(int64_t)> source) {
  const int64_t lanes = lanesOf(vectors.front());
  Value picked = shuffle(b, vectors.front(), vectors.front(), lanes,
                         [&](int64_t lane) { return source(lane) % lanes; });
  for (int64_t k = 1; k < std::ssize(vectors); ++k)
    picked = shuffle(b, picked, vectors[k], lanes, [&](int64_t lane) {
      return source(lane) / lanes == k ? lanes + source(lane) % lanes : lane;
    });
  return picked;
}

Value permute(VectorBuilder &b, Value vector, Value sources) {
  Lanes given(b, vector, /*isUnsigned=*/true);
  unsigned width = given.width();
  Type bits = VectorType::get(lanesOf(vector), b.getIntegerType(width));
  Lanes x = given.with(b.createOrFold<arith::BitcastOp>(bits, vector));
  auto moved = [&](Lanes part) {
    return x.with(b.set->permuteWords(b, part.toInteger(32).value(), sources)).toInteger(width);
  };
  Lanes result = width == 64 ? moved(x) | moved(x >> 32) << 32 : moved(x);
  return b.createOrFold<arith::BitcastOp>(VectorType::get(lanesOf(sources), given.element()),
                                          result.value());
}

} // namespace opweld::codegen::cpu
