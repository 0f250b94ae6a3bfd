// The ops that take a regular part of a tensor, or replace one.

#include "expanders/ElementTypes.h"
#include "expanders/Update.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// No description lists more outputs, and an empty axis would divide into any number.
constexpr int64_t kMaxParts = 1 << 16;

/// The positions that a Python slice picks from one axis.
struct Picked {
  Size start;
  Size count;
  int64_t step = 1;
};

/// A bound without a value is open. `step` is not zero.
Picked pick(const Size &size, std::optional<int64_t> begin, std::optional<int64_t> end,
            int64_t step) {
  step = std::clamp(step, -kMaxBytes, kMaxBytes);
  Size lowest = step > 0 ? 0 : -1;
  Size highest = size + lowest;
  auto place = [&](std::optional<int64_t> bound, const Size &open) {
    if (!bound)
      return open;
    if (*bound >= kMaxBytes || *bound <= -kMaxBytes)
      return *bound > 0 ? highest : lowest;
    return *bound < 0 ? gk::max(size + *bound, lowest) : gk::min(*bound, highest);
  };
  Size start = place(begin, step > 0 ? lowest : highest);
  Size stop = place(end, step > 0 ? highest : lowest);
  Size distance = start - stop;
  if (step > 0) {
    // Where it is positive this is stop - start, but it mostly names `size` once. The sizes in a
    // chain of slices would otherwise grow exponentially.
    int64_t first = std::clamp(begin.value_or(0), -kMaxBytes, kMaxBytes);
    Size last = end && *end < 0 && *end > -kMaxBytes ? size + *end : stop;
    distance = first >= 0            ? last - first
               : first == -kMaxBytes ? last
                                     : gk::min(last, last - size - first);
  }
  return {start, gk::ceilDiv(gk::max(distance, 0), std::abs(step)), step};
}

struct Bounds {
  Integers begin;
  Integers end;
  Integers strides;
};

Bounds boundsOf(const OpCall &op) {
  Bounds bounds{op.integers("begin"), op.integers("end"), op.integers("strides")};
  if (bounds.end.size() != bounds.begin.size() || bounds.strides.size() != bounds.begin.size())
    op.refuse("begin, end and strides have {0}, {1} and {2} entries, but must have equally many",
              bounds.begin.size(), bounds.end.size(), bounds.strides.size());
  return op.builder.failed() ? Bounds() : bounds;
}

Results sliceOp(OpCall &op) {
  Tensor x = op.input(0);
  Integers begins = op.integers("begin");
  Integers given = op.integers("size");
  if (std::ssize(begins) != x.rank() || std::ssize(given) != x.rank())
    return op.refuse("begin and size have {0} and {1} entries, but the shape {2} needs {3}",
                     begins.size(), given.size(), x.str(), x.rank());
  Shape sizes;
  for (auto [axis, begin, size, whole] : llvm::enumerate(begins, given, x.shape())) {
    sizes.push_back(size == -1 ? whole - begin : size);
    if (!Requirement(op.builder)
             .that(begin >= 0)
             .atMost(1, sizes.back())
             .atMost(begin + sizes.back(), whole)
             .orRefuse("begin {0} and size {1} give no non-empty part of axis {2} of the shape {3}",
                       begin, size, axis, x.str()))
      return {};
  }
  return {box(x, Shape(begins.begin(), begins.end()), sizes)};
}

/// Builds x[...] one subscript at a time.
class Subscripts {
public:
  explicit Subscripts(Tensor x) : x(x) {}

  int64_t axis() const { return std::ssize(walks); }
  Size size() const { return x.count(axis()); }
  void addSlice(const Picked &picked) {
    addWalk(picked);
    shape.push_back(picked.count);
  }
  void addWholeAxes(int64_t count) {
    for (int64_t k = 0; k < count; ++k)
      addSlice({0, size()});
  }
  void addNewAxis() { shape.push_back(1); }
  void addIndex(int64_t index) {
    Size position = index < 0 ? size() + index : index;
    Requirement(x.builder())
        .atMost(0, position)
        .atMost(position + 1, size())
        .orRefuse("begin holds the index {0}, which is outside axis {1} of the shape {2}", index,
                  axis(), x.str());
    addWalk({position, 1});
  }
  Tensor finish() {
    addWholeAxes(x.rank() - axis());
    return reshape(slice(x, offsets, walks), shape);
  }

private:
  void addWalk(const Picked &picked) {
    offsets.push_back(picked.start);
    walks.push_back({axis(), picked.count, picked.step});
  }

  Tensor x;
  Shape offsets;
  SmallVector<Walk, 4> walks;
  Shape shape;
};

Results stridedSlice(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  auto [begin, end, strides] = boundsOf(op);
  auto isSet = [&](StringRef mask, size_t k) {
    return k < 64 && (static_cast<uint64_t>(op.integer(mask)) >> k & 1) != 0;
  };
  auto entries = llvm::seq(begin.size());
  auto isEllipsis = [&](size_t k) { return isSet("ellipsis_mask", k); };
  auto namesAxis = [&](size_t k) { return !isEllipsis(k) && !isSet("new_axis_mask", k); };
  int64_t named = llvm::count_if(entries, namesAxis);
  if (llvm::count_if(entries, isEllipsis) > 1)
    return op.refuse("ellipsis_mask marks more than one entry");
  if (named > x.rank())
    return op.refuse("begin names {0} axes, but the shape {1} has {2}", named, x.str(), x.rank());

  Subscripts subscripts(x);
  for (size_t k : entries) {
    auto bound = [&](StringRef mask, int64_t value) {
      return isSet(mask, k) ? std::nullopt : std::optional(value);
    };
    if (isEllipsis(k))
      subscripts.addWholeAxes(x.rank() - named);
    else if (!namesAxis(k))
      subscripts.addNewAxis();
    else if (isSet("shrink_axis_mask", k))
      subscripts.addIndex(begin[k]);
    else if (strides[k] == 0)
      return op.refuse("strides holds 0");
    else
      subscripts.addSlice(pick(subscripts.size(), bound("begin_mask", begin[k]),
                               bound("end_mask", end[k]), strides[k]));
  }
  return {subscripts.finish()};
}

