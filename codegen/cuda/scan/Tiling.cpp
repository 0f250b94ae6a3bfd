#include "codegen/cuda/scan/Tiling.h"

#include "codegen/cuda/PowerOfTwo.h"
#include "codegen/cuda/Tuning.h"
#include "ir/MapKind.h"
#include "ir/kernel/Access.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

/// Six blocks then fit the shared memory of one multiprocessor.
constexpr int64_t kTileBytes = 32 << 10;
/// A small scan has smaller tiles, down to this many elements, so that there are more of them.
constexpr int64_t kSmallestTile = 2048;
constexpr int64_t kChainBatch = 8;
constexpr int64_t kLongestWalk = kRowsPerBlock << (4 * kMaxWalkedLevels);

/// From a sector to a cache line: as wide as still lets the strips of `lines` fill the device.
static Size narrowestWidth(const Body &body, const Schedule &loops, const Size &lines) {
  int64_t perSector = kSectorBytes / sizeof(float);
  forEachAccess(body, setOf(loops.inner), [&](const Index &, Type element) {
    perSector = std::max(perSector, kSectorBytes / byteWidth(element));
  });
  return powerOfTwoFor(floorDiv(lines, 2 * kMultiprocessors), perSector, 4 * perSector);
}

ScanTiling::ScanTiling(const Body &body, const Schedule &loops)
    : outer(body.extentOf(loops.outer)), length(body.extentOf(loops.middle)),
      inner(body.extentOf(loops.inner)) {
  const Node &node = body.nodes[body.serials().front()];
  const SerialNode &op = *node.as<SerialNode>();
  hasTree = !op.isLogarithmic && (op.kind != ReduceKind::Prod || !isa<FloatType>(node.type));
  slotBytes = accumulatorBytes(node.type);

  maxCapacity = kTileBytes / slotBytes;
  Size capacity =
      powerOfTwoFor(floorDiv(lines() * length, 2 * kMultiprocessors), kSmallestTile, maxCapacity);
  minCapacity = capacity.isConstant() ? capacity.constant() : kSmallestTile;
  if (capacity.isConstant())
    maxCapacity = minCapacity;

  // The lines that a tile should have, however long they are.
  int64_t maxChains = maxCapacity / kRowsPerBlock;
  Size abreast = 1;
  if (!loops.inner.empty())
    abreast = min(powerOfTwoFor(inner, 1, maxChains), narrowestWidth(body, loops, lines()));
  if (!hasTree)
    abreast = max(abreast, powerOfTwoFor(floorDiv(lines(), 2 * kMultiprocessors), 1, maxChains));
  height = min(powerOfTwoFor(length, length.isConstant() ? 2 : kChainBatch, maxCapacity),
               max(floorDiv(capacity, abreast), kRowsPerBlock));
  Size room = floorDiv(capacity, height);
  width = inner == 1 ? inner : min(powerOfTwoFor(inner, 1, maxCapacity / 2), room);
  depth = outer == 1 ? outer : min(powerOfTwoFor(outer, 1, maxCapacity / 2), floorDiv(room, width));

  Size shortest = powerOfTwoFor(length.isConstant() ? length : kChainBatch, 2, kChainBatch);
  chainBatch = op.isLogarithmic ? 1 : shortest.constant();
  if (hasTree && exceeds(length, kElementsPerNode) != 0)
    isSplit = max(min(1 - exceeds(strips(), kMultiprocessors - 1), exceeds(length, spanHeight())),
                  exceeds(length, kLongestWalk));
}

} // namespace opweld::codegen::cuda
