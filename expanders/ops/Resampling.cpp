// Resizing, and sampling at the points of a grid.

#include "expanders/ElementTypes.h"
#include "expanders/Interpolation.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

int64_t radiusOf(StringRef mode) { return mode.ends_with("cubic") ? 2 : mode.ends_with("linear"); }

/// The last axes take the attr `size`. Without it, the declared shape says.
Shape resizedShape(const OpCall &op) {
  Shape shape = op.input(0).shape();
  if (op.has("size")) {
    Integers size = op.integers("size");
    if (size.empty() || size.size() > shape.size() || *llvm::min_element(size) < 0)
      op.refuse("size must hold 1 to {0} counts from 0 up", shape.size());
    else
      llvm::copy(size, shape.end() - size.size());
    return shape;
  }
  ArrayRef<std::optional<Size>> declared = op.declared().shape;
  if (declared.size() != shape.size() || llvm::is_contained(declared, std::nullopt)) {
    op.refuse("without size, the output must declare all {0} sizes", shape.size());
    return shape;
  }
  return llvm::map_to_vector(declared, [](const auto &size) { return *size; });
}

bool fitsType(const OpCall &op, const Filter &filter) {
  if (filter.radius > 0 && !isFloat(op.input(0).element()))
    op.decline("x is {0}, but only floats are interpolated", nameOf(op.input(0).element()));
  return !op.builder.failed();
}

Results resize(OpCall &op) {
  Tensor x = op.input(0);
  Resampling how{.filter = {radiusOf(op.text("mode")), op.real("cubic_coeff_a")},
                 .coordinates = op.text("coordinate_transformation_mode"),
                 .rounding = op.text("nearest_mode"),
                 .antialiases = op.flag("antialias"),
                 .excludesOutside = op.flag("exclude_outside")};
  Shape shape = resizedShape(op);
  Axes axes = op.axes("axes", x);
  IntegerLists scales = op.has("scales") ? op.integerLists("scales") : IntegerLists();
  auto isFraction = [](const Integers &scale) {
    return scale.size() == 2 && std::min(scale[0], scale[1]) > 0 &&
           std::max(scale[0], scale[1]) <= INT32_MAX;
  };
  if (op.has("scales") && (scales.size() != shape.size() || !llvm::all_of(scales, isFraction)))
    return op.refuse("scales must hold a positive numerator and denominator for each axis");
  bool crops = how.coordinates == "tf_crop_and_resize";
  if (crops != (op.inputs().size() > 1))
    return op.refuse("it takes roi exactly if its coordinates are tf_crop_and_resize");
  Tensor roi = crops ? expectShape(op.input(1), {2, x.rank()}, "roi", "x " + x.str()) : x;
  if (!fitsType(op, how.filter))
    return {};

  SmallVector<Tensor> outside;
  for (int64_t axis : axes) {
    ResizedAxis resized(how, x, axis, shape[axis]);
    if (!scales.empty())
      resized.setScale(scales[axis][0], scales[axis][1]);
    if (crops) {
      Tensor ends = castTo(roi, op.builder.ops.getF64Type());
      Tensor begin = reshape(box(ends, {0, axis}, {1, 1}), {});
      Tensor end = reshape(box(ends, {1, axis}, {1, 1}), {});
      outside.push_back(resized.liesOutside(begin, end));
      x = resized.cropAndResize(begin, end);
    } else {
      x = resized.resize();
    }
    if (op.builder.failed())
      return {};
  }
  for (Tensor isOutside : outside)
    x = select(isOutside, op.real("extrapolation_value"), x);
  return {expectShape(x, shape, "the result", "a size that changes only along axes")};
}

/// MindSpore's ops on the last two axes.
template <int64_t Radius>
Results resizeImage(OpCall &op) {
  Tensor x = op.input(0);
  bool alignsCorners = op.flag("align_corners");
  Resampling how{.filter = {Radius},
                 .coordinates = alignsCorners ? "align_corners" : "asymmetric",
                 .rounding = alignsCorners ? "round_prefer_ceil" : "floor"};
  if (op.flag("half_pixel_centers") && alignsCorners)
    return op.refuse("align_corners and half_pixel_centers cannot both be true");
  if (op.flag("half_pixel_centers")) {
    how.coordinates = "half_pixel";
    how.rounding = "round_prefer_ceil";
  }
  Shape shape = resizedShape(op);
  if (x.rank() != 4)
    return op.refuse("x has shape {0}, but must have rank 4", x.str());
  for (int64_t axis : {2, 3})
    if (!op.builder.failed())
      x = ResizedAxis(how, x, axis, shape[axis]).resize();
  return {expectShape(x, shape, "the result", "a size that changes only along H and W")};
}

