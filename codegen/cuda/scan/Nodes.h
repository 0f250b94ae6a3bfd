// The nodes of a split scan, in the workspace.

#ifndef OPWELD_CODEGEN_CUDA_SCAN_NODES_H
#define OPWELD_CODEGEN_CUDA_SCAN_NODES_H

#include "codegen/cuda/Serial.h"
#include "codegen/cuda/scan/Tiling.h"

namespace opweld::codegen::cuda {

/// Each line has an array of its tree's nodes, level after level from the lowest. A node first
/// holds its total. Once its parent has that, it holds the sum of its siblings before it.
class ScanNodes {
public:
  ScanNodes(const Serial &scan, const ScanTiling &tiling) : scan(scan), e(scan.e), tiling(tiling) {}

  static gk::Size bytes(const ScanTiling &tiling);
  /// 1 if the lowest level is too long for one block, and so has a step of its own. Else 0.
  static gk::Size hasWideLevel(const ScanTiling &tiling);

  /// For a node of the lowest level, which may be past the end of the line.
  void storeTotal(const Int &line, const Int &node, mlir::Value total) const;
  /// What the levels above it have added before such a node, from the lowest up.
  Values loadPrefixes(const Int &line, const Int &node) const;

  /// The step in which a thread scans the children of a node above the lowest level.
  gk::Size emitWideLevel() const;
  /// The step in which a block takes all other levels of a line.
  gk::Size emitUpperLevels() const;

private:
  /// Where it starts in the array of a line, and how many nodes it has.
  struct Level {
    Int first, count;
    Level above() const { return {first + count, ceilDiv(count, gk::kChildrenPerNode)}; }
  };

  Level lowest() const { return {0, e.size(tiling.nodesPerLine())}; }
  mlir::Type totalType() const { return scan.emptyTotal().getType(); }
  mlir::Value address(const Int &line, const Level &level, const Int &node) const;
  void scanChildren(const Int &line, const Level &children, const Int &parent) const;

  const Serial &scan;
  Emitter &e;
  const ScanTiling &tiling;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_SCAN_NODES_H
