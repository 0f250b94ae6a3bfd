// Convolutions and their transposes. Each is made of `gk.dot`s of views of its operands. It sums
// over the taps and within them over the channels, so all but narrow ones put the channels last.

#include "expanders/ElementTypes.h"
#include "expanders/Images.h"
#include "expanders/MatrixProduct.h"
#include "expanders/Windows.h"
#include "expanders/ops/Families.h"

#include <numeric>

using namespace mlir;

namespace opweld::expanders {
namespace {

/// With so few results in a group, or in all, vectors may as well lie along the positions. Such a
/// convolution is left in the layout of its image.
constexpr int64_t kNarrowGroup = 16, kNarrowResult = 7;

/// [N, C, S...] as [N, S..., C].
Shape rotated(Shape shape) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

/// An image and its filters, whose channels are in groups.
class GroupedOp : public WindowOp {
public:
  using WindowOp::WindowOp;

protected:
  /// x must have `channels()` channels, and axis 0 of w must divide into the groups.
  bool checkShapes(function_ref<Size()> channels, StringRef firstAxisOfW);
  /// x with `margins` around it. If the op has to transpose, that and w then have the channels
  /// last.
  Tensor padAndTranspose(const Margins &margins, int64_t summedAxisOfW);
  Tensor sumOfProducts(Tensor windows, Tensor filters) const {
    Tensor y = dot(windows, filters, spatial + 1);
    return isChannelsLast ? y : withGroupsAsChannels(y);
  }
  Tensor transposedBack(Tensor y) const { return hasTransposed ? asImage(y) : y; }

  Tensor w = op.input(1);
  int64_t groups = op.integer("groups");
  bool hasTransposed = false;
};

Tensor GroupedOp::padAndTranspose(const Margins &margins, int64_t summedAxisOfW) {
  auto padded = [&](Tensor image) { return pad(image, margins.before, margins.around(x.shape())); };
  if (isChannelsLast || op.builder.failed())
    return padded(x);
  Size results = summedAxisOfW == 0 ? w.count(1) : gk::floorDiv(w.count(0), groups);
  if (results.isConstant() && results.constant() <= (groups > 1 ? kNarrowGroup : kNarrowResult))
    return padded(asImage(channelsLast(x)));
  Shape declared = x.shape();
  hasTransposed = isChannelsLast = true;
  w = channelsLast(storedAsFilters(w, summedAxisOfW));
  if (gk::byteWidth(x.element()) >= 4 || margins.around(x.shape()) == x.shape())
    return channelsLast(padded(storedForProduct(x)));
  // A padded image that has to be widened is stored anyway.
  x = channelsLast(x);
  return pad(x, rotated(margins.before), rotated(margins.around(declared)));
}

bool GroupedOp::checkShapes(function_ref<Size()> channels, StringRef firstAxisOfW) {
  TensorBuilder &builder = op.builder;
  if (x.rank() != spatial + 2 || w.rank() != spatial + 2)
    builder.fail("x has shape {0} and w has shape {1}, but both must have rank {2}", x.str(),
                 w.str(), spatial + 2);
  else if (groups < 1)
    builder.fail("groups is {0}, but must be positive", groups);
  else if (!builder.unify(x.count(channelAxis()), channels()))
    builder.fail("x has shape {0}, but w {1} with groups = {2} needs {3} channels on axis {4}",
                 x.str(), w.str(), groups, channels().str(), channelAxis());
  else
    Requirement(builder)
        .multipleOf(groups, w.count(0))
        .orRefuse("w has shape {0}, whose {1} do not divide into {2} groups", w.str(), firstAxisOfW,
                  groups);
  return !builder.failed();
}

/// Grouped, x is [N, G, C/G, S...] and w is [G, O/G, C/G, K...], or with the channels last,
/// [N, S..., G, C/G] and [G, O/G, K..., C/G].
class Convolution : public GroupedOp {
public:
  using GroupedOp::GroupedOp;

