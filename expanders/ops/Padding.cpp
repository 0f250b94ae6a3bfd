// The ops that add or remove margins, and may regroup what lies between them.

#include "expanders/BlockedFormats.h"
#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/MatrixProduct.h"
#include "expanders/ops/Families.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// The attr `name` holds a pair for each of the last `count` axes of `x`.
Margins marginsOf(const OpCall &op, StringRef name, Tensor x, int64_t count) {
  Integers flat;
  for (const Integers &entry : op.integerLists(name))
    flat.append(entry);
  if (std::ssize(flat) != 2 * count)
    op.refuse("{0} has {1} numbers, but must have the shape [{2}, 2]", name, flat.size(), count);
  else if (count > 0 && *llvm::min_element(flat) < 0)
    op.refuse("{0} holds {1}, but must not be negative", name, *llvm::min_element(flat));
  return Margins::fromPairs(op.builder.failed() ? Integers() : flat, x.rank() - count, x.rank());
}

Tensor addMargins(Tensor x, const Margins &margins, TypedAttr fill = {}) {
  return pad(x, margins.before, margins.around(x.shape()), fill);
}

/// The shape of `x` without the margins, which come from the attr `name`.
Shape innerShape(Tensor x, const Margins &margins, StringRef name) {
  Shape shape = x.shape();
  for (auto [axis, size, before, after] : llvm::enumerate(shape, margins.before, margins.after)) {
    Requirement(x.builder())
        .atMost(before + after, size)
        .orRefuse("{0} takes {1} and {2} elements from axis {3} of the shape {4}", name,
                  before.str(), after.str(), axis, x.str());
    size = size - before - after;
  }
  return shape;
}

Results padAkg(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  Margins margins;
  for (auto [name, side] : {std::pair("head", &margins.before), {"tail", &margins.after}}) {
    Integers counts = op.integers(name);
    if (std::ssize(counts) != x.rank() || *llvm::min_element(counts) < 0)
      return op.refuse("{0} must have a count from 0 up for each axis of the shape {1}", name,
                       x.str());
    side->assign(counts.begin(), counts.end());
  }
  return {addMargins(x, margins, scalarOf(op.real("pad_val"), x.element()))};
}

Results padOp(OpCall &op) {
  Tensor x = op.input(0);
  return {addMargins(x, marginsOf(op, "paddings", x, x.rank()))};
}

/// For each position of a mirrored axis, the one of the `size` inner ones that it shows.
Tensor mirrored(const OpCall &op, const Size &size, const Size &before, const Size &after) {
  TensorBuilder &builder = op.builder;
  if (!Requirement(builder).atMost(1, size).orRefuse(
          "paddings mirrors an axis that has no elements"))
    return builder.poison();
  // The mirrors stand at −edge/2 and size − 1 + edge/2.
  int64_t edge = op.text("mode") == "SYMMETRIC" ? 1 : 0;
  Size reach = size - 1 + edge;
  Tensor k = iota(builder, before + size + after) - indexOf(builder, before);
  if ((reach - gk::max(before, after)).isNonNegative())
    k = maximum(k, static_cast<double>(-edge) - k);
  else
    k = map(gk::MapKind::FloorMod, {k, indexOf(builder, 2 * reach)});
  return minimum(k, indexOf(builder, 2 * reach - edge) - k);
}

Margins mirrorMargins(const OpCall &op) {
  return marginsOf(op, "paddings", op.input(0), op.input(0).rank());
}

Results mirrorPad(OpCall &op) {
  Tensor y = op.input(0);
  auto [before, after] = mirrorMargins(op);
  for (int64_t axis : y.axesFrom(0))
    if (before[axis] + after[axis] != 0)
      y = take(y, mirrored(op, y.count(axis), before[axis], after[axis]), axis);
  return {y};
}

Results mirrorPadGrad(OpCall &op) {
  Tensor dx = op.input(0);
  Margins margins = mirrorMargins(op);
  Shape shape = innerShape(dx, margins, "paddings");
  for (auto [axis, size, before, after] :
       llvm::zip(dx.axesFrom(0), shape, margins.before, margins.after))
    if (before + after != 0) {
      Tensor sources = insertAxes(mirrored(op, size, before, after), 1, dx.rank() - axis - 1);
      dx = scatter(gk::ReduceKind::Sum, dx, sources, axis, size);
    }
  return {dx};
}

