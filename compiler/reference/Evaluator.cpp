// A result is evaluated in pieces: single elements, or for a serial op the lines along its axis.

#include "compiler/reference/Evaluator.h"

#include "compiler/reference/Functions.h"
#include "ir/MapKind.h"
#include "ir/SumOrder.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::reference {
namespace {

/// The most elements that are read for one op, if its pieces allow it. They take about 0.1 s.
constexpr int64_t kMaxReads = int64_t{1} << 22;

Extents coordinatesOf(int64_t number, ArrayRef<int64_t> shape) {
  Extents coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; number /= shape[axis])
    coordinates[axis] = number % shape[axis];
  return coordinates;
}

/// A tensor as [outer, length, inner] around one axis. Its lines are numbered as [outer, inner].
struct Lines {
  int64_t length, inner, count;

  Lines(ArrayRef<int64_t> shape, size_t axis)
      : length(shape[axis]), inner(countOf(shape.drop_front(axis + 1))),
        count(countOf(shape.take_front(axis)) * inner) {}
  int64_t element(int64_t line, int64_t position) const {
    return (line / inner * length + position) * inner + line % inner;
  }
  int64_t lineOf(int64_t number) const { return number / inner / length * inner + number % inner; }
  int64_t positionOf(int64_t number) const { return number / inner % length; }
};

class Checker {
public:
  Checker(Operation *op, const Tensors &tensors)
      : tensors(tensors), result(tensors[op->getResult(0)]), element(elementOf(op->getResult(0))) {
    for (Value operand : op->getOperands())
      operands.push_back(tensors[operand]);
  }

  void check(MapOp op);
  void check(PadOp op);
  void check(ConcatOp op);
  void check(GatherOp op);
  void check(ReduceOp op) { reduce(op.getKind(), op.getAxes()); }
  void check(DotOp op) { reduce(ReduceKind::Sum, op.getAxes()); }
  void check(ScanOp op);
  void check(ScatterOp op);
  void check(SegmentSumOp op);
  void check(TopKOp op);
  void check(UpdateOp op);

  std::optional<Difference> difference;

private:
  using Visit = function_ref<void(int64_t)>;
  void forPieces(int64_t count, int64_t readsOfEach, Visit visit);
  void forElements(Visit visit) { forPieces(countOf(result.shape), 1, visit); }
  void expect(int64_t number, const Expected &expected);
  void reduce(ReduceKind kind, ArrayRef<int64_t> axes);
  void scan(ScanOp op, const auto &empty);

  const Tensors &tensors;
  SmallVector<Tensor, 3> operands;
  Tensor result;
  Type element;
};

/// A sample has the first and the last piece. Its step is prime to the count, so that it meets all
/// positions along the result's axes.
void Checker::forPieces(int64_t count, int64_t readsOfEach, Visit visit) {
  int64_t affordable = std::max<int64_t>(1, kMaxReads / std::max<int64_t>(1, readsOfEach));
  int64_t step = llvm::divideCeilSigned(count, affordable);
  while (step > 1 && std::gcd(step, count) != 1)
    ++step;
  for (int64_t piece = 0; piece < count - 1 && !difference; piece += step)
    visit(piece);
  if (count > 0 && !difference)
    visit(count - 1);
}

void Checker::expect(int64_t number, const Expected &expected) {
  if (Number found = result[number]; !difference && !expected.admits(found, result.type))
    difference = {coordinatesOf(number, result.shape), result.type.print(found),
                  result.type.print(expected.value)};
}

void Checker::check(MapOp op) {
  MapKind kind = op.getKind();
  SmallVector<Number, 3> values(operands.size());
  forElements([&](int64_t number) {
    for (size_t k = 0; k < operands.size(); ++k)
      values[k] = operands[k][number];
    expect(number, apply(kind, values, operands.back().type, result.type));
  });
  if (difference)
    for (auto [operand, value] : llvm::zip(operands, values))
      difference->operands.push_back(operand.type.print(value));
}

