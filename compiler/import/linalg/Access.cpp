#include "compiler/import/linalg/Access.h"

#include "compiler/import/linalg/Integers.h"
#include "ir/Limits.h"
#include "ir/Ops.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

bool isModest(const Size &size) {
  return size.constant() >= -kMaxBytes && size.constant() <= kMaxBytes;
}

/// The number among a map's operands of a dimension or a symbol.
std::optional<unsigned> operandNumber(AffineExpr expression, unsigned dimensions) {
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return dimension.getPosition();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return dimensions + symbol.getPosition();
  return std::nullopt;
}

Tensor computed(TensorBuilder &builder, const Linear &linear, ArrayRef<Size> extents) {
  Tensor total = indexOf(builder, linear.offset);
  for (auto [axis, step] : linear.steps)
    total = total + positionAlong(builder, extents, axis) * indexOf(builder, step);
  return total;
}

/// A slice moves one axis of its source for each loop, so a diagonal has to be gathered.
SmallVector<Coordinate> normalize(TensorBuilder &builder, ArrayRef<Coordinate> given,
                                  ArrayRef<Size> extents) {
  SmallVector<Coordinate> coordinates(given);
  DenseSet<int64_t> used;
  for (Coordinate &coordinate : llvm::reverse(coordinates)) {
    auto *linear = std::get_if<Linear>(&coordinate);
    if (!linear)
      continue;
    std::erase_if(linear->steps,
                  [&](auto step) { return step.second == 0 || extents[step.first] == 1; });
    if (llvm::any_of(linear->steps, [&](auto step) { return used.contains(step.first); }))
      coordinate = computed(builder, *linear, extents);
    else
      used.insert_range(llvm::make_first_range(linear->steps));
  }
  return coordinates;
}

/// `x` has `leading` axes that stay in front of those of the loops, and one for each of `linears`.
Tensor view(Tensor x, int64_t leading, ArrayRef<Linear> linears, ArrayRef<Size> extents) {
  Shape offsets(leading);
  SmallVector<Walk> walks;
  Axes targets = axisRange(0, leading);
  for (int64_t axis : targets)
    walks.push_back({axis, x.count({axis})});
  for (const Linear &linear : linears) {
    int64_t axis = std::ssize(offsets);
    offsets.push_back(linear.offset);
    for (auto [loop, step] : linear.steps) {
      walks.push_back({axis, extents[loop], step});
      targets.push_back(leading + loop);
    }
    if (linear.steps.empty()) {
      walks.push_back({axis, 1});
      targets.push_back(0);
    }
  }
  return placeAxes(slice(x, offsets, walks), targets, leading + std::ssize(extents));
}

} // namespace

Extremes Linear::extremes(ArrayRef<Size> extents) const {
  Extremes found{offset, offset};
  for (auto [axis, step] : steps)
    (step < 0 ? found.low : found.high) += (extents[axis] - 1) * step;
  return found;
}

std::optional<Linear> Linear::sum(const Linear &a, const Linear &b) {
  Linear total{a.offset + b.offset, a.steps};
  for (auto [axis, step] : b.steps) {
    total.steps[axis] += step;
    if (!isModest(total.steps[axis]))
      return std::nullopt;
  }
  return isModest(a.offset) && isModest(b.offset) ? std::optional(total) : std::nullopt;
}

std::optional<Linear> Linear::product(const Linear &a, const Linear &b) {
  if (!b.steps.empty() || !b.offset.isConstant())
    return a.steps.empty() && a.offset.isConstant() ? product(b, a) : std::nullopt;
  Linear scaled{a.offset * b.offset, a.steps};
  for (auto &[axis, step] : scaled.steps) {
    step = (b.offset * step).constant();
    if (!isModest(step))
      return std::nullopt;
  }
  return isModest(scaled.offset) ? std::optional(scaled) : std::nullopt;
}

std::optional<Linear> Linear::of(AffineExpr expression, ArrayRef<Linear> operands,
                                 unsigned dimensions) {
  if (std::optional<unsigned> number = operandNumber(expression, dimensions))
    return operands[*number];
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return Linear{constant.getValue()};
  auto binary = cast<AffineBinaryOpExpr>(expression);
  std::optional<Linear> a = of(binary.getLHS(), operands, dimensions);
  std::optional<Linear> b = of(binary.getRHS(), operands, dimensions);
  // The arithmetic of sizes saturates, where that of an index wraps.
  if (!a || !b || !gk::isSimple({a->offset, b->offset}) || !isModest(a->offset) ||
      !isModest(b->offset))
    return std::nullopt;
  if (binary.getKind() == AffineExprKind::Add)
    return sum(*a, *b);
  if (!a->steps.empty() || !b->steps.empty())
    return binary.getKind() == AffineExprKind::Mul ? product(*a, *b) : std::nullopt;
  const Size &x = a->offset;
  const Size &y = b->offset;
  if (binary.getKind() == AffineExprKind::Mul)
    return isModest(x * y) ? std::optional(Linear{x * y}) : std::nullopt;
  if (binary.getKind() == AffineExprKind::Mod)
    return Linear{x - gk::floorDiv(x, y) * y};
  return Linear{binary.getKind() == AffineExprKind::FloorDiv ? gk::floorDiv(x, y)
                                                             : gk::ceilDiv(x, y)};
}

