#include "codegen/cpu/vectors/LanePattern.h"

#include "codegen/cpu/vectors/Shuffles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <bit>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Keeps the distance between any two lanes within 64 bits.
constexpr int64_t kMaxStride = int64_t(1) << 48;

/// The fewest runs of `width` elements that hold all `offsets` and stay between the outermost two.
class Windows {
public:
  Windows(ArrayRef<int64_t> offsets, int64_t maxWidth) : offsets(offsets) {
    SmallVector<int64_t, kLanes> sorted(offsets);
    llvm::sort(sorted);
    sorted.erase(llvm::unique(sorted), sorted.end());
    elements = std::ssize(sorted);
    auto span = static_cast<uint64_t>(sorted.back() - sorted.front() + 1);
    width = std::min(maxWidth, static_cast<int64_t>(std::bit_floor(span)));
    for (int64_t offset : sorted)
      if (starts.empty() || offset >= starts.back() + width)
        starts.push_back(std::min(offset, sorted.back() + 1 - width));
  }

  /// Whether windows take fewer instructions than single elements.
  bool areWorthwhile() const { return width > 1 && 2 * std::ssize(starts) <= elements; }
  bool haveGaps() const { return std::ssize(starts) * width != elements; }
  bool haveSharedElements() const { return elements != std::ssize(offsets); }

  /// The window that serves `lane`.
  size_t holding(int64_t lane) const {
    return llvm::partition_point(starts, [&](int64_t x) { return x + width <= offsets[lane]; }) -
           starts.begin();
  }

  /// Moves each lane of `vector` to its place in `window`, and fills the gaps with zeros. Of the
  /// lanes that share a place, the first counts.
  Value placeIn(Builder &b, size_t window, Value vector) const {
    Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(vector.getType()));
    return shuffle(b, vector, zeros, width, [&](int64_t place) {
      int64_t lane = llvm::find(offsets, starts[window] + place) - offsets.begin();
      return lane < std::ssize(offsets) && holding(lane) == window ? lane : lanesOf(vector);
    });
  }

  /// The inverse, for `count` lanes from `first` on.
  Value collect(Builder &b, ValueRange windows, int64_t first, int64_t count) const {
    auto laneAt = [&](int64_t k) { return std::min(first + k, std::ssize(offsets) - 1); };
    Value result;
    for (size_t window = 0; window < starts.size(); ++window) {
      auto isHere = [&](int64_t k) { return holding(laneAt(k)) == window; };
      if (llvm::none_of(llvm::seq(count), isHere))
        continue;
      Value placed = shuffle(b, windows[window], windows[window], count, [&](int64_t k) {
        return isHere(k) ? offsets[laneAt(k)] - starts[window] : 0;
      });
      result = result ? shuffle(b, result, placed, count,
                                [&](int64_t k) { return isHere(k) ? count + k : k; })
                      : placed;
    }
    return result;
  }

  ArrayRef<int64_t> offsets;
  SmallVector<int64_t, kLanes> starts;
  int64_t width = 1, elements = 0;
};

int64_t elementsPerRegister(const VectorBuilder &b, const Pointer &pointer) {
  return std::min(b.lanes, b.set->registerBytes / pointer.elementBytes());
}

Value zerosOf(VectorBuilder &b, const Pointer &pointer) {
  return arith::ConstantOp::create(b, b.getZeroAttr(b.vectorOf(pointer.elementType())));
}

Value loadWindows(VectorBuilder &b, const Pointer &first, const Windows &windows, Value mask) {
  const int64_t lanes = std::exchange(b.lanes, windows.width);
  Values loaded;
  for (auto [window, start] : llvm::enumerate(windows.starts))
    loaded.push_back((first + start).loadVector(mask ? windows.placeIn(b, window, mask) : Value()));
  b.lanes = lanes;
  Values registers;
  for (int64_t lane = 0; lane < lanes; lane += elementsPerRegister(b, first))
    registers.push_back(windows.collect(b, loaded, lane, elementsPerRegister(b, first)));
  return concatenate(b, registers);
}

Value loadElements(VectorBuilder &b, const Pointer &first, ArrayRef<int64_t> offsets) {
  Value vector = zerosOf(b, first);
  for (auto [lane, offset] : llvm::enumerate(offsets)) {
    Value element = (first + offset).load();
    vector = LLVM::InsertElementOp::create(b, vector, element, Int(int64_t(lane)).get(b));
  }
  return vector;
}

} // namespace

