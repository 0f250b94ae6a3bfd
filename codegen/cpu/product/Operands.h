// How the operands of a product get into registers.
//
// A product multiplies vectors of one operand by single elements of the other. The first is its
// *vector side*, and the second its *splat side*.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_OPERANDS_H
#define OPWELD_CODEGEN_CPU_PRODUCT_OPERANDS_H

#include "codegen/cpu/product/Panels.h"

namespace opweld::codegen::cpu {

/// The words of each line that are transposed into a tile at a time.
constexpr int64_t kWindowWords = 64;

/// How an operand becomes vectors along one loop, its *lanes*, for each of the *steps* of another.
struct VectorReading {
  /// A value that lies along the steps, and is transposed on its way.
  struct Transposed {
    gk::NodeId id = 0;
    /// A load whose bytes are transposed as they are, and widened afterwards. Any other value is
    /// computed along the steps first.
    bool isRaw = false;
    /// The consecutive steps that share an element: 2 for int4, and a group for its scale.
    int64_t repeats = 1;
  };

  gk::NodeId operand = 0;
  llvm::SmallVector<Transposed, 2> transposed;
  /// Where there are any, nothing is transposed. The largest comes first.
  llvm::SmallVector<PanelLoad, 2> panels;
  /// Along the lanes if nothing is transposed, and else along the steps.
  Runs runs;
  /// On a nominal core, for each `kLanes` elements.
  double cycles = 0;

  /// The cheapest way. Only `withRuns` can it go along the lanes run by run.
  static VectorReading of(const gk::Body &body, gk::NodeId operand, const gk::AxisList &lanes,
                          const gk::AxisList &steps, bool withRuns);
  /// If all that it loads across both loops lies in panels.
  static std::optional<VectorReading> ofPanels(const gk::Body &body, gk::NodeId operand,
                                               const gk::AxisList &lanes,
                                               const gk::AxisList &steps);
  bool isPlainPanel() const {
    return !panels.empty() && panels.front().id == operand && panels.front().repeats == 1;
  }
};

/// Where the elements of the splat side are read.
struct SplatReading {
  enum class Kind : uint8_t {
    /// In the tensor, run by run along the depth. A run that is padding is read from zeros.
    Runs,
    /// In the tensor, through a table with an offset for each step of the depth.
    Offsets,
    /// In scratch memory, where a few rows are computed at a time.
    Packed
  };

  Kind kind = Kind::Packed;
  /// What is read in place.
  gk::NodeId load = 0;
  gk::AxisList run;
  VectorReading packing;

  static SplatReading of(const gk::Body &body, gk::NodeId operand, const gk::AxisList &rows,
                         const gk::AxisList &depth);
};

/// The load that brings in the most bytes of `operand`, if its address is linear in the axes.
std::optional<gk::NodeId> mainLoadOf(const gk::Body &body, gk::NodeId operand);

/// The width of the lanes in which products of this type are summed and transposed.
inline int64_t wordBytes(mlir::Type element) {
  return std::max<int64_t>(4, gk::byteWidth(element));
}

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_OPERANDS_H