Tensor positionAlong(TensorBuilder &builder, ArrayRef<Size> extents, int64_t axis) {
  return placeAxes(iota(builder, extents[axis]), axis, std::ssize(extents));
}

Tensor evaluate(TensorBuilder &builder, AffineExpr expression, ArrayRef<Tensor> operands,
                unsigned dimensions) {
  if (std::optional<unsigned> number = operandNumber(expression, dimensions))
    return operands[*number];
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return indexOf(builder, constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Tensor a = evaluate(builder, binary.getLHS(), operands, dimensions);
  Tensor b = evaluate(builder, binary.getRHS(), operands, dimensions);
  switch (binary.getKind()) {
  case AffineExprKind::Add:
    return a + b;
  case AffineExprKind::Mul:
    return a * b;
  case AffineExprKind::Mod:
    return map(gk::MapKind::FloorMod, {a, b});
  case AffineExprKind::FloorDiv:
    return map(gk::MapKind::FloorDiv, {a, b});
  default:
    return ceilingQuotient(a, b);
  }
}

Tensor overlay(Tensor x, ArrayRef<Size> offsets, Tensor around) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  Shape shape = around.shape();
  if (TypedAttr fill = gk::splatOf(around.value()))
    return pad(x, offsets, shape, fill);
  Tensor inside = broadcast(builder.scalar(1, builder.ops.getI1Type()), x.shape());
  Tensor padded = pad(x, offsets, shape);
  return select(pad(inside, offsets, shape), padded, around);
}

Tensor cropNegative(Tensor x, Margins &margins) {
  auto takeCut = [](Size &margin) {
    return margin.isConstant() && margin.constant() < 0 ? 0 - std::exchange(margin, 0) : Size(0);
  };
  Shape offsets;
  Shape sizes = x.shape();
  for (auto [size, before, after] : llvm::zip(sizes, margins.before, margins.after)) {
    offsets.push_back(takeCut(before));
    size = size - offsets.back() - takeCut(after);
  }
  return sizes == x.shape() ? x : box(x, offsets, sizes);
}

Tensor placeAxes(Tensor x, ArrayRef<int64_t> targets, int64_t rank) {
  if (x.builder().failed())
    return x.builder().poison();
  Shape sizes = x.shape();
  Shape result(rank, 1);
  Axes kept;
  for (auto [axis, size, target] : llvm::enumerate(sizes, targets))
    if (size != 1) {
      kept.push_back(int64_t(axis));
      result[target] = size;
    }
  Axes order = axisRange(0, std::ssize(kept));
  llvm::sort(order, [&](int64_t a, int64_t b) { return targets[kept[a]] < targets[kept[b]]; });
  if (!llvm::is_sorted(order))
    x = transpose(reshape(x, x.sizes(kept)), order);
  return reshape(x, result);
}

Tensor readAt(Tensor x, ArrayRef<Coordinate> coordinates, ArrayRef<Size> extents) {
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  Axes gathered;
  Axes viewed;
  SmallVector<Tensor> indices;
  SmallVector<Linear> linears;
  for (const Coordinate &coordinate : normalize(builder, coordinates, extents)) {
    const auto *linear = std::get_if<Linear>(&coordinate);
    (linear ? viewed : gathered).push_back(int64_t(viewed.size() + gathered.size()));
    if (linear)
      linears.push_back(*linear);
    else
      indices.push_back(std::get<Tensor>(coordinate));
  }
  if (gathered.empty())
    return view(x, 0, linears, extents);

  // The gathered axes become one in front of the loops, so that whole rows are read together.
  Shape flat = x.sizes(viewed);
  flat.insert(flat.begin(), x.count(gathered));
  Tensor index = flatIndex(indices, x.sizes(gathered));
  llvm::append_range(gathered, viewed);
  Tensor rows = view(reshape(transpose(x, gathered), flat), 1, linears, extents);
  Shape shape = commonShape(rows.shape(), index.shape());
  if (builder.failed())
    return builder.poison();
  Shape one = shape;
  one.front() = 1;
  return dropAxes(gather(broadcast(rows, shape), broadcast(index, one), 0), {0});
}

Tensor readPaddedAt(Tensor x, ArrayRef<Coordinate> coordinates, ArrayRef<Size> extents) {
  SmallVector<Coordinate> moved(coordinates);
  Margins margins{Shape(moved.size()), Shape(moved.size())};
  for (auto [coordinate, size, before, after] :
       llvm::zip(moved, x.shape(), margins.before, margins.after))
    if (auto *linear = std::get_if<Linear>(&coordinate)) {
      auto [low, high] = linear->extremes(extents);
      before = gk::max(0 - low, 0);
      after = gk::max(high + 1 - size, 0);
      linear->offset += before;
    }
  return readAt(pad(x, margins.before, margins.around(x.shape())), moved, extents);
}

} // namespace opweld::imports
