#include "expanders/Interpolation.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

Tensor floorOf(Tensor x) { return map(gk::MapKind::Floor, x); }
Tensor ceilOf(Tensor x) { return -floorOf(-x); }
Tensor clamp(Tensor x, Tensor low, Tensor high) { return minimum(maximum(x, low), high); }
Tensor asIndex(Tensor pixel) { return castTo(pixel, pixel.builder().ops.getI64Type()); }

/// A pixel that counts for a position along one axis.
struct Tap {
  Tensor index;
  Tensor weight;
};

/// The pixel that stands for one which may lie outside. With zeros, that stays out of range.
Tensor withinBorder(Tensor pixel, const Size &length, Border border) {
  if (border == Border::Zeros)
    return pixel;
  if (border == Border::Repeated)
    return clamp(pixel, 0, sizeAs(length - 1, pixel));
  bool isAtEdge = border == Border::MirrorAtEdge;
  Tensor period = sizeAs(gk::max((length - !isAtEdge) * 2, 1), pixel);
  Tensor phase = pixel - floorOf(pixel / period) * period;
  return minimum(phase, period - isAtEdge - phase);
}

SmallVector<Tap, 4> tapsAround(Tensor position, const Size &length, const Filter &filter,
                               Border border) {
  // Nothing changes beyond the filter's reach, and an infinity would spoil the weights.
  if (border == Border::Zeros || border == Border::Repeated)
    position = clamp(position, static_cast<double>(-1 - filter.radius),
                     sizeAs(length + filter.radius, position));
  if (filter.radius == 0)
    return {{asIndex(withinBorder(map(gk::MapKind::Round, position), length, border)), 1}};
  SmallVector<Tap, 4> taps;
  for (int64_t offset = 1 - filter.radius; offset <= filter.radius; ++offset) {
    Tensor pixel = floorOf(position) + static_cast<double>(offset);
    taps.push_back({asIndex(withinBorder(pixel, length, border)), filter.at(pixel - position)});
  }
  return taps;
}

/// Sums over the taps of the axes for which no index is `chosen` yet.
Tensor blend(Tensor x, ArrayRef<SmallVector<Tap, 4>> taps, SmallVector<Tensor, 3> chosen) {
  if (taps.empty()) {
    Tensor flat = reshape(x, {x.count(0), x.count(1), x.count(x.axesFrom(2))});
    return gather(flat, flatIndex(chosen, x.sizes(x.axesFrom(2))), 2);
  }
  SmallVector<Tensor, 4> terms;
  chosen.emplace_back();
  for (const Tap &tap : taps.front()) {
    chosen.back() = tap.index;
    Tensor pixel = blend(x, taps.drop_front(), chosen);
    terms.push_back(tap.weight.isLiteral() ? pixel : pixel * castTo(tap.weight, x.element()));
  }
  return addAll(terms);
}

} // namespace

Tensor Filter::at(Tensor distance) const {
  Tensor d = minimum(abs(distance), static_cast<double>(radius));
  if (radius == 1)
    return 1 - d;
  return select(d <= 1, ((a + 2) * d - (a + 3)) * square(d) + 1, a * (d - 1) * square(d - 2));
}

Tensor sampleAt(Tensor x, ArrayRef<Tensor> positions, const Filter &filter, Border border) {
  SmallVector<SmallVector<Tap, 4>, 3> taps;
  for (auto [position, length] : llvm::zip(positions, x.sizes(x.axesFrom(2))))
    taps.push_back(tapsAround(position, length, filter, border));
  return x.builder().failed() ? x.builder().poison() : blend(x, taps, {});
}

Tensor ResizedAxis::read(Tensor pixel) const {
  return take(x, asIndex(withinBorder(pixel, length, Border::Repeated)), axis);
}

/// Each is one quotient of exact integers, so that a tie is seen as one.
Tensor ResizedAxis::positions() const {
  Tensor k = asReal(iota(x.builder(), count));
  if (how.coordinates == "align_corners")
    return k * real(length - 1) / real(gk::max(count - 1, 1));
  if (how.coordinates == "asymmetric")
    return k * real(down) / real(up);
  Size shift = how.coordinates == "tf_half_pixel_for_nn" ? Size(0) : up * -1;
  if (how.coordinates == "half_pixel_symmetric")
    shift += length * up - count * down;
  Tensor position = ((2 * k + 1) * real(down) + real(shift)) / real(up * 2);
  return how.coordinates == "pytorch_half_pixel" ? select(1 < real(count), position, 0) : position;
}

