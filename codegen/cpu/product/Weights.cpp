#include "codegen/cpu/product/Weights.h"

#include "codegen/cpu/product/Panels.h"
#include "ir/Graph.h"
#include "ir/Images.h"
#include "ir/Parameters.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A last panel may be filled up by a third of the columns.
constexpr int64_t kColumnsPerSpare = 3;
/// Between a weight and its product. A table of 16 levels takes about 40, as selects.
constexpr size_t kMaxOps = 64;

/// The order in which a product goes through a weight.
struct Arrangement {
  /// The weight's own order, in factors that the product keeps whole.
  SmallVector<int64_t> shape;
  SmallVector<int64_t> permutation;
  /// 0 for no panels. Otherwise the permuted factors start with that many columns.
  int64_t columns = 0;

  bool operator==(const Arrangement &) const = default;
  static std::optional<Arrangement> of(const Body &body, const Node &load, AxisSet ofOtherOperand);
};

/// Panels have the order [columns, batch, depth]. Results that share no operand with 15 others, as
/// in a depthwise convolution, take their lanes from the batch: [depth, batch, columns].
std::optional<Arrangement> Arrangement::of(const Body &body, const Node &load,
                                           AxisSet ofOtherOperand) {
  const auto &[input, index] = *load.as<LoadNode>();
  if (!load.operands.empty() || !body.extentOf(load.axes).isConstant())
    return std::nullopt;
  Index::Terms terms = index.axes;
  llvm::sort(terms, [](auto &a, auto &b) { return a.stride.estimate() > b.stride.estimate(); });
  AxisList stored = llvm::map_to_vector<4>(terms, [](const Index::Term &term) { return term.id; });
  if (index != Index::rowMajor(stored, body.extents) ||
      body.extentOf(stored) != elementCount(body.inputs[input]))
    return std::nullopt;

  const ReductionAxes &axes = body.axesOfReduction(body.reductions().front());
  auto among = [&](const AxisList &all, AxisSet wanted) {
    return llvm::filter_to_vector<4>(all, [&](Axis a) { return setOf(a) & wanted & load.axes; });
  };
  AxisList columns = among(axes.kept, ~ofOtherOperand);
  AxisList batch = among(axes.kept, ofOtherOperand);
  AxisList depth = among(axes.reduced, load.axes);
  int64_t count = body.extentOf(columns).constant();
  int64_t spare = alignUp(count, kPanelWidth).constant() - count;
  bool hasPanels = count >= kPanelWidth && spare * kColumnsPerSpare <= count;

  Arrangement arrangement{.columns = hasPanels ? count : 0};
  for (Axis axis : stored)
    arrangement.shape.push_back(body.extents[axis].constant());
  for (Axis axis :
       llvm::concat<Axis>(hasPanels ? columns : depth, batch, hasPanels ? depth : columns))
    arrangement.permutation.push_back(llvm::find(stored, axis) - stored.begin());
  if (depth.empty() || (!hasPanels && llvm::is_sorted(arrangement.permutation)))
    return std::nullopt;
  return arrangement;
}

/// Views and copies of tensors with fixed sizes.
class Mover {
public:
  explicit Mover(Value weight)
      : b(weight.getLoc(), weight.getContext()), element(elementOf(weight)) {
    b.setInsertionPointAfterValue(weight);
  }

  /// `weight` again, as views of its copy in that arrangement.
  Value throughCopy(Value weight, const Arrangement &arrangement, Location location);

private:
  Value inPanels(Value matrix);
  RankedTensorType typeOf(ArrayRef<int64_t> shape) const {
    return RankedTensorType::get(shape, element);
  }
  static ArrayRef<int64_t> sizesOf(Value x) { return cast<ShapedType>(x.getType()).getShape(); }
  SizesAttr offsets(const Shape &values) { return SizesAttr::get(b.getContext(), values); }
  Value copy(Value x) { return MapOp::create(b, x.getType(), MapKind::Copy, x); }
  Value reshape(Value x, ArrayRef<int64_t> shape) {
    return sizesOf(x) == shape ? x : ReshapeOp::create(b, typeOf(shape), x);
  }
  Value transpose(Value x, ArrayRef<int64_t> order) {
    return llvm::is_sorted(order)
               ? x
               : TransposeOp::create(b, typeOf(applyPermutation(sizesOf(x), order)), x, order);
  }