  /// The result is in `element`, in which it is computed.
  Tensor run(Type element);

private:
  void checkWindows(const Shape &padded) const;
  Tensor windowsOf(Tensor image) const;
};

void Convolution::checkWindows(const Shape &padded) const {
  for (auto [k, dilation] : llvm::zip(llvm::seq(spatial), lastPerAxis("dilation"))) {
    Size kernel = w.count(firstSpatialAxis() + k);
    Size reach = (kernel - 1) * dilation + 1;
    Requirement(op.builder)
        .atMost(1, kernel)
        .atMost(reach, padded[firstSpatialAxis() + k])
        .orRefuse("w has shape {0}, whose window of {1} does not fit the padded shape {2}", w.str(),
                  reach.str(), gk::toString(padded));
  }
}

/// [N, G, output position..., K..., C/G], or [N, output position..., G, K..., C/G].
Tensor Convolution::windowsOf(Tensor image) const {
  Shape shape = image.shape();
  Size channels = shape[channelAxis()] = w.count(channelAxis());
  shape.insert(shape.begin() + channelAxis(), groups);

  SmallVector<Walk, 4> positions;
  SmallVector<Walk, 4> taps;
  for (auto [k, stride, dilation] :
       llvm::zip(llvm::seq(spatial), lastPerAxis("stride"), lastPerAxis("dilation"))) {
    int64_t axis = (isChannelsLast ? 1 : 3) + k;
    Size kernel = w.count(firstSpatialAxis() + k);
    Size reach = (kernel - 1) * dilation + 1;
    positions.push_back({axis, gk::floorDiv(shape[axis] - reach, stride) + 1, stride});
    taps.push_back({axis, kernel, dilation});
  }
  positions.insert(isChannelsLast ? positions.end() : positions.begin(), {channelAxis(), groups});
  taps.push_back({channelAxis() + 1, channels});
  SmallVector<Walk> walks = {{0, shape[0]}};
  walks.append(positions);
  walks.append(taps);
  return slice(reshape(image, shape), Shape(shape.size()), walks);
}

Tensor Convolution::run(Type element) {
  if (!checkShapes([&] { return w.count(channelAxis()) * groups; }, "filters"))
    return op.builder.poison();
  Margins margins = padList();
  checkWindows(margins.around(x.shape()));
  // The image is padded before it is widened, so that a stored copy of it stays small.
  Tensor image = castTo(padAndTranspose(margins, 1), element);
  if (op.builder.failed())
    return image;
  Tensor windows = insertAxes(windowsOf(image), channelAxis() + 1);
  Shape shape = {groups, gk::floorDiv(w.count(0), groups)};
  shape.append(isChannelsLast ? 0 : spatial, 1);
  if (!isChannelsLast)
    w = channelsLast(storedAsFilters(w, 1));
  shape.append(w.sizes(w.axesFrom(1)));
  Tensor y = sumOfProducts(windows, reshape(castTo(w, element), shape));
  if (op.builder.failed())
    return y;
  shape = y.shape();
  shape.erase(shape.begin() + channelAxis());
  shape[channelAxis()] = w.count(0);
  return transposedBack(reshape(y, shape));
}

/// Consecutive phases of one axis that have equally many taps, and whose first pixels and first
/// weights are evenly spaced. Together they are one more axis of a single product.
struct PhaseRun {
  int64_t phases = 1, taps = 0;
  /// Where the first tap of position 0 reads in x and in w, and what the next phase adds to that.
  int64_t pixel = 0, weight = 0;
  int64_t pixelStep = 0, weightStep = 0;
};

/// One spatial axis of a transposed convolution, which adds x[i]·w[k] to y[i·stride + k·dilation −
/// padding]. The results q·stride + r with the same *phase* r all meet the same weights, so each
/// phase is a plain convolution of x. For 3 weights, a stride of 2 and a padding of 1:
///
///   y[2q]     = x[q]·w[1]
///   y[2q + 1] = x[q]·w[2] + x[q + 1]·w[0]
struct PhasedAxis {
  PhasedAxis(int64_t kernel, int64_t stride, int64_t dilation, int64_t padding);