Results unpad(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  Integers tail = op.integers("tail");
  if (std::ssize(tail) != x.rank())
    return op.refuse("tail has {0} entries, but the shape {1} needs {2}", tail.size(), x.str(),
                     x.rank());
  Shape sizes;
  for (auto [cut, size] : llvm::zip(tail, x.shape())) {
    if (!Requirement(op.builder)
             .that(cut >= 0)
             .atMost(cut, size)
             .orRefuse("tail holds {0}, but must lie between 0 and the size {1}", cut, size.str()))
      return {};
    sizes.push_back(size - cut);
  }
  return {box(x, Shape(x.rank()), sizes)};
}

Results splitInto(const OpCall &op, int64_t count) {
  Tensor x = atLeastVector(op.input(0));
  int64_t axis = op.axis("axis", x);
  if (!Requirement(op.builder)
           .multipleOf(count, x.count(axis))
           .orRefuse("axis {0} of the shape {1} does not divide into {2} equal outputs", axis,
                     x.str(), count))
    return {};
  Size size = gk::floorDiv(x.count(axis), count);
  Results parts;
  for (int64_t k = 0; k < count; ++k)
    parts.push_back(sliceAlong(x, axis, size * k, size));
  return parts;
}

Results splitPrimitive(OpCall &op) { return splitInto(op, std::ssize(op.declaredOutputs())); }

Results split(OpCall &op) {
  int64_t count = op.integer("output_num");
  if (count < 1 || count > kMaxParts)
    return op.refuse("output_num is {0}, but must lie between 1 and {1}", count, kMaxParts);
  return splitInto(op, count);
}

Results copySlices(OpCall &op) {
  auto [x, value] = op.inputs<2>();
  auto [begin, end, strides] = boundsOf(op);
  if (value.element() != x.element())
    return op.refuse("input 1 (value) is {0}, but must be {1}", nameOf(value.element()),
                     nameOf(x.element()));
  if (std::ssize(begin) > x.rank())
    return op.refuse("begin names {0} axes, but the shape {1} has {2}", begin.size(), x.str(),
                     x.rank());
  if (llvm::is_contained(strides, 0))
    return op.refuse("strides holds 0");

  Shape shape = x.shape();
  Shape offsets(x.rank());
  SmallVector<Walk, 4> walks;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    Picked picked =
        axis < begin.size() ? pick(size, begin[axis], end[axis], strides[axis]) : Picked{0, size};
    offsets[axis] = picked.start;
    size = picked.count;
    walks.push_back({static_cast<int64_t>(axis), size, picked.step});
  }
  return {update(x, broadcast(value, shape), offsets, walks)};
}

} // namespace

OpRows sliceOps() {
  using enum Operand::Trait;
  using enum AttrType;
  constexpr int64_t kZero = 0;
  return {
      {.names = {"Slice"},
       .inputs = {{"x", OwnType | ByParts}},
       .attrs = {{"begin", Integers}, {"size", Integers}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = sliceOp,
       .summary = "The non-empty box that starts at begin; a size of -1 runs to the end",
       .fusion = Fusion::Index},
      {.names = {"StridedSlice"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"begin", Setting}, {"end", Setting}, {"strides", Setting}},
       .attrs = {{"begin", Integers},
                 {"end", Integers},
                 {"strides", Integers},
                 {"begin_mask", Integer, kZero},
                 {"end_mask", Integer, kZero},
                 {"ellipsis_mask", Integer, kZero},
                 {"new_axis_mask", Integer, kZero},
                 {"shrink_axis_mask", Integer, kZero}},
       .expand = stridedSlice,
       .summary = "Python slicing; bit i of a mask makes entry i open, `...`, `None` or an index",
       .fusion = Fusion::Index},
      {.names = {"UnPadAkg"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}},
       .attrs = {{"tail", Integers}},
       .expand = unpad,
       .summary = "x without the last tail[i] elements of axis i",
       .fusion = Fusion::Index},
      {.names = {"Split"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}},
       .attrs = {{"axis", Integer, kZero}},
       .outputs = {{"y", Variadic}},
       .expand = splitPrimitive,
       .summary = "Equal parts along axis, one for each output",
       .fusion = Fusion::Index},
      {.names = {"Split"},
       .inputs = {{"x", OwnType | ByParts}},
       .attrs = {{"axis", Integer, kZero}, {"output_num", Integer}},
       .outputs = {{"y", OwnType | Variadic}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = split,
       .summary = "output_num equal parts along axis",
       .fusion = Fusion::Index},
      {.names = {"TensorCopySlices"},
       .inputs = {{"x", OwnType | ByParts}, {"value", OwnType | ByParts}},
       .attrs = {{"begin", Integers}, {"end", Integers}, {"strides", Integers}},
       .outputs = {{"y", OwnType}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = copySlices,
       .summary = "A copy of x with value in a Python slice of its leading axes",
       .fusion = Fusion::Index,
       .isExpandable = false},
  };
}

} // namespace opweld::expanders