  ImplicitLocOpBuilder b;
  Type element;
};

/// The whole panels are a view, and only the last is padded, so nothing large lies between.
Value Mover::inPanels(Value matrix) {
  int64_t columns = sizesOf(matrix)[0];
  int64_t steps = sizesOf(matrix)[1];
  int64_t whole = columns / kPanelWidth;
  auto panelsOf = [&](Value lines) {
    return transpose(reshape(lines, {sizesOf(lines)[0] / kPanelWidth, kPanelWidth, steps}),
                     {0, 2, 1});
  };
  auto lines = [&](int64_t first, int64_t count) -> Value {
    return SliceOp::create(b, typeOf({count, steps}), matrix, offsets({first, 0}),
                           ArrayRef<int64_t>{0, 1}, ArrayRef<int64_t>{1, 1});
  };
  if (columns % kPanelWidth == 0)
    return panelsOf(matrix);
  Value last = PadOp::create(b, typeOf({kPanelWidth, steps}),
                             lines(whole * kPanelWidth, columns % kPanelWidth), offsets({0, 0}),
                             b.getZeroAttr(element));
  Value first = panelsOf(lines(0, whole * kPanelWidth));
  return ConcatOp::create(b, typeOf({whole + 1, steps, kPanelWidth}),
                          ValueRange{first, panelsOf(last)}, 0);
}

Value Mover::throughCopy(Value weight, const Arrangement &arrangement, Location location) {
  b.setLoc(location);
  const auto &[shape, permutation, columns] = arrangement;
  Value permuted = transpose(reshape(weight, shape), permutation);
  Value stored;
  if (columns == 0) {
    stored = copy(permuted);
  } else {
    Value matrix = reshape(permuted, {columns, elementCount(weight).constant() / columns});
    Value panels = copy(inPanels(matrix));
    stored = reshape(UnpackOp::create(b, matrix.getType(), panels), sizesOf(permuted));
  }
  return reshape(transpose(stored, invertPermutationVector(permutation)), sizesOf(weight));
}

bool isCopyOfFilters(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_nonnull<MapOp>(op) && op->hasAttr(kFiltersAttr) &&
         cast<MapOp>(op).getKind() == MapKind::Copy && elementCount(value).isConstant();
}

/// The ops from some weights to an operand that is made of them alone.
struct Chain {
  SmallVector<Operation *> ops;
  llvm::SmallSetVector<Value, 2> weights;
};

class WeightPacker {
public:
  /// Without parameters, nothing is prepared, so not even constants are packed.
  explicit WeightPacker(func::FuncOp graph)
      : fixed(parametersOf(graph).empty() ? DenseSet<Value>() : fixedValues(graph)) {}

  void pack(DotOp dot, unsigned side);
  void redirect(GatherOp gather);

private:
  bool trace(Value value, Chain &chain) const;
  Value packed(Value weight, const Arrangement &arrangement, Location location);

  DenseSet<Value> fixed;
  DenseMap<Value, SmallVector<std::pair<Arrangement, Value>, 1>> copies;
};

/// A *weight* is a fixed value that takes no more memory than what it is computed from.
bool WeightPacker::trace(Value value, Chain &chain) const {
  Operation *op = value.getDefiningOp();
  if (splatOf(value) || llvm::is_contained(chain.ops, op))
    return true;
  if (isCopyOfFilters(value)) {
    chain.weights.insert(value);
    return true;
  }
  Chain below = chain;
  bool isTraced =
      isa_and_nonnull<ReshapeOp, BroadcastOp, TransposeOp, MapOp>(op) && chain.ops.size() < kMaxOps;
  if (isTraced) {
    below.ops.push_back(op);
    isTraced = llvm::all_of(op->getOperands(), [&](Value x) { return trace(x, below); });
  }
  int64_t bytes = 0;
  for (Value weight : llvm::drop_begin(below.weights, chain.weights.size()))
    bytes += byteCount(weight).constant();
  if (isTraced &&
      (!isa<MapOp>(op) || !fixed.contains(value) || bytes < byteCount(value).constant())) {
    chain = std::move(below);
    return true;
  }
  bool isWindow = isa_and_nonnull<SliceOp>(op) &&
                  elementCount(value).estimate() > elementCount(op->getOperand(0)).estimate();
  if (!fixed.contains(value) || isWindow)
    return false;
  chain.weights.insert(value);
  return true;
}

