// From LLVM IR to PTX text, through LLVM's NVPTX back end.

#ifndef OPWELD_CODEGEN_CUDA_PTX_H
#define OPWELD_CODEGEN_CUDA_PTX_H

#include "codegen/cuda/Architecture.h"

#include <memory>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace opweld::codegen::cuda {

class PtxWriter {
public:
  explicit PtxWriter(const Architecture &architecture);
  ~PtxWriter();

  /// Targets and optimises the module. The simulator takes it from here too.
  void prepare(llvm::Module &module) const;
  std::string assembly(llvm::Module &module) const;

private:
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_PTX_H