Tensor ResizedAxis::positionsBetween(Tensor begin, Tensor end) const {
  Tensor k = asReal(iota(x.builder(), count));
  Tensor span = (end - begin) * real(length - 1);
  return begin * real(length - 1) + select(1 < real(count), k * span / real(count - 1), span / 2);
}

bool ResizedAxis::repeatsEachPixel(const Size &times) const {
  if (up != down * times)
    return false;
  if (how.coordinates == "tf_half_pixel_for_nn")
    return how.filter.radius == 0 && how.rounding == "floor";
  if (times == 1 || how.filter.radius > 0 || how.coordinates == "align_corners")
    return times == 1;
  if (how.coordinates == "asymmetric")
    return how.rounding == "floor" || (times == 2 && how.rounding == "round_prefer_floor");
  return how.rounding.starts_with("round");
}

Tensor ResizedAxis::resize() const {
  std::optional<Size> times = length == count ? Size(1)
                              : length == 0   ? std::nullopt
                                              : count.exactDiv(length);
  if (!times || !repeatsEachPixel(*times))
    return sample(positions());
  if (*times == 1)
    return x;
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, *times);
  Tensor copies = broadcast(insertAxes(x, axis + 1), shape);
  shape.erase(shape.begin() + axis);
  shape[axis] = count;
  return reshape(copies, shape);
}

Tensor ResizedAxis::cropAndResize(Tensor begin, Tensor end) const {
  return sample(positionsBetween(begin, end));
}

Tensor ResizedAxis::liesOutside(Tensor begin, Tensor end) const {
  Tensor position = along(positionsBetween(begin, end));
  return map(gk::MapKind::Or, {position < 0, real(length - 1) < position});
}

Tensor ResizedAxis::sample(Tensor position) const {
  if (!Requirement(x.builder())
           .atMost(gk::min(count, 1), length)
           .orRefuse("x has shape {0}, so axis {1} has no pixel to read", x.str(), axis))
    return x.builder().poison();
  if (how.filter.radius > 0)
    return how.antialiases && !(up - down).isNonNegative() ? interpolateWidely(position)
                                                           : interpolate(position);
  if (how.rounding == "floor" || how.rounding == "ceil")
    return read(how.rounding == "floor" ? floorOf(position) : ceilOf(position));
  return read(how.rounding == "round_prefer_ceil" ? floorOf(position + 0.5)
                                                  : ceilOf(position - 0.5));
}

Tensor ResizedAxis::weightOf(Tensor pixel, Tensor distance) const {
  Tensor weight = how.filter.at(castTo(distance, x.element()));
  if (!how.excludesOutside)
    return weight;
  return select(equal(pixel, clamp(pixel, 0, real(length - 1))), weight, 0);
}

Tensor ResizedAxis::interpolate(Tensor position) const {
  SmallVector<Tensor, 4> terms;
  SmallVector<Tensor, 4> weights;
  for (int64_t offset = 1 - how.filter.radius; offset <= how.filter.radius; ++offset) {
    Tensor pixel = floorOf(position) + static_cast<double>(offset);
    weights.push_back(along(weightOf(pixel, pixel - position)));
    terms.push_back(read(pixel) * weights.back());
  }
  return how.excludesOutside ? addAll(terms) / addAll(weights) : addAll(terms);
}

/// The filter is stretched as much as the axis shrinks. Its taps are one more axis.
Tensor ResizedAxis::interpolateWidely(Tensor position) const {
  Size reach = gk::max(gk::ceilDiv(down * how.filter.radius, up), how.filter.radius);
  position = insertAxes(position, 1);
  Tensor pixel = floorOf(position) + (asReal(iota(x.builder(), reach * 2)) - real(reach - 1));
  Tensor weight = weightOf(pixel, (pixel - position) * minimum(real(up) / real(down), 1));
  weight = insertAxes(weight / sum(weight, 1), 2, x.rank() - 1 - axis);
  return dropAxes(sum(read(pixel) * weight, axis + 1), axis + 1);
}

} // namespace opweld::expanders