void Checker::check(PadOp op) {
  const Tensor &source = operands.front();
  Extents offsets = tensors.evaluate(op.getOffsets().getValues());
  Number fill = numberOf(op.getFill());
  forElements([&](int64_t number) {
    int64_t inSource = 0;
    for (auto [at, offset, size] :
         llvm::zip(coordinatesOf(number, result.shape), offsets, source.shape)) {
      if (at < offset || at >= offset + size)
        return expect(number, {fill});
      inSource = inSource * size + at - offset;
    }
    expect(number, {source[inSource]});
  });
}

void Checker::check(ConcatOp op) {
  size_t axis = op.getAxis();
  Lines to(result.shape, axis);
  forElements([&](int64_t number) {
    int64_t position = to.positionOf(number);
    const Tensor *part = operands.begin();
    for (; position >= part->shape[axis]; ++part)
      position -= part->shape[axis];
    expect(number, {(*part)[Lines(part->shape, axis).element(to.lineOf(number), position)]});
  });
}

void Checker::check(GatherOp op) {
  Lines from(operands[0].shape, op.getAxis());
  Lines to(result.shape, op.getAxis());
  forElements([&](int64_t number) {
    auto index = static_cast<int64_t>(operands[1][number]);
    bool isInside = index >= 0 && index < from.length;
    expect(number, {isInside ? operands[0][from.element(to.lineOf(number), index)] : 0});
  });
}

/// With two operands, the terms are their products.
void Checker::reduce(ReduceKind kind, ArrayRef<int64_t> axes) {
  const Tensor &source = operands.front();
  Layout first{result.shape, rowMajorStrides(source.shape)};
  Layout along;
  for (int64_t axis : axes) {
    along.shape.push_back(source.shape[axis]);
    along.strides.push_back(first.strides[axis]);
  }
  bool isDot = operands.size() == 2;
  Total empty(kind, element, isDot ? Total::Order::Products : Total::Order::Blocks);
  auto times = [&](Number x, Number y) {
    return result.type.isFloat() ? x * y : result.type.wrap(patternOf(x) * patternOf(y));
  };
  int64_t count = countOf(along.shape);
  forPieces(countOf(result.shape), count, [&](int64_t number) {
    Total total = empty;
    along.offset = first(number);
    for (int64_t k = 0; k < count; ++k) {
      int64_t at = along(k);
      total.add(isDot ? times(source[at], operands[1][at]) : source[at]);
    }
    expect(number, total.result());
  });
}

void Checker::check(ScanOp op) {
  if (op.getLogarithmic())
    scan(op, LogarithmicTotal());
  else
    scan(op, Total(op.getKind(), element, Total::Order::OneByOneInDouble));
}

void Checker::scan(ScanOp op, const auto &empty) {
  Lines lines(result.shape, op.getAxis());
  bool isReversed = op.getReverse();
  bool isExclusive = op.getExclusive();
  forPieces(lines.count, lines.length, [&](int64_t line) {
    auto total = empty;
    for (int64_t k = 0; k < lines.length; ++k) {
      int64_t number = lines.element(line, isReversed ? lines.length - 1 - k : k);
      if (isExclusive)
        expect(number, total.result());
      total.add(operands[0][number]);
      if (!isExclusive)
        expect(number, total.result());
    }
  });
}

/// Combines each `count` consecutive values, in ascending order and rounding to `element`.
std::vector<Number> combineEach(size_t count, ArrayRef<Number> values, ReduceKind kind,
                                Type element) {
  ElementType type(element);
  Number identity = Total(kind, element, Total::Order::Blocks).result().value;
  std::vector<Number> totals(std::max<size_t>(1, llvm::divideCeil(values.size(), count)), identity);
  for (auto [k, value] : llvm::enumerate(values)) {
    Number &total = totals[k / count];
    total = type.convert(apply(combinerOf(kind), {total, value}, type, type).value);
  }
  return totals;
}

/// Its order and its roundings are part of its definition, so the result is exact: that of
/// `SumOrder.h`.
void Checker::check(ScatterOp op) {
  Lines from(operands[0].shape, op.getAxis());
  Lines to(result.shape, op.getAxis());
  forPieces(to.count, from.length + to.length, [&](int64_t line) {
    std::vector<std::vector<Number>> terms(to.length);
    for (int64_t k = 0; k < from.length; ++k) {
      int64_t at = from.element(line, k);
      if (auto index = static_cast<int64_t>(operands[1][at]); index >= 0 && index < to.length)
        terms[index].push_back(operands[0][at]);
    }
    for (auto [k, own] : llvm::enumerate(terms)) {
      int64_t number = to.element(line, k);
      std::vector<Number> totals = combineEach(
          result.type.isFloat() ? kRowsPerBlock : own.size() + 1, own, op.getKind(), element);
      while (totals.size() > 1)
        totals =
            combineEach(kChildrenPerNode, totals, op.getKind(), Float64Type::get(op.getContext()));
      expect(number, {totals.front()});
    }
  });
}