Value WeightPacker::packed(Value weight, const Arrangement &arrangement, Location location) {
  for (const auto &[known, copy] : copies[weight])
    if (known == arrangement)
      return copy;
  Value source = weight;
  if (isCopyOfFilters(weight)) {
    if (arrangement.columns == 0 || arrangement.columns % kPanelWidth != 0)
      return weight;
    source = weight.getDefiningOp()->getOperand(0);
  }
  Value copy = Mover(source).throughCopy(source, arrangement, location);
  return copies[weight].emplace_back(arrangement, copy).second;
}

void WeightPacker::pack(DotOp dot, unsigned side) {
  Chain chain;
  if (fixed.contains(dot) || !trace(dot->getOperand(side), chain) || chain.weights.empty())
    return;
  // The product gets its own chain, on stand-ins that a body loads as they are.
  OpBuilder b(dot);
  IRMapping own;
  DenseMap<Value, Value> weights;
  for (Value weight : chain.weights) {
    own.map(weight, MapOp::create(b, dot.getLoc(), weight.getType(), MapKind::Copy, weight));
    weights[own.lookup(weight)] = weight;
  }
  SmallVector<Operation *> computations;
  auto clone = [&](auto &self, Value value) -> Value {
    Operation *op = value.getDefiningOp();
    if (own.contains(value) || !llvm::is_contained(chain.ops, op))
      return own.lookupOrDefault(value);
    for (Value operand : op->getOperands())
      self(self, operand);
    Operation *twin = b.clone(*op, own);
    if (isComputation(twin))
      computations.push_back(twin);
    return twin->getResult(0);
  };
  dot->setOperand(side, clone(clone, dot->getOperand(side)));
  computations.push_back(dot);

  IRMapping replacements;
  if (std::optional<Body> body =
          llvm::expectedToOptional(buildBody(computations, dot.getResult()))) {
    const Node &other = body->nodes[body->nodes[body->reductions().front()].operands[1 - side]];
    for (const Node &node : body->nodes) {
      Value input = node.as<LoadNode>() ? body->inputs[node.as<LoadNode>()->input] : Value();
      if (Value weight = input ? weights.lookup(input) : Value())
        if (std::optional<Arrangement> arrangement = Arrangement::of(*body, node, other.axes))
          replacements.map(weight, packed(weight, *arrangement, dot.getLoc()));
    }
  }
  for (Value weight : chain.weights)
    own.lookup(weight).replaceAllUsesWith(replacements.lookupOrDefault(weight));
}

/// An embedding that is also the last product's weight is then held once.
void WeightPacker::redirect(GatherOp gather) {
  Value table = stripReshapes(gather.getSource());
  auto found = copies.find(table);
  if (found == copies.end() || fixed.contains(gather))
    return;
  OpBuilder b(gather);
  gather.getSourceMutable().assign(ReshapeOp::create(
      b, gather.getLoc(), gather.getSource().getType(), found->second.front().second));
}

} // namespace

void packWeights(func::FuncOp graph) {
  WeightPacker packer(graph);
  for (DotOp dot : llvm::to_vector(graph.getOps<DotOp>()))
    for (unsigned side : {0, 1})
      packer.pack(dot, side);
  for (GatherOp gather : llvm::to_vector(graph.getOps<GatherOp>()))
    packer.redirect(gather);
  eraseDeadOps(graph.front());
}

} // namespace opweld::codegen::cpu
