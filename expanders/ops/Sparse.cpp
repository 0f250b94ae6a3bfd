// Matrices in compressed sparse row form. An ill-formed one gives meaningless numbers, but every
// read through its indices is bounded.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// Whether `x` is a vector of int32 or int64. The op is refused otherwise.
bool isIndexVector(Tensor x, StringRef name) {
  if (!x.element().isSignlessInteger(32) && !x.element().isSignlessInteger(64))
    x.builder().fail("the input {0} is {1}, but must be int32 or int64", name, nameOf(x.element()));
  else if (x.rank() != 1)
    x.builder().fail("{0} has shape {1}, but must have rank 1", name, x.str());
  return !x.builder().failed();
}

/// How often each of 0 to `size` − 1 occurs in `indices`, in their type.
Tensor histogram(Tensor indices, const Size &size) {
  Tensor ones = broadcast(indices.builder().scalar(1, indices.element()), indices.shape());
  return scatter(gk::ReduceKind::Sum, ones, asIndices(indices, "an index"), 0, size);
}

/// The rows of a matrix, from its `indptr`.
struct Rows {
  explicit Rows(Tensor indptr) : count(indptr.count() - 1) {
    if (isIndexVector(indptr, "indptr"))
      Requirement(indptr.builder())
          .atMost(0, count)
          .orRefuse("indptr has shape {0}, but needs at least one entry", indptr.str());
    begins = sliceAlong(indptr, 0, 0, count);
    ends = sliceAlong(indptr, 0, 1, count);
  }

  /// An element's row is the number of rows that end at or before it.
  Tensor ofElements(const Size &elements) const { return scan(histogram(ends, elements), 0); }
  Tensor sum(Tensor terms) const {
    return segmentSum(terms, asIndices(begins, "indptr"), asIndices(ends, "indptr"), 0);
  }

  Size count;
  Tensor begins;
  Tensor ends;
};

/// The first two inputs of an op.
struct Pattern {
  explicit Pattern(const OpCall &op) : rows(op.input(0)), columns(op.input(1)) {
    if (isIndexVector(columns, "indices") && columns.element() != op.input(0).element())
      op.refuse("input 1 (indices) is {0}, but must be {1}, as indptr is",
                nameOf(columns.element()), nameOf(op.input(0).element()));
    columns = asIndices(columns, "indices");
  }

  Size elements() const { return columns.count(); }
  Tensor elementRows() const { return asIndices(rows.ofElements(elements()), "indptr"); }
  /// dense[r, c] for each element. `dense` has rank 2 or more.
  Tensor sample(Tensor dense) const {
    Shape shape = dense.sizes(dense.axesFrom(2));
    shape.insert(shape.begin(), dense.count({0, 1}));
    return take(reshape(dense, shape), flatIndex({elementRows(), columns}, dense.sizes({0, 1})), 0);
  }

  Rows rows;
  Tensor columns;
};

Results csrToCoo(OpCall &op) {
  int64_t elements = op.integer("nnz");
  if (elements < 0)
    return op.refuse("nnz is {0}, but must not be negative", elements);
  return {Rows(op.input(0)).ofElements(elements)};
}

Results cooToCsr(OpCall &op) {
  int64_t height = op.integer("height");
  if (height < 0)
    return op.refuse("height is {0}, but must not be negative", height);
  if (!isIndexVector(op.input(0), "rows"))
    return {};
  return {scan(histogram(op.input(0), Size(height) + 1), 0, /*isExclusive=*/true)};
}

Results csrGather(OpCall &op) {
  Pattern pattern(op);
  Tensor dense = op.input(2);
  if (dense.rank() < 2 || !op.builder.unify(dense.count(0), pattern.rows.count))
    return op.refuse(
        "dense has shape {0}, but must be [{1}, C, ...], with a row for each of indptr",
        dense.str(), pattern.rows.count.str());
  return {pattern.sample(dense)};
}

/// The attr `dense_shape`, and the input `values` checked against it.
std::pair<Shape, Tensor> shapeAndValues(const OpCall &op, const Pattern &pattern) {
  Integers sizes = op.integers("dense_shape");
  if (sizes.size() < 2 || *llvm::min_element(sizes) < 0)
    return {{}, op.builder.fail("dense_shape must hold two or more sizes from 0 up")};
  Shape shape(sizes.begin(), sizes.end());
  std::string reason = "dense_shape " + gk::toString(shape);
  expectShape(op.input(0), {shape[0] + 1}, "indptr", reason);
  Shape stored(llvm::drop_begin(shape));
  stored[0] = pattern.elements();
  return {shape, expectShape(op.input(2), stored, "values", reason + " with these indices")};
}