void Checker::check(SegmentSumOp op) {
  Lines from(operands[0].shape, op.getAxis());
  Lines to(result.shape, op.getAxis());
  forPieces(to.count, from.length + to.length, [&](int64_t line) {
    for (int64_t segment = 0; segment < to.length; ++segment) {
      Total total(ReduceKind::Sum, element, Total::Order::OneByOneInDouble);
      auto begin = std::max<int64_t>(operands[1][segment], 0);
      auto end = std::min<int64_t>(operands[2][segment], from.length);
      for (int64_t k = begin; k < end; ++k)
        total.add(operands[0][from.element(line, k)]);
      expect(to.element(line, segment), total.result());
    }
  });
}

void Checker::check(TopKOp) {
  Lines from(operands[0].shape, result.shape.size() - 1);
  Lines to(result.shape, result.shape.size() - 1);
  forPieces(to.count, from.length, [&](int64_t line) {
    std::vector<std::tuple<bool, Number, int64_t>> row;
    for (int64_t k = 0; k < from.length; ++k) {
      Number x = operands[0][from.element(line, k)];
      row.emplace_back(!std::isnan(x), std::isnan(x) ? 0 : -x, k);
    }
    llvm::sort(row);
    for (int64_t k = 0; k < to.length; ++k)
      expect(to.element(line, k), {static_cast<Number>(std::get<int64_t>(row[k]))});
  });
}

/// All the values are put in place, in order. The elements that they leave alone may be a sample.
void Checker::check(UpdateOp op) {
  const Tensor &values = operands[1];
  Extents strides = rowMajorStrides(result.shape);
  Extents box = tensors.evaluate(op.boxShape());
  Extents offsets = tensors.evaluate(op.getOffsets().getValues());
  llvm::MapVector<int64_t, int64_t> sources;
  for (int64_t number = 0, count = countOf(values.shape); number < count; ++number) {
    Extents at = coordinatesOf(number, values.shape);
    if (std::optional<uint64_t> axis = op.getAxis()) {
      Number index = operands[2][number];
      if (index < 0 || index >= box[*axis])
        continue;
      at[*axis] = static_cast<int64_t>(index);
    }
    int64_t position =
        std::inner_product(offsets.begin(), offsets.end(), strides.begin(), int64_t{0});
    for (auto [coordinate, axis, step] : llvm::zip(at, op.getAxes(), op.getSteps()))
      position += coordinate * step * strides[axis];
    sources[position] = number;
  }
  for (auto [position, number] : sources)
    expect(position, {values[number]});
  forElements([&](int64_t number) {
    if (!sources.contains(number))
      expect(number, {operands[0][number]});
  });
}

} // namespace

std::optional<Difference> checkOp(Operation *op, const Tensors &tensors) {
  if (countOf(tensors.evaluate(shapeOf(op->getResult(0)))) == 0)
    return std::nullopt;
  Checker checker(op, tensors);
  llvm::TypeSwitch<Operation *>(op)
      .Case<MapOp, PadOp, ConcatOp, GatherOp, ReduceOp, DotOp, ScanOp, ScatterOp, SegmentSumOp,
            TopKOp, UpdateOp>([&](auto computation) { checker.check(computation); })
      .DefaultUnreachable("a computation has no reference");
  return checker.difference;
}

std::optional<Difference> compareBits(const void *found, const Tensor &expected) {
  const ElementType &type = expected.type;
  for (int64_t number = 0, count = countOf(expected.shape); number < count; ++number)
    if (Number x = type.load(found, number), y = expected[number]; !isSame(x, y))
      return Difference{coordinatesOf(number, expected.shape), type.print(x), type.print(y)};
  return std::nullopt;
}

} // namespace opweld::reference
