#include "codegen/cpu/product/Panels.h"

#include "codegen/common/Elementwise.h"
#include "codegen/cpu/vectors/Shuffles.h"

#include <numeric>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Whether `index` moves by `stride` within each whole panel's worth of `lanes`.
bool movesBy(const Body &body, const Index &index, const AxisList &lanes, int64_t stride) {
  SmallVector<Digit, 2> digits = digitsOf(body, index, lanes);
  return digits.front().stride == stride &&
         (digits.size() == 1 || digits.front().extent.exactDiv(kPanelWidth));
}

/// The column that `gk.unpack` has split into `panel` and `lane` starts a panel wherever the
/// counter of `lanes` does.
bool splitsColumn(const Body &body, const Index::Term &panel, const Index::Term &lane,
                  const AxisList &lanes) {
  const auto *quotient = body.nodes[panel.id].as<IndexNode>();
  const auto *remainder = body.nodes[lane.id].as<IndexNode>();
  if (!quotient || !remainder || quotient->part != IndexNode::Part::Quotient ||
      remainder->part != IndexNode::Part::Remainder || lane.stride != 1 ||
      quotient->index != remainder->index || quotient->divisor != kPanelWidth ||
      remainder->divisor != kPanelWidth)
    return false;
  const Index &column = remainder->index;
  SmallVector<Digit, 2> digits = digitsOf(body, column, lanes);
  auto isWholePanels = [](const Digit &digit) { return digit.stride.exactDiv(kPanelWidth); };
  return column.nodes.empty() && column.offset == 0 &&
         !(body.nodes[lane.id].axes & ~setOf(lanes)) && movesBy(body, column, lanes, 1) &&
         llvm::all_of(llvm::drop_begin(digits), isWholePanels);
}

bool hasPanelsAcross(const Body &body, const Index &index, const AxisList &lanes) {
  if (index.nodes.size() == 2)
    return splitsColumn(body, index.nodes[0], index.nodes[1], lanes) &&
           movesBy(body, index, lanes, 0);
  Digit lowest = digitsOf(body, index, lanes).front();
  return index.nodes.empty() && lowest.stride == 1 && lowest.extent == kPanelWidth;
}

} // namespace

std::optional<PanelLoad> PanelLoad::of(const Body &body, NodeId id, const AxisList &lanes,
                                       const AxisList &steps) {
  const auto *load = body.nodes[id].as<LoadNode>();
  if (!load || load->index.guard || lanes.empty() || !body.extentOf(lanes).isConstant() ||
      !hasPanelsAcross(body, load->index, lanes))
    return std::nullopt;
  std::optional<int64_t> repeats = repeatsAlong(body, load->index, steps, kPanelWidth);
  return repeats ? std::optional(PanelLoad{id, *repeats}) : std::nullopt;
}

PanelReader::PanelReader(Emitter &e, const PanelLoad &load, const Loop &firstColumn, int64_t width,
                         const AxisList &steps)
    : load(load), e(e), width(width) {
  int64_t piece = std::min(width, kPanelWidth);
  int64_t last = (e.body.extentOf(firstColumn.axes).constant() - 1) / piece * piece;
  for (int64_t lane = 0; lane < width; lane += piece) {
    Int column = min(firstColumn.counter + lane, last);
    starts.push_back(e.addressOfLoad(load.id, {{firstColumn.axes, column}, {steps, 0}}));
  }
}

Int PanelReader::offsetOf(const Int &base, int64_t count, int64_t member) const {
  if (count % load.repeats == 0)
    return base / load.repeats * kPanelWidth + member / load.repeats * kPanelWidth;
  // Members that surely share an element ask for it in the same way.
  int64_t shared = std::gcd(count, load.repeats);
  return (base + member / shared * shared) / load.repeats * kPanelWidth;
}

Values PanelReader::vectorsAt(const Int &offset, int64_t lanes) const {
  Emitter::Scope scope(e);
  int64_t piece = e.b.lanes = std::min(lanes, kPanelWidth);
  Values pieces;
  for (int64_t lane = 0; lane < width; lane += piece)
    pieces.push_back(
        emitDecode(e.b, (starts[lane / kPanelWidth] + offset + lane % kPanelWidth).loadVector(),
                   e.body.nodes[load.id].type));
  Values vectors;
  for (int64_t lane = 0; lane < width; lane += lanes)
    vectors.push_back(concatenate(e.b, ValueRange(pieces).slice(lane / piece, lanes / piece)));
  return vectors;
}

void PanelReader::prefetch(const Int &offset) const {
  for (const Pointer &start : starts)
    (start + offset).prefetch(1);
}

} // namespace opweld::codegen::cpu
