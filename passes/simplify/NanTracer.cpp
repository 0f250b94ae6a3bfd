#include "passes/simplify/NanTracer.h"

using namespace mlir;

namespace opweld {
namespace {

class NanTracer {
public:
  explicit NanTracer(Value source) : known({{source, true}}) {}

  bool follows(Value value, int depth) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    auto op = value.getDefiningOp<gk::MapOp>();
    bool result =
        op && depth < kMaxDepth && isa<FloatType>(gk::elementOf(op)) && passesOn(op, depth);
    return known[value] = result;
  }

private:
  static constexpr int kMaxDepth = 64;

  bool passesOn(gk::MapOp op, int depth) {
    using enum gk::MapKind;
    auto isNan = [&](Value operand) { return follows(operand, depth + 1); };
    ValueRange x = op.getInputs();
    switch (op.getKind()) {
    case Select:
      return llvm::all_of(x.drop_front(), isNan);
    case Pow: {
      auto exponent = dyn_cast_or_null<FloatAttr>(gk::splatOf(x[1]));
      return exponent && !exponent.getValue().isZero() && isNan(x[0]);
    }
    case CopySign:
      return isNan(x[0]);
    case Bitcast:
    case Hypot:
    case Sign:
      return false;
    default:
      return llvm::any_of(x, isNan);
    }
  }

  DenseMap<Value, bool> known;
};

} // namespace

bool followsNans(Value value, Value source) { return NanTracer(source).follows(value, 0); }

} // namespace opweld
