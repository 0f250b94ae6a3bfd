// Puts independent kernels into one grid, whose blocks find their kernel by their number.

#ifndef OPWELD_CODEGEN_CUDA_GRID_H
#define OPWELD_CODEGEN_CUDA_GRID_H

#include "codegen/cuda/GridPart.h"
#include "codegen/cuda/Thread.h"
#include "runtime/ModuleImage.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"

namespace opweld::codegen::cuda {

/// A step applied to one kernel's arguments, with sizes in the graph's symbols.
struct Instance {
  const Step *step = nullptr;
  std::vector<BufferRef> buffers;
  gk::Shape sizes;
  gk::Size blocks, spareBytes;
  /// The kernel's position in the graph.
  size_t kernel = 0;
};

/// The instances of a step share one copy of its code. The entry's parameter holds the buffers of
/// all instances and then, for each step, the sizes of its instances and their first blocks.
class Grid {
public:
  /// Returns false, and adds nothing, if the grid has no room for `instance`.
  bool add(const Instance &instance);

  /// Equal for grids that can share an entry.
  std::string key() const;
  /// The name of the first step, and how many other steps there are.
  std::string name() const;
  void emitEntry(mlir::ModuleOp module, llvm::StringRef name) const;
  Call call(uint32_t function) const;
  /// In the order of their blocks.
  std::vector<GridPart> parts() const;

private:
  /// The instances of one step, and where they lie among the blocks and the words.
  struct Family {
    llvm::ArrayRef<Instance> instances;
    gk::Size firstBlock, blocks;
    int64_t buffers = 0, sizes = 0, starts = 0, bounds = 0;
  };
  struct Layout {
    llvm::SmallVector<Family> families;
    std::vector<BufferRef> buffers;
    gk::Shape parameters;
    gk::Size blocks;
  };

  Layout layOut() const;
  static void emitFamily(Builder &b, const Family &family, mlir::Value words, mlir::Value shared,
                         mlir::Value block);

  llvm::MapVector<const Step *, std::vector<Instance>> families;
  /// At least as many as the layout takes.
  size_t words = 1;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_GRID_H