/// An axis that `dense` is broadcast along needs no coordinate, which may save finding the rows.
template <gk::MapKind Kind>
Results csrCombine(OpCall &op) {
  Pattern pattern(op);
  auto [shape, values] = shapeAndValues(op, pattern);
  Tensor dense = op.input(3);
  if (op.builder.failed())
    return {};
  Shape aligned = commonShape(dense.shape(), Shape(shape.size(), 1));
  auto fits = [&](const Size &size, const Size &whole) {
    return size == 1 || op.builder.unify(size, whole);
  };
  if (!std::ranges::equal(aligned, shape, fits))
    return op.refuse("dense has shape {0}, which does not broadcast to dense_shape {1}",
                     dense.str(), gk::toString(shape));
  dense = reshape(dense, aligned);
  Tensor sampled;
  if (aligned[0] == 1 && aligned[1] == 1)
    sampled = dropAxes(dense, 0);
  else if (aligned[0] == 1)
    sampled = take(dropAxes(dense, 0), pattern.columns, 0);
  else if (aligned[1] == 1)
    sampled = take(dropAxes(dense, 1), pattern.elementRows(), 0);
  else
    sampled = pattern.sample(dense);
  return {map(Kind, {values, sampled})};
}

Results csrReduceSum(OpCall &op) {
  Pattern pattern(op);
  auto [shape, values] = shapeAndValues(op, pattern);
  Integers axes = op.integers("axis");
  auto isColumns = [&](int64_t axis) { return axis == 1 || axis == 1 - std::ssize(shape); };
  if (axes.empty() || !llvm::all_of(axes, isColumns))
    return op.decline("the attr axis must name axis 1 only, the columns");
  return {insertAxes(pattern.rows.sum(values), 1)};
}

Results csrProduct(OpCall &op) {
  Pattern pattern(op);
  Tensor values = expectShape(op.input(2), {pattern.elements()}, "values", "matching indices");
  Tensor dense = op.input(3);
  if (dense.rank() != 2)
    return op.refuse("dense has shape {0}, but must have rank 2", dense.str());
  return {pattern.rows.sum(insertAxes(values, 1) * take(dense, pattern.columns, 0))};
}

Results csrVectorProduct(OpCall &op) {
  Tensor dense = op.input(3);
  expectShape(dense, {dense.count(0), 1}, "dense", "a column vector");
  return csrProduct(op);
}

OpRow conversion(StringRef name, StringRef input, StringRef attr, Results (*expand)(OpCall &),
                 StringRef summary) {
  return {.names = {name},
          .inputs = {{input, Operand::OwnType}},
          .attrs = {{attr, AttrType::Integer}},
          .outputs = {{"y", Operand::OwnType}},
          .types = gk::Domain::Number,
          .formats = {kDefaultFormat},
          .expand = expand,
          .summary = summary,
          .fusion = Fusion::Serial,
          .isExpandable = false};
}

/// `floats` are the inputs after indptr and indices.
OpRow csrOp(StringRef name, ArrayRef<StringRef> floats, std::vector<Attr> attrs,
            Results (*expand)(OpCall &), StringRef summary) {
  OpRow row{.names = {name},
            .inputs = {{"indptr", Operand::OwnType}, {"indices", Operand::OwnType}},
            .attrs = std::move(attrs),
            .mainInput = 2,
            .formats = {kDefaultFormat},
            .expand = expand,
            .summary = summary,
            .fusion = Fusion::Serial,
            .isExpandable = false};
  for (StringRef input : floats)
    row.inputs.push_back({input, Operand::Float32});
  return row;
}

} // namespace

OpRows sparseOps() {
  const Attr denseShape{"dense_shape", AttrType::Integers};
  return {
      conversion("CSR2COO", "indptr", "nnz", csrToCoo, "The row of each stored element"),
      conversion("COO2CSR", "rows", "height", cooToCsr,
                 "indptr: entry i counts the row indices below i"),
      csrOp("CSRGather", {"dense"}, {}, csrGather, "dense at each stored position"),
      csrOp("CSRMul", {"values", "dense"}, {denseShape}, csrCombine<gk::MapKind::Mul>,
            "Each value times dense at its position; dense broadcasts to dense_shape"),
      csrOp("CSRDiv", {"values", "dense"}, {denseShape}, csrCombine<gk::MapKind::Div>,
            "Each value over dense at its position; dense broadcasts to dense_shape"),
      csrOp("CSRReduceSum", {"values"}, {denseShape, {"axis", AttrType::Integers}}, csrReduceSum,
            "The row sums, [R, 1, ...]; axis must be 1"),
      csrOp("CSRMV", {"values", "dense"}, {}, csrVectorProduct, "The matrix times dense [C, 1]"),
      csrOp("CSRMM", {"values", "dense"}, {}, csrProduct, "The matrix times dense [C, P]"),
  };
}

} // namespace opweld::expanders
