#include "codegen/cpu/Turning.h"

#include "codegen/cpu/Shuffles.h"
#include "codegen/cpu/Tuning.h"

using namespace mlir;
using namespace opweld::gk;
using opweld::gk::cpu::kLanes;

namespace opweld::codegen::cpu {
namespace {

/// Shuffles are cheapest within this many bytes of a register.
constexpr int64_t kPieceBytes = 16;
/// With fewer lines, a block costs more than moving its elements one by one.
constexpr int64_t kFewestLines = 4;

/// Transposes the matrix that the vectors make within each `span` of their lanes, moving `unit`
/// lanes as one. Each round interleaves vector k with the one that is half of them further on.
Values interleave(Emitter &e, Values vectors, int64_t unit, int64_t span) {
  const int64_t lanes = cast<VectorType>(vectors.front().getType()).getNumElements();
  const size_t half = vectors.size() / 2;
  for (size_t done = 1; done < vectors.size(); done *= 2) {
    Values next;
    for (size_t k = 0; k < half; ++k)
      for (int64_t first : {int64_t(0), span / 2})
        next.push_back(shuffle(e.b, vectors[k], vectors[k + half], lanes, [&](int64_t lane) {
          int64_t number = lane % span / unit;
          return number % 2 * lanes + lane / span * span + first + number / 2 * unit + lane % unit;
        }));
    vectors = std::move(next);
  }
  return vectors;
}

/// `width` elements of each of 16 lines become a vector for each of them. Where that is one piece,
/// the loads put the pieces where they belong, and no shuffle leaves one.
Values turnBlock(Emitter &e, ArrayRef<Pointer> lines, const Int &offset, int64_t width) {
  const int64_t piece = kPieceBytes / lines.front().elementBytes();
  Emitter::Scope scope(e);
  e.b.lanes = width;
  SmallVector<Values> sets;
  for (int64_t k = 0; k < piece; ++k) {
    Values parts;
    for (int64_t line = k; line < kLanes; line += piece)
      parts.push_back((lines[line] + offset).loadVector());
    parts = width == piece ? Values{concatenate(e.b, parts)} : interleave(e, parts, piece, width);
    sets.resize(parts.size());
    for (auto [set, part] : llvm::zip(sets, parts))
      set.push_back(part);
  }
  Values turned;
  for (const Values &set : sets) {
    Values vectors = interleave(e, set, 1, piece);
    if (width <= kLanes)
      llvm::append_range(turned, vectors);
    for (int64_t first = 0; width > kLanes && first < width; first += kLanes)
      for (Value vector : vectors)
        turned.push_back(someLanes(e.b, vector, first, kLanes));
  }
  return turned;
}

/// A block that would stick out is moved back, and so turns some elements twice.
void turnByBlocks(Emitter &e, const Turning &turning, int64_t width) {
  const Lines &from = turning.from;
  const Lines &to = turning.to;
  forRange(e.b, {0, from.count}, kLanes, [&](const Int &band) {
    Int first = max(min(band, from.count - kLanes), 0);
    SmallVector<Pointer> lines;
    for (int64_t k = 0; k < kLanes; ++k)
      lines.push_back(from.start(first + (k < from.fewest ? k : min(k, from.count - 1))));
    forRange(e.b, {0, to.count}, width, [&](const Int &step) {
      Int offset = min(step, to.count - width);
      if (turning.progress)
        turning.progress(band * to.count + step * min(from.count - band, kLanes), kLanes * width);
      for (auto [k, vector] : llvm::enumerate(turnBlock(e, lines, offset, width)))
        (to.start(offset + static_cast<int64_t>(k)) + first).store(vector);
    });
  });
}

/// The longer side is the inner loop.
void turnByElements(Emitter &e, const Turning &turning) {
  constexpr int64_t kUnrolled = 16;
  const Lines &from = turning.from;
  const Lines &to = turning.to;
  auto nest = [&](const Int &applies, bool linesAreInner) {
    auto move = [&](const Int &outer, const Int &inner) {
      auto [k, j] = linesAreInner ? std::pair(inner, outer) : std::pair(outer, inner);
      Value element = (from.start(k) + j).load();
      (to.start(j) + k).store(element);
    };
    Int length = linesAreInner ? from.count : to.count;
    Int whole = length - length % kUnrolled;
    Int count = linesAreInner ? to.count : from.count;
    forRange(e.b, {0, min(max(applies, 0), 1) * count}, 1, [&](const Int &outer) {
      forRange(e.b, {0, whole}, kUnrolled, [&](const Int &first) {
        if (turning.progress)
          turning.progress(outer * length + first, kUnrolled);
        for (int64_t step = 0; step < kUnrolled; ++step)
          move(outer, first + step);
      });
      forRange(e.b, {whole, length}, 1, [&](const Int &inner) { move(outer, inner); });
    });
  };
  Int hasMoreLines = from.fewest >= kLanes ? 1 : from.count - to.count;
  nest(hasMoreLines, true);
  nest(1 - hasMoreLines, false);
}

} // namespace

void emitTurning(Emitter &e, const Turning &turning) {
  int64_t width = kPieceBytes / turning.from.start(0).elementBytes();
  int64_t line = kCacheLine / turning.from.start(0).elementBytes();
  // AVX2 has too few registers for such a block.
  if (turning.linesShareCacheSets && e.options.hasAvx512 && line >= kLanes &&
      turning.to.fewest >= line)
    width = line;
  auto reaches = [](const Lines &lines, int64_t count) {
    return lines.fewest >= count ? 1 : lines.count - count + 1;
  };
  Int fitsBlocks = min(reaches(turning.to, width),
                       reaches(turning.from, turning.mayOverrun ? kFewestLines : kLanes));
  ifPositive(e.b, fitsBlocks, {}, [&] {
    turnByBlocks(e, turning, width);
    return Values();
  });
  ifPositive(e.b, 1 - fitsBlocks, {}, [&] {
    turnByElements(e, turning);
    return Values();
  });
}

void turnSquare(Emitter &e, const Pointer &from, int64_t fromStride, const Pointer &to,
                int64_t toStride) {
  auto source = [&](const Int &k) { return from + k * fromStride; };
  auto target = [&](const Int &j) { return to + j * toStride; };
  emitTurning(e, {{kLanes, source, kLanes}, {kLanes, target, kLanes}});
}

int64_t fewestInPiece(const Emitter &e, const AxisList &axes, const Size &side) {
  Size extent = e.body.extentOf(axes);
  if (extent.isConstant() && side.isConstant())
    return (extent.constant() - 1) % side.constant() + 1;
  return extent.exactDiv(kLanes) ? kLanes : 1;
}

void turnLoad(Emitter &e, NodeId id, const TileView &tile, const TurningLead &lead,
              const Pointer &to, const Int &stride) {
  const Range &rows = tile.rows;
  const Range &columns = tile.columns;
  auto inTensor = [&](const Int &k) {
    return e.addressOfLoad(
        id, {{e.schedule.middle, rows.begin}, {e.schedule.inner, columns.begin + k}});
  };
  const Node &node = e.body.nodes[id];
  Size step = digitsOf(e.body, node.as<LoadNode>()->index, e.schedule.inner).front().stride *
              byteWidth(node.type);
  auto inTile = [&](const Int &j) { return to + j * stride; };
  auto prefetch = [&](const Int &position, int64_t count) {
    lead.whileTurning(id, position, count);
  };
  emitTurning(e, {{columns.end - columns.begin, inTensor, tile.fewestColumns},
                  {rows.end - rows.begin, inTile, tile.fewestRows},
                  /*mayOverrun=*/true,
                  prefetch,
                  step.exactDiv(kCacheSetPeriod / 2).has_value()});
}

TurningLead::TurningLead(Emitter &e, const Size &height, const Size &width, Int outer, Int row,
                         Int column)
    : e(e), height(e, height), elements(e.size(height * width)), outer(outer), row(row),
      column(column) {}

void TurningLead::prefetch(NodeId load, const Int &position, int64_t count) const {
  if (!e.options.prefetches())
    return;

  e.addressOfLoad(load, {{e.schedule.outer, outer},
                         {e.schedule.middle, row + height.remainder(position)},
                         {e.schedule.inner, column + height.quotient(position)}})
      .prefetch(count);
}

} // namespace opweld::codegen::cpu
