// A kernel as the back ends see it: a dataflow graph of single elements over a set of axes.

#ifndef OPWELD_IR_KERNEL_BODY_H
#define OPWELD_IR_KERNEL_BODY_H

#include "ir/kernel/AxisAnalysis.h"

#include <variant>

namespace opweld::gk {

/// What a body's loops have to be built around.
enum class BodyKind : uint8_t {
  Elementwise,
  /// Reductions of the last axis, of others, and of both sorts.
  Rows,
  Columns,
  RowsAndColumns,
  Contraction,
  Scan,
  Scatter,
  Segment,
  TopK,
  Update
};

struct ConstantNode {
  mlir::TypedAttr value;
};

/// An index as an i64 value, its quotient or remainder by `divisor`, or whether 0 <= index <
/// divisor.
struct IndexNode {
  enum class Part : uint8_t { Whole, Quotient, Remainder, InRange };
  Index index;
  Part part = Part::Whole;
  Size divisor = 1;
};

struct LoadNode {
  /// The position in `Body::inputs`.
  unsigned input = 0;
  Index index;
};

struct MapNode {
  MapKind kind;
};

/// With two operands it is a contraction: the sum of their products.
struct ReduceNode {
  ReduceKind kind;
  ReductionAxes axes;
};

/// Its operands are those of its op, each for one element.
struct SerialNode {
  /// Scan, Scatter, Segment or TopK.
  BodyKind op;
  SerialAxes axes;
  ReduceKind kind = ReduceKind::Sum;
  bool isExclusive = false;
  bool isReversed = false;
  bool isLogarithmic = false;
};

struct Node {
  std::variant<ConstantNode, IndexNode, LoadNode, MapNode, ReduceNode, SerialNode> op;
  /// The element type.
  mlir::Type type;
  /// Earlier nodes. For a load or an index, those that the index and its guard use.
  llvm::SmallVector<NodeId, 3> operands;
  /// The axes that its value may vary over, which says in which loop it is computed.
  AxisSet axes = 0;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&op);
  }
};

struct Store {
  NodeId value = 0;
  /// The axes that count through the stored tensor, and the position that they give.
  AxisList layout;
  Index index;
  /// For an update, `layout` counts through its values, and `index` gives their places in the
  /// target. That may use nodes and have a guard.
  bool isUpdate = false;
  /// The axes of `layout` along which positions may repeat, and which must so be taken in order.
  AxisList ordered;
};

/// Views have become the indices of loads, and a value that is used at two different positions
/// has become two nodes. For x + xᵀ over [8, 8]:
///
///   %0 = load in0[8*a0 + a1]
///   %1 = load in0[a0 + 8*a1]
///   %2 = add %0, %1
///   store %2 to out0[8*a0 + a1]
struct Body {
  Shape extents;
  std::vector<Node> nodes;
  /// The tensors that it loads: arguments, dense constants and other kernels' results. The target
  /// of an update is among them only if its values are made from it.
  llvm::SmallVector<mlir::Value> inputs;
  /// One for each result.
  std::vector<Store> stores;

  BodyKind kind() const;
  AxisSet allAxes() const { return llvm::maskTrailingOnes<AxisSet>(extents.size()); }
  Size extentOf(llvm::ArrayRef<Axis> axes) const;
  Size extentOf(AxisSet axes) const;
  llvm::SmallVector<NodeId> reductions() const;
  llvm::SmallVector<NodeId> serials() const;
  /// The numbers of the stores that happen once for each point of `axes`.
  llvm::SmallVector<unsigned> storesOver(AxisSet axes) const;
  llvm::SmallVector<NodeId> valuesOf(llvm::ArrayRef<unsigned> numbers) const;
  const ReductionAxes &axesOfReduction(NodeId id) const { return nodes[id].as<ReduceNode>()->axes; }
};

/// The body that computes `stored` from `computations`, which are in order of definition, or the
/// reason why they have no common loop nest.
llvm::Expected<Body> buildBody(llvm::ArrayRef<mlir::Operation *> computations,
                               llvm::ArrayRef<mlir::Value> stored);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_BODY_H