/// The blocks on the last axes of a tensor. Its batch form is [b₁ … bₖ, N, …, S₁ … Sₖ], and its
/// space form [N, …, S₁, b₁ … Sₖ, bₖ].
struct Blocks {
  /// Fails in the builder, and has no blocks, unless `given` fits `x`.
  Blocks(Tensor x, Integers given, StringRef name) : rank(x.rank()) {
    if (given.empty() || std::ssize(given) >= rank)
      x.builder().fail("{0} has {1} entries, but the shape {2} has {3} axes after the batch", name,
                       given.size(), x.str(), rank - 1);
    else if (*llvm::min_element(given) < 1)
      x.builder().fail("{0} holds {1}, but must be positive", name, *llvm::min_element(given));
    else
      sizes.assign(given.begin(), given.end());
  }

  int64_t count() const { return std::ssize(sizes); }
  int64_t firstAxis() const { return rank - count(); }
  /// For each axis of the space form, that of the batch form.
  Axes spaceOrder() const {
    Axes order = axisRange(count(), rank);
    for (int64_t k = 0; k < count(); ++k)
      order.append({rank + k, k});
    return order;
  }

  int64_t rank;
  Shape sizes;
};

Results batchToSpaceBy(const OpCall &op, const Blocks &blocks) {
  Tensor x = op.input(0);
  Margins crops = marginsOf(op, "crops", x, blocks.count());
  Shape shape = x.shape();
  int64_t phases = gk::product(blocks.sizes).constant();
  if (!Requirement(op.builder)
           .multipleOf(phases, shape[0])
           .orRefuse("the batch of the shape {0} is no multiple of the {1} places in a block",
                     x.str(), phases))
    return {};
  shape[0] = gk::floorDiv(shape[0], phases);
  Shape batchForm = blocks.sizes;
  batchForm.append(shape);
  for (auto [size, block] : llvm::zip(llvm::drop_begin(shape, blocks.firstAxis()), blocks.sizes))
    size *= block;
  Tensor whole = reshape(transpose(reshape(x, batchForm), blocks.spaceOrder()), shape);
  if (op.builder.failed())
    return {};
  return {box(whole, crops.before, innerShape(whole, crops, "crops"))};
}

Results batchToSpaceNd(OpCall &op) {
  return batchToSpaceBy(op, Blocks(op.input(0), op.integers("block_shape"), "block_shape"));
}

Results batchToSpace(OpCall &op) {
  Tensor x = op.input(0);
  if (x.rank() != 4)
    return op.refuse("x has shape {0}, but must have rank 4", x.str());
  return batchToSpaceBy(op, Blocks(x, Integers(2, op.integer("block_size")), "block_size"));
}

Results spaceToBatchNd(OpCall &op) {
  Blocks blocks(op.input(0), op.integers("block_shape"), "block_shape");
  Tensor x = addMargins(op.input(0), marginsOf(op, "paddings", op.input(0), blocks.count()));
  if (op.builder.failed())
    return {};
  Shape shape = x.shape();
  Shape spaceForm = x.sizes(axisRange(0, blocks.firstAxis()));
  for (auto [size, block] : llvm::zip(llvm::drop_begin(shape, blocks.firstAxis()), blocks.sizes)) {
    if (!Requirement(op.builder)
             .multipleOf(block.constant(), size)
             .orRefuse("paddings gives the shape {0}, where {1} is no multiple of its block {2}",
                       x.str(), size.str(), block.str()))
      return {};
    size = gk::floorDiv(size, block);
    spaceForm.append({size, block});
  }
  shape[0] *= gk::product(blocks.sizes);
  Tensor batchForm = transpose(reshape(x, spaceForm), invertPermutationVector(blocks.spaceOrder()));
  return {reshape(batchForm, shape)};
}

