// Chooses how a product runs: which operand is the vector side, the form, and the tiles. None of it
// changes a result.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_TILING_H
#define OPWELD_CODEGEN_CPU_PRODUCT_TILING_H

#include "codegen/cpu/product/Operands.h"

namespace opweld::codegen::cpu {

/// The rows that are packed or transposed together. Whole register tiles and vectors fill them.
constexpr int64_t kGroupRows = 48;
/// The fewest rows whose sums keep the multipliers busy.
constexpr int64_t kShortTileRows = 4;

/// *Rows* are the results along the splat side, and *columns* those along the vector side.
struct Tiling {
  enum class Form : uint8_t {
    /// The vector side is packed once, and then serves many rows.
    Packed,
    /// It lies in panels already.
    Prepacked,
    /// With few rows, each of its vectors is used straight from a register.
    Streamed
  };

  Form form = Form::Packed;
  /// Whether the columns are the `middle` loop, so that the sums are transposed before their use.
  bool isSwapped = false;
  gk::AxisList rowAxes, columnAxes;
  /// None where both operands vary over the columns.
  std::optional<SplatReading> splats;
  llvm::SmallVector<VectorReading, 2> vectors;
  /// Of the consumers, along the `inner` loop.
  Runs results;

  /// The sums in registers: `tileRows` × a *panel* of `panel` columns. The last panel may take a
  /// narrower tile.
  int64_t tileRows = 1, panel = 1, lastPanel = 1;
  /// Whether the last rows of a prepacked group take tiles of `kShortTileRows`.
  bool hasShortTiles = false;
  /// A *band* of columns is summed at a time. The packed form packs a *chunk* of the depth for it,
  /// and keeps the sums of up to `maxRows` between the chunks.
  int64_t band = 1, chunk = 1, maxRows = 1;
  /// A task is that many rows of a band, or in the other forms that many columns.
  int64_t unit = 1;
  /// Above 0 where the streamed form transposes in registers. It then sums that many blocks side by
  /// side, since the steps of one wait for each other, and reads `stepsPerLine` from a cache line.
  int64_t strands = 0, stepsPerLine = 1;

  bool packsSplats() const { return splats && splats->kind == SplatReading::Kind::Packed; }
  /// Where nothing is packed or transposed by groups, the sums of one tile of rows stay in L1.
  int64_t groupRows() const {
    if (form == Form::Prepacked)
      return maxRows;
    return isSwapped || packsSplats() ? kGroupRows : tileRows;
  }
  /// A prepacked group starts on a multiple of this.
  int64_t groupGranule() const { return isSwapped ? kGroupRows : tileRows; }
  /// Of the splat side.
  int64_t stepsAtOnce() const { return std::max<int64_t>(strands, 1) * gk::kProductsPerBlock; }

  /// For all of the product, on a nominal core.
  double cycles = 0;
  double tasks = 1;
  /// Above 1 where it reads memory in short pieces.
  double readSlowdown = 1;
};

/// What a product's surroundings decide about it.
struct ProductSetting {
  /// By default those of the nominal core, on which fusion is planned.
  int64_t registers = 16, registerBytes = 32;
  bool hasMemoryOperands = true;
  /// In a stage, the rows of the `middle` loop in a typical block.
  std::optional<int64_t> blockRows;
  /// Whether threads share the depth.
  bool isSplit = false;
  /// Whether masked tiles are skipped, which needs `middle` to be the splat side.
  bool skips = false;
};

/// The fastest, for the estimated sizes.
Tiling chooseTiling(const gk::Body &body, const gk::Schedule &schedule,
                    const ProductSetting &setting);

/// One for each range of a `middle` loop of run-time length, with a size that is 1 where it applies
/// and else 0.
llvm::SmallVector<std::pair<Tiling, gk::Size>, 1>
chooseTilings(const gk::Body &body, const gk::Schedule &schedule, const ProductSetting &setting);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_TILING_H
