#include "codegen/common/math/Halves.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opweld::codegen {
namespace {

/// The half that `value` was widened from, or null.
Value halfOf(Value value) {
  auto widening = value.getDefiningOp<arith::ExtFOp>();
  return widening && getElementTypeOrSelf(widening.getIn()).isF16() ? widening.getIn() : Value();
}

bool keepsPayloads(Operation *op) {
  return isa_and_nonnull<arith::SelectOp, arith::NegFOp, math::AbsFOp, math::CopySignOp,
                         vector::BroadcastOp, vector::ExtractOp, vector::InsertOp,
                         vector::FromElementsOp, vector::ShuffleOp>(op);
}

/// Repeats on halves the ops that have moved them, as far back as that reaches a loaded one.
class Narrower {
public:
  explicit Narrower(Builder &b) : b(b) {}

  Value narrow(Value wide) {
    if (Value half = halfOf(wide))
      return half;
    if (!holdsLoadedHalf(wide, 0))
      return Lanes(b, wide).to(b.getF16Type()).value();
    if (Value known = halves.lookup(wide))
      return known;
    IRMapping operands;
    for (Value operand : floatOperands(wide))
      operands.map(operand, narrow(operand));
    Value half = b.clone(*wide.getDefiningOp(), operands)->getResult(0);
    auto vector = dyn_cast<VectorType>(wide.getType());
    half.setType(vector ? Type(vector.clone(b.getF16Type())) : b.getF16Type());
    return halves[wide] = half;
  }

private:
  static constexpr int kMaxDepth = 256;

  static SmallVector<Value> floatOperands(Value value) {
    return llvm::filter_to_vector(value.getDefiningOp()->getOperands(),
                                  [](Value x) { return getElementTypeOrSelf(x).isF32(); });
  }

  bool holdsLoadedHalf(Value wide, int depth) {
    if (Value half = halfOf(wide))
      return !half.getDefiningOp<arith::TruncFOp>();
    if (auto known = holds.find(wide); known != holds.end())
      return known->second;
    bool found = depth < kMaxDepth && keepsPayloads(wide.getDefiningOp()) &&
                 llvm::any_of(
                     floatOperands(wide),
                     [&](Value operand) { return holdsLoadedHalf(operand, depth + 1); });
    return holds[wide] = found;
  }

  Builder &b;
  DenseMap<Value, bool> holds;
  DenseMap<Value, Value> halves;
};

} // namespace

Lanes narrowToHalf(Lanes x) { return x.with(Narrower(x.builder()).narrow(x.value())); }

} // namespace opweld::codegen