/// The declared result says where the matrix ends in its last tiles.
Results transData(OpCall &op) {
  Tensor x = op.input(0);
  StringRef from = op.text("src_format");
  StringRef to = op.text("dst_format");
  if ((from != kFractalNz && to != kFractalNz) ||
      axisOrderOf(from == kFractalNz ? to : from) == AxisOrder::Blocked)
    return op.decline("src_format is {0} and dst_format {1}, but one must be FRACTAL_NZ and the "
                      "other a plain format",
                      quote(from), quote(to));
  if (to == kFractalNz)
    return {padToTiles(x)};
  Tensor matrix = toLogical(x, kFractalNz, "x");
  Shape shape = matrix.shape();
  for (auto [size, declared] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(ArrayRef(op.declared().shape).take_back(2))))
    size = declared.value_or(size);
  return {box(matrix, Shape(shape.size()), shape)};
}

OpRow margined(std::vector<StringRef> names, ArrayRef<StringRef> settings, std::vector<Attr> attrs,
               Results (*expand)(OpCall &), StringRef summary) {
  OpRow row{.names = std::move(names),
            .inputs = {{"x", Operand::OwnType | Operand::ByParts}},
            .attrs = std::move(attrs),
            .outputs = {{"y", Operand::OwnType}},
            .types = gk::Domain::Any,
            .formats = {kDefaultFormat},
            .expand = expand,
            .summary = summary,
            .fusion = Fusion::Index};
  for (StringRef name : settings) {
    row.inputs.push_back({name, Operand::Setting});
    row.attrs.push_back(
        {name, name == "block_shape" ? AttrType::Integers : AttrType::IntegerLists});
  }
  return row;
}

OpRow blocked(OpRow row) {
  row.formats.push_back(kNc1hwc0);
  return row;
}

} // namespace

OpRows paddingOps() {
  using enum AttrType;
  const Attr mode{.name = "mode",
                  .type = Text,
                  .fallback = StringRef("REFLECT"),
                  .choices = {"REFLECT", "SYMMETRIC"}};
  OpRow mirror = margined({"MirrorPad"}, {"paddings"}, {mode}, mirrorPad,
                          "x with mirrored margins; SYMMETRIC repeats the edge, REFLECT does not");
  mirror.isExpandable = false;
  return {
      {.names = {"PadAkg"},
       .kind = OpKind::Primitive,
       .inputs = {{"x"}},
       .attrs = {{"head", Integers}, {"tail", Integers}, {"pad_val", Real, 0.0}},
       .expand = padAkg,
       .summary = "x with head[i] elements of pad_val before axis i, and tail[i] after it",
       .fusion = Fusion::Index},
      {.names = {"TransData"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", Operand::ByParts}},
       .attrs = {{"src_format", Format}, {"dst_format", Format}},
       .expand = transData,
       .summary = "A matrix to or from FRACTAL_NZ, whose last tiles are filled with zeros",
       .fusion = Fusion::Index},
      margined({"Pad"}, {"paddings"}, {}, padOp, "x with zeros before and after each axis"),
      mirror,
      {.names = {"MirrorPadGrad"},
       .inputs = {{"dy"}, {"paddings", Operand::Setting}},
       .attrs = {mode, {"paddings", IntegerLists}},
       .outputs = {{"dx"}},
       .types = gk::Domain::Number,
       .formats = {kDefaultFormat},
       .expand = mirrorPadGrad,
       .summary = "The adjoint of MirrorPad",
       .fusion = Fusion::Serial,
       .isExpandable = false},
      blocked(margined({"BatchToSpace", "BatchToSpaceD"}, {"crops"}, {{"block_size", Integer}},
                       batchToSpace, "BatchToSpaceND of [N, C, H, W] with square blocks")),
      blocked(margined({"BatchToSpaceND", "BatchToSpaceNDD", "BatchToSpaceNDV2"},
                       {"block_shape", "crops"}, {}, batchToSpaceNd,
                       "Interleaves parts of the batch along the last axes, then crops them")),
      blocked(margined({"SpaceToBatchND"}, {"block_shape", "paddings"}, {}, spaceToBatchNd,
                       "Pads the last axes with zeros, then undoes BatchToSpaceND")),
  };
}

} // namespace opweld::expanders