Results gridSampler(OpCall &op) {
  constexpr int64_t kMaxSpatialAxes = 3;
  auto [x, grid] = op.inputs<2>();
  int64_t spatial = x.rank() - 2;
  if (spatial < 1 || grid.rank() < 3 || !isFloat(grid.element()))
    return op.refuse("x {0} and grid {1} must have rank 3 or more, and grid must hold floats",
                     x.str(), grid.str());
  if (spatial > kMaxSpatialAxes)
    return op.decline("x has shape {0}, but at most {1} spatial axes are supported", x.str(),
                      kMaxSpatialAxes);
  Shape shape = grid.shape();
  shape.front() = x.count(0);
  shape.back() = spatial;
  Size points = grid.count(axisRange(1, grid.rank() - 1));
  grid = castTo(expectShape(grid, shape, "grid", "x " + x.str()), widened(grid.element()));
  grid = reshape(grid, {x.count(0), 1, points, spatial});
  Filter filter{radiusOf(op.text("interpolation_mode"))};
  if (!fitsType(op, filter))
    return {};

  bool alignsCorners = op.flag("align_corners");
  SmallVector<Tensor> positions;
  for (int64_t axis : x.axesFrom(2)) {
    Tensor position = dropAxes(sliceAlong(grid, 3, x.rank() - 1 - axis, 1), 3);
    if (!op.flag("in_pixels"))
      position =
          ((position + 1) * sizeAs(x.count(axis) - alignsCorners, grid) - !alignsCorners) * 0.5;
    positions.push_back(position);
  }
  Border mirror = alignsCorners ? Border::MirrorAtCentre : Border::MirrorAtEdge;
  StringRef padding = op.text("padding_mode");
  Border border = padding == "zeros"    ? Border::Zeros
                  : padding == "border" ? Border::Repeated
                                        : mirror;
  shape.pop_back();
  shape.insert(shape.begin() + 1, x.count(1));
  return {reshape(sampleAt(x, positions, filter, border), shape)};
}

} // namespace

OpRows resamplingOps() {
  using enum Operand::Trait;
  auto choice = [](StringRef name, std::vector<StringRef> choices) {
    return Attr{.name = name, .type = AttrType::Text, .fallback = choices[0], .choices = choices};
  };
  const Attr size = {.name = "size", .type = AttrType::Integers, .isOptional = true};
  const Attr alignCorners = {"align_corners", AttrType::Flag, false};
  const std::vector<Attr> imageAttrs = {
      size, alignCorners, {"half_pixel_centers", AttrType::Flag, false}};
  return {
      {.names = {"Resize"},
       .inputs = {{"x"}, {"roi", Optional | OwnType}},
       .attrs =
           {size,
            {"axes", AttrType::Integers, Integers()},
            {.name = "scales", .type = AttrType::IntegerLists, .isOptional = true},
            choice("mode", {"nearest", "linear", "cubic"}),
            choice("coordinate_transformation_mode",
                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
            choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
            {"cubic_coeff_a", AttrType::Real, -0.75},
            {"antialias", AttrType::Flag, false},
            {"exclude_outside", AttrType::Flag, false},
            {"extrapolation_value", AttrType::Real, 0.0}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = resize,
       .summary = "ONNX's Resize along axes, to size on the last axes or else to the declared "
                  "shape; scales are [numerator, denominator] for each axis, and roi is [2, rank]",
       .fusion = Fusion::Index,
       .isExpandable = false},
      {.names = {"ResizeNearestNeighbor", "ResizeNearestNeighborV2"},
       .inputs = {{"x"}, {"size", Setting}},
       .attrs = imageAttrs,
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat, kNchw},
       .expand = resizeImage<0>,
       .summary =
           "x [N, C, H, W] at size [H′, W′], or else at the declared one, from the nearest pixels",
       .fusion = Fusion::Index,
       .isExpandable = false},
      {.names = {"ResizeBilinear", "ResizeBilinearV2"},
       .inputs = {{"x"}, {"size", Setting}},
       .attrs = imageAttrs,
       .formats = {kDefaultFormat, kNchw},
       .expand = resizeImage<1>,
       .summary = "The same as ResizeNearestNeighbor, from the four pixels around each position",
       .fusion = Fusion::Index,
       .isExpandable = false},
      {.names = {"GridSampler", "GridSampler2D", "GridSampler3D"},
       .inputs = {{"x"}, {"grid", OwnType}},
       .attrs = {choice("interpolation_mode", {"bilinear", "nearest", "bicubic"}),
                 choice("padding_mode", {"zeros", "border", "reflection"}),
                 alignCorners,
                 {"in_pixels", AttrType::Flag, false}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = gridSampler,
       .summary = "x [N, C, S...] at the points of grid [N, P..., axes of S], whose coordinates "
                  "begin with the last axis and span −1 to 1, unless they are in_pixels",
       .fusion = Fusion::Index,
       .isExpandable = false},
  };
}

} // namespace opweld::expanders
