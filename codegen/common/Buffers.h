// Says in the runtime's terms where a kernel's tensors are.

#ifndef OPWELD_CODEGEN_COMMON_BUFFERS_H
#define OPWELD_CODEGEN_COMMON_BUFFERS_H

#include "ir/kernel/Kernel.h"
#include "runtime/ModuleImage.h"

namespace opweld::codegen {

SizeExpr toSizeExpr(const gk::Size &size);

class BufferTable {
public:
  /// Dense constants that kernels load are appended to `constants`.
  explicit BufferTable(std::vector<uint8_t> &constants) : constants(constants) {}

  /// The kernel's inputs, then its results, then its partial results if it has any. A copy of its
  /// only body may have been given further inputs.
  std::vector<BufferRef> buffersOf(const gk::Kernel &kernel, const gk::Body &copy = {});

private:
  BufferRef find(mlir::Value tensor);

  std::vector<uint8_t> &constants;
  llvm::DenseMap<mlir::Attribute, int64_t> constantOffsets;
};

/// Lets each of the graph's checks follow the launch that makes its value.
void addChecks(const gk::Kernels &kernels, std::vector<Launch> &launches);

/// Whether `kernel` stores result `number` over a tensor that it loads or updates.
bool storesInPlace(gk::KernelOp kernel, const gk::Body &body, unsigned number);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_BUFFERS_H
