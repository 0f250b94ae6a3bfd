// The arithmetic on indices while a body is built. It keeps them linear where it can prove that a
// coordinate stays within its bound, and adds nodes for the rest.

#ifndef OPWELD_IR_KERNEL_INDEXBUILDER_H
#define OPWELD_IR_KERNEL_INDEXBUILDER_H

#include "ir/kernel/Body.h"

namespace opweld::gk {

class IndexBuilder {
public:
  IndexBuilder(Body &body, mlir::Type indexType) : body(body), indexType(indexType) {}

  llvm::SmallVector<Index> digits(Index index, llvm::ArrayRef<Size> sizes);
  Index divide(Index &index, const Size &divisor, const Size &quotientBound);
  Index guarded(const Index &coordinate, const Size &bound);
  /// With the terms of each guarded coordinate in its place.
  Index spelledOut(Index index) const;
  std::optional<bool> isInRange(const Index &coordinate, const Size &bound) const;
  NodeId narrow(std::optional<NodeId> guard, const Index &coordinate, const Size &bound);
  NodeId addIndexed(Node node);
  void setBound(NodeId id, const Size &bound) { bounds[id] = bound; }

private:
  struct Guard {
    std::optional<NodeId> outer;
    Index coordinate;
    Size bound;
    NodeId node = 0;
  };

  bool isNonNegative(Size stride) const;
  std::pair<Size, Size> rangeOf(const Index &index) const;

  Body &body;
  mlir::Type indexType;
  /// For each node that an index uses, a value that it stays below.
  llvm::DenseMap<NodeId, Size> bounds;
  llvm::SmallVector<Index> guardedCoordinates;
  std::vector<Guard> guards;
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_INDEXBUILDER_H