  /// What the next tap adds to the place in x and in w.
  int64_t pixelStep, weightStep;
  SmallVector<PhaseRun, 2> runs;
  /// How many q there are.
  Size positions;
};

PhasedAxis::PhasedAxis(int64_t kernel, int64_t stride, int64_t dilation, int64_t padding)
    : pixelStep(dilation / std::gcd(stride, dilation)),
      weightStep(-stride / std::gcd(stride, dilation)) {
  std::vector<PhaseRun> phases(stride);
  // The last weights come first, so that the pixels ascend.
  for (int64_t k = kernel - 1; k >= std::max<int64_t>(0, kernel + weightStep); --k) {
    int64_t landing = k * dilation - padding;
    int64_t position = gk::floorDiv(landing, stride).constant();
    phases[landing - position * stride] = {
        .taps = k / -weightStep + 1, .pixel = -position, .weight = k};
  }
  for (const PhaseRun &next : phases) {
    PhaseRun *run = runs.empty() || runs.back().taps != next.taps ? nullptr : &runs.back();
    if (run && run->phases == 1) {
      run->pixelStep = next.pixel - run->pixel;
      run->weightStep = next.weight - run->weight;
    }
    if (run && next.pixel == run->pixel + run->phases * run->pixelStep &&
        next.weight == run->weight + run->phases * run->weightStep)
      ++run->phases;
    else
      runs.push_back(next);
  }
}

/// Grouped, x is [N, G, C/G, S...] and w is [G, C/G, O/G, K...], or with the channels last,
/// [N, S..., G, C/G] and [G, C/G, K..., O/G].
class TransposedConvolution : public GroupedOp {
public:
  using GroupedOp::GroupedOp;

  Tensor run(Type element);

private:
  void splitIntoPhases();
  Tensor joined(SmallVector<PhaseRun, 3> chosen) const;
  Tensor product(ArrayRef<PhaseRun> chosen) const;
  /// With the channels first, phases that share a product come before the positions of the last
  /// axis until the end, so that every product stores whole rows.
  bool hasPhasesFirst(int64_t k) const {
    return !isChannelsLast && k == spatial - 1 &&
           llvm::any_of(axes.back().runs, [](const PhaseRun &run) { return run.phases > 1; });
  }
  int64_t phaseAxis(int64_t k) const {
    return (isChannelsLast ? 2 : 4) + 2 * k - hasPhasesFirst(k);
  }

