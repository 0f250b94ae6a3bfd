// Reads a tensor between its elements: on an even lattice to resize it, or at given points.
// A *position* is a real number along an axis, where pixel k has its centre at k.

#ifndef OPWELD_EXPANDERS_INTERPOLATION_H
#define OPWELD_EXPANDERS_INTERPOLATION_H

#include "expanders/Indexing.h"

namespace opweld::expanders {

/// How much a pixel counts at some distance from a position.
struct Filter {
  /// A tent, or Keys' cubic with the slope `a` at a distance of 1.
  Tensor at(Tensor distance) const;

  /// 0 takes the nearest pixel alone, 1 is linear and 2 is cubic.
  int64_t radius = 0;
  double a = -0.75;
};

/// What lies beyond the ends of an axis. A mirror stands at the edge of the last pixel, or at its
/// centre.
enum class Border : uint8_t { Zeros, Repeated, MirrorAtEdge, MirrorAtCentre };

/// x [N, C, S...] at some points, as [N, C, P]. `positions` has an [N, 1, P] for each axis of S.
Tensor sampleAt(Tensor x, llvm::ArrayRef<Tensor> positions, const Filter &filter, Border border);

/// The attrs of Resize that hold for all axes, with ONNX's words for them.
struct Resampling {
  Filter filter;
  llvm::StringRef coordinates;
  llvm::StringRef rounding = "round_prefer_floor";
  bool antialiases = false;
  bool excludesOutside = false;
};

/// One axis, which goes from `length` to `count` pixels. Its scale is `up`/`down`.
class ResizedAxis {
public:
  ResizedAxis(const Resampling &how, Tensor x, int64_t axis, const Size &count)
      : how(how), x(x), axis(axis), length(x.count(axis)), count(count), up(count), down(length) {}

  void setScale(int64_t numerator, int64_t denominator) {
    up = numerator;
    down = denominator;
  }
  Tensor resize() const;
  /// The ends are scalars, with 0 for the first pixel and 1 for the last.
  Tensor cropAndResize(Tensor begin, Tensor end) const;
  Tensor liesOutside(Tensor begin, Tensor end) const;

private:
  Tensor real(const Size &size) const { return asReal(indexOf(x.builder(), size)); }
  Tensor asReal(Tensor number) const { return castTo(number, x.builder().ops.getF64Type()); }
  /// A vector with an element for each result, for broadcasting against x.
  Tensor along(Tensor vector) const { return insertAxes(vector, 1, x.rank() - 1 - axis); }
  Tensor read(Tensor pixel) const;
  bool repeatsEachPixel(const Size &times) const;
  Tensor positions() const;
  Tensor positionsBetween(Tensor begin, Tensor end) const;
  Tensor sample(Tensor position) const;
  Tensor weightOf(Tensor pixel, Tensor distance) const;
  Tensor interpolate(Tensor position) const;
  Tensor interpolateWidely(Tensor position) const;

  const Resampling &how;
  Tensor x;
  int64_t axis;
  Size length, count, up, down;
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_INTERPOLATION_H