std::optional<LanePattern> LanePattern::of(const Body &body, const Index &index,
                                           ArrayRef<Axis> axes, int64_t lanes) {
  if (!llvm::isPowerOf2_64(lanes))
    return std::nullopt;
  for (const Index::Term &term : index.nodes)
    if (body.nodes[term.id].axes & setOf(axes))
      return std::nullopt;
  LanePattern pattern;
  pattern.distances.push_back(0);
  SmallVector<Digit, 2> digits = digitsOf(body, index, axes);
  for (const Digit &digit : digits) {
    const int64_t filled = std::ssize(pattern.distances);
    int64_t steps = lanes / filled;
    if (steps == 1)
      break;
    if (!digit.stride.isConstant() || std::abs(digit.stride.constant()) > kMaxStride)
      return std::nullopt;
    // A lower digit either goes round a whole number of times in a vector, or never within one.
    if (&digit != &digits.back()) {
      if (!digit.extent.exactDiv(steps)) {
        if (!digit.extent.isConstant() || !Size(steps).exactDiv(digit.extent))
          return std::nullopt;
        steps = digit.extent.constant();
      }
      pattern.multiple = filled * steps;
    }
    for (int64_t lane = filled; lane < filled * steps; ++lane)
      pattern.distances.push_back(pattern.distances[lane - filled] + digit.stride.constant());
  }
  return digits.empty() ? std::nullopt : std::optional(pattern);
}

double LanePattern::instructions() const {
  Windows windows(distances, kLanes);
  return static_cast<double>(windows.areWorthwhile() ? 2 * windows.starts.size()
                                                     : distances.size());
}

Value LanePattern::load(VectorBuilder &b, const Pointer &first, const Int &count,
                        Value guard) const {
  Pointer from = forShuffling(b, first);
  Value common = guard && !isa<VectorType>(guard.getType()) ? std::exchange(guard, {}) : Value();
  Windows windows(offsets().take_front(count.known().value_or(b.lanes)),
                  elementsPerRegister(b, from));
  Value mask = guard;
  if (!count.known()) {
    Value counted = firstLanes(b, count);
    mask = guard ? arith::AndIOp::create(b, guard, counted) : counted;
  }
  bool canMask = b.set->hasCheapMasks || (b.set->hasMasks && from.elementBytes() >= 4);
  if (mask && (!canMask || !windows.areWorthwhile() || (guard && windows.haveSharedElements())))
    return {};
  if (!windows.areWorthwhile() && b.set->hasCheapMasks)
    return {};
  Int isRead = common ? Int(b, arith::ExtUIOp::create(b, b.getI64Type(), common)) : 1;
  Values loaded = ifPositive(b, isRead, zerosOf(b, from), [&]() -> Values {
    return {windows.areWorthwhile() ? loadWindows(b, from, windows, mask)
                                    : loadElements(b, from, windows.offsets)};
  });
  return b.createOrFold<arith::BitcastOp>(b.vectorOf(first.elementType()), loaded.front());
}

bool LanePattern::store(VectorBuilder &b, const Pointer &first, const Int &count,
                        Value vector) const {
  Pointer to = forShuffling(b, first);
  Windows windows(offsets().take_front(count.known().value_or(b.lanes)),
                  elementsPerRegister(b, to));
  bool needsMasks = !count.known() || windows.haveGaps();
  // Where masks are not cheap, a masked store takes longer than one for each of its elements.
  bool takesWindows = windows.areWorthwhile() && (!needsMasks || b.set->hasCheapMasks);
  if (windows.haveSharedElements() || (!takesWindows && !count.known()))
    return false;
  vector = b.createOrFold<arith::BitcastOp>(b.vectorOf(to.elementType()), vector);
  if (!takesWindows) {
    for (auto [lane, offset] : llvm::enumerate(windows.offsets))
      (to + offset).store(LLVM::ExtractElementOp::create(b, vector, Int(int64_t(lane)).get(b)));
    return true;
  }
  for (auto [window, start] : llvm::enumerate(windows.starts)) {
    Value mask = needsMasks ? windows.placeIn(b, window, firstLanes(b, count)) : Value();
    (to + start).store(windows.placeIn(b, window, vector), mask);
  }
  return true;
}

} // namespace opweld::codegen::cpu
