// The steps that turn one NVPTX kernel into a `cuda::sim::HostKernel`.

#ifndef OPWELD_CODEGEN_CUDA_SIM_HOSTKERNEL_H
#define OPWELD_CODEGEN_CUDA_SIM_HOSTKERNEL_H

#include "runtime/Result.h"
#include "runtime/cuda/sim/KernelAbi.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/IRBuilder.h"

namespace opweld::codegen::sim {

/// A function whose one argument is the `ThreadState`, and whose body is still the GPU's.
struct HostKernel {
  llvm::Function &function;
  /// The GPU kernel's by-value argument.
  llvm::Value *arguments = nullptr;
  opweld::cuda::sim::KernelFacts facts;
  llvm::SmallVector<opweld::cuda::sim::SharedArray> sharedArrays;
  /// Loads from global memory whose values decide the kernel's later accesses.
  llvm::DenseSet<const llvm::Instruction *> steering;
  /// Loads and stores that the simulator has added.
  llvm::DenseSet<const llvm::Instruction *> trusted;

  /// Reads the member of `ThreadState` at `offset`.
  llvm::Value *read(llvm::IRBuilder<> &b, llvm::Type *type, size_t offset) const;
  /// Calls the function that the member at `offset` points to, with the state and `operands`.
  llvm::Value *call(llvm::IRBuilder<> &b, llvm::Type *result, size_t offset,
                    llvm::ArrayRef<llvm::Value *> operands) const;
};

/// The address of a load, a store or an atomic. Null for any other instruction.
llvm::Value *addressOf(llvm::Instruction &instruction);
/// The arguments count as constant.
enum class Memory : uint8_t { Global, Shared, Local, Constant };
Memory memoryOf(const HostKernel &kernel, const llvm::Value *address);
bool readsGlobalMemory(const HostKernel &kernel, llvm::Instruction &instruction);
bool isCollective(const llvm::Instruction &instruction);

/// Fills in `HostKernel::steering`.
void findSteeringLoads(HostKernel &kernel);

/// Makes each thread keep up its `Progress`.
void countProgress(HostKernel &kernel);

/// Puts a check before each access that may go wrong, and makes plain accesses of atomics.
Status checkAccesses(HostKernel &kernel);

/// Moves the kernel's shared arrays into the block's memory.
void placeSharedArrays(HostKernel &kernel);

/// Replaces the NVVM intrinsics.
Status lowerIntrinsics(HostKernel &kernel);

/// Spells out the conversions that a GPU has instructions for, and x86 leaves to a library.
void lowerConversions(llvm::Function &function);

} // namespace opweld::codegen::sim

#endif // OPWELD_CODEGEN_CUDA_SIM_HOSTKERNEL_H
