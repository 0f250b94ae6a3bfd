// What the forms of a contraction share.

#ifndef OPWELD_CODEGEN_CUDA_PRODUCT_PRODUCT_H
#define OPWELD_CODEGEN_CUDA_PRODUCT_PRODUCT_H

#include "codegen/common/SumTree.h"
#include "codegen/cuda/Emitter.h"
#include "codegen/cuda/product/Plan.h"

namespace opweld::codegen::cuda {

/// The kernel's one contraction.
struct Product {
  /// For the form that cuts the depth by that member of the plan.
  explicit Product(Emitter &e, DepthCut ProductPlan::*form = &ProductPlan::thinCut);

  gk::AxisList keptAxes() const {
    return llvm::to_vector<4>(llvm::concat<const gk::Axis>(loops.outer, loops.middle, loops.inner));
  }
  mlir::Value zero(int64_t lanes = 0) const;
  mlir::Value add(mlir::Value x, mlir::Value y) const;
  mlir::Value addProduct(mlir::Value sum, mlir::Value x, mlir::Value y) const;
  /// The roots of the trees over that many leaves of one piece, for one thread.
  Values sumLeaves(const Values &zeros, const Int &count,
                   llvm::function_ref<Values(Int)> leaf) const;
  /// The same for the products in `depths`, of which `add` adds `stride` to the sums of their leaf.
  Values sumProducts(const Values &zeros, const Range &depths, int64_t stride,
                     llvm::function_ref<Values(Int, mlir::ValueRange)> add) const;

  /// Stores the results at `point`, if `sums` are theirs. If the product is split, they go to the
  /// workspace as those of `piece`. The point has entered all three kept loops.
  void finish(Point &point, const Int &piece, mlir::Value sums) const;
  void storeResults(Point &point, mlir::Value sums) const;
  /// The workspace is an array of [part, outer, middle, inner], whose first parts are the pieces.
  mlir::Value partAddress(const Int &part, const Int &result) const;

  Emitter &e;
  const gk::Schedule &loops;
  ProductPlan plan;
  const DepthCut &cut;
  gk::NodeId id;
  const gk::Node &node;
  /// Of the operands and the sums, in registers.
  mlir::Type type;

private:
  SumTree treeOf(const Values &zeros) const;
};

/// The forms, each of which returns its number of blocks.
gk::Size emitSquareTiles(Emitter &e);
gk::Size emitThinTiles(Emitter &e);

/// The steps after a split one. Where there are many pieces, the first adds them to nodes.
gk::Size emitPieceNodes(Emitter &e);
gk::Size emitPieceTotals(Emitter &e);
/// 1 if `emitPieceNodes` has work in a split product, and else 0.
gk::Size hasPieceNodes(const ProductPlan &plan);
/// The parts that the workspace has for each result, if the product is split.
gk::Size partCount(const ProductPlan &plan);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_PRODUCT_PRODUCT_H