  SmallVector<PhasedAxis, 3> axes;
  /// The zeros that the windows need around x.
  Margins margins{Shape(spatial + 2), Shape(spatial + 2)};
  Shape resultShape;
  Tensor image, filters;
};

void TransposedConvolution::splitIntoPhases() {
  // These bound the time to expand the op, and keep the arithmetic on its attrs in range.
  constexpr int64_t kMaxStride = 1 << 16;
  constexpr int64_t kMaxLength = INT32_MAX;
  constexpr size_t kMaxProducts = 512;

  Margins cropped = padList();
  resultShape = x.shape();
  resultShape[channelAxis()] = w.count(channelAxis()) * groups;
  size_t products = 1;
  for (auto [k, stride, dilation, extra] :
       llvm::zip(llvm::seq(spatial), perAxis("stride"), perAxis("dilation"),
                 perAxis("output_padding", 0))) {
    int64_t axis = firstSpatialAxis() + k;
    int64_t kernel = w.count(axis).constant();
    int64_t before = cropped.before[axis].constant();
    int64_t after = cropped.after[axis].constant();
    if (!w.count(axis).isConstant())
      op.decline("w has shape {0}, but the sizes of its window must be fixed", w.str());
    else if (stride > kMaxStride || std::max({kernel, dilation, before, after}) > kMaxLength)
      op.decline("a stride above {0}, or a window, dilation or pad above {1}, is not supported",
                 kMaxStride, kMaxLength);
    else if (extra >= std::max(stride, dilation))
      op.refuse("output_padding holds {0}, but must be below the stride {1} or the dilation {2}",
                extra, stride, dilation);
    if (op.builder.failed())
      return;

    // The result has `stride` elements for each pixel, and this many more.
    int64_t surplus = (kernel - 1) * dilation + 1 + extra - before - after - stride;
    resultShape[axis] = x.count(axis) * stride + surplus;
    if (!Requirement(op.builder)
             .atMost(1, kernel)
             .atMost(1, x.count(axis))
             .atMost(1, resultShape[axis])
             .orRefuse("x {0} and w {1} with this pad_list leave no result on axis {2}", x.str(),
                       w.str(), axis))
      return;
    PhasedAxis &phased = axes.emplace_back(kernel, stride, dilation, before);
    Size morePositions = gk::ceilDiv(surplus, stride);
    phased.positions = x.count(axis) + morePositions;
    for (const PhaseRun &run : phased.runs) {
      if (run.taps == 0)
        continue;
      auto [low, high] = std::minmax({run.pixel, run.pixel + (run.phases - 1) * run.pixelStep});
      margins.before[axis] = gk::max(margins.before[axis], -low);
      margins.after[axis] =
          gk::max(margins.after[axis], morePositions + high + (run.taps - 1) * phased.pixelStep);
    }
    products *= phased.runs.size();
  }
  if (products > kMaxProducts)
    op.decline("this stride and dilation need {0} products, but at most {1} are supported",
               products, kMaxProducts);
}

/// [N, G, O/G, (position, phase)...] or [N, (position, phase)..., G, O/G], for one run of each
/// axis.
Tensor TransposedConvolution::product(ArrayRef<PhaseRun> chosen) const {
  // An axis of the product, as it walks through the image and through the filters.
  using Walks = SmallVector<std::pair<Walk, Walk>>;
  const Walk still{0, 1};
  Size channels = filters.count(1);
  Shape firstPixel(image.rank());
  Shape firstWeight(filters.rank());
  Walks kept;
  Walks summed;
  for (auto [k, axis, run] : llvm::enumerate(axes, chosen)) {
    int64_t ofX = (isChannelsLast ? 1 : 3) + static_cast<int64_t>(k);
    int64_t ofW = ofX + isChannelsLast;
    firstPixel[ofX] = margins.before[firstSpatialAxis() + k] + run.pixel;
    firstWeight[ofW] = run.weight;
    kept.push_back({{ofX, axis.positions}, still});
    kept.insert(kept.end() - hasPhasesFirst(static_cast<int64_t>(k)),
                {run.pixelStep == 0 ? still : Walk{ofX, run.phases, run.pixelStep},
                 {ofW, run.phases, run.weightStep}});
    summed.push_back({{ofX, run.taps, axis.pixelStep}, {ofW, run.taps, axis.weightStep}});
  }
  kept.insert(isChannelsLast ? kept.end() : kept.begin(),
              {{{channelAxis(), groups}, {0, groups}},
               {still, {channelAxis() + 1, w.count(channelAxis())}}});
  kept.insert(kept.begin(), {{0, x.count(0)}, still});
  summed.push_back({{channelAxis() + 1, channels}, {1, channels}});

  if (llvm::any_of(chosen, [](const PhaseRun &run) { return run.taps == 0; })) {
    auto sizeOf = [](const auto &both) {
      return (both.first.size == 1 ? both.second : both.first).size;
    };
    return broadcast(op.builder.scalar(0, image.element()), llvm::map_to_vector(kept, sizeOf));
  }
  kept.append(summed);
  Tensor windows = slice(image, firstPixel, llvm::to_vector(llvm::make_first_range(kept)));
  Tensor weights = slice(filters, firstWeight, llvm::to_vector(llvm::make_second_range(kept)));
  return sumOfProducts(windows, weights);
}

/// All phases of the axes for which no run is `chosen` yet.
Tensor TransposedConvolution::joined(SmallVector<PhaseRun, 3> chosen) const {
  int64_t k = std::ssize(chosen);
  if (op.builder.failed())
    return op.builder.poison();
  if (k == spatial)
    return product(chosen);
  SmallVector<Tensor> parts;
  chosen.emplace_back();
  for (const PhaseRun &run : axes[k].runs) {
    chosen.back() = run;
    parts.push_back(joined(chosen));
  }
  return concat(parts, phaseAxis(k));
}

Tensor TransposedConvolution::run(Type element) {
  if (checkShapes([&] { return w.count(0); }, "channels"))
    splitIntoPhases();
  if (op.builder.failed())
    return op.builder.poison();
  auto grouped = [&](Tensor t, int64_t axis) {
    if (op.builder.failed())
      return t;
    Shape shape = t.shape();
    shape[axis] = gk::floorDiv(w.count(0), groups);
    shape.insert(shape.begin() + axis, groups);
    return reshape(castTo(t, element), shape);
  };
  image = padAndTranspose(margins, 0);
  if (hasTransposed) {
    margins.before = rotated(margins.before);
    resultShape = rotated(resultShape);
  }
  image = grouped(image, channelAxis());
  filters = grouped(w, 0);
  Tensor y = joined({});
  if (op.builder.failed())
    return y;
  if (hasPhasesFirst(spatial - 1))
    y = transposed(y);
  Shape whole = resultShape;
  for (auto [k, axis, stride] : llvm::enumerate(axes, perAxis("stride")))
    whole[firstSpatialAxis() + k] = axis.positions * stride;
  return transposedBack(box(reshape(y, whole), Shape(whole.size()), resultShape));
}

template <typename Op>
OpRow convolution(StringRef name, int64_t spatial, StringRef summary) {
  std::vector<Attr> attrs = {{"stride", AttrType::Integers, Integers{1}, {"strides"}},
                             {"dilation", AttrType::Integers, Integers{1}, {"dilations"}},
                             {"pad_list", AttrType::Integers, Integers()},
                             {"groups", AttrType::Integer, int64_t(1), {"group"}}};
  if (std::is_same_v<Op, TransposedConvolution>)
    attrs.push_back({"output_padding", AttrType::Integers, Integers{0}, {"output_paddings"}});
  OpRow row = WindowOp::row({name}, spatial, std::move(attrs));
  row.inputs.push_back({"w", Operand::OwnType});
  row.summary = summary;
  row.expand = [spatial](OpCall &op) -> Results {
    Op convolution(op, spatial);
    auto [x, w] = op.inputs<2>();
    if (w.element() != x.element())
      return op.refuse("input 1 (w) is {0}, but must be {1}", nameOf(w.element()),
                       nameOf(x.element()));
    return {convolution.run(widened(x.element()))};
  };
  return row;
}

Results conv2dPrimitive(OpCall &op) {
  Type operands = promote(op.input(0).element(), op.input(1).element());
  return {Convolution(op, 2).run(sumType(operands, op.declared().element))};
}

} // namespace

OpRows convolutionOps() {
  OpRow planar = convolution<Convolution>(
      "Conv2D", 2,
      "Cross-correlation of x [N, C, H, W] with w [O, C/G, KH, KW]; in NHWC, channels come last");
  planar.isExpandable = true;
  OpRow primitive = planar;
  primitive.kind = OpKind::Primitive;
  primitive.formats.clear();
  primitive.expand = conv2dPrimitive;
  return {
      convolution<Convolution>("Conv1D", 1, "Conv2D with one spatial axis"),
      primitive,
      planar,
      convolution<Convolution>("Conv3D", 3, "Conv2D with three spatial axes"),
      convolution<TransposedConvolution>("Conv1DTranspose", 1,
                                         "Conv2DTranspose with one spatial axis"),
      convolution<TransposedConvolution>(
          "Conv2DTranspose", 2,
          "The adjoint of Conv2D, of x [N, C, H, W] with w [C, O/G, KH, KW]; in NHWC, axis 1 of "
          "both comes last"),
      convolution<TransposedConvolution>("Conv3DTranspose", 3,
                                         "Conv2DTranspose with three spatial axes"),
  };
}

} // namespace opweld::expanders
