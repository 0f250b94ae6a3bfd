// From the emitted MLIR to LLVM IR, in one walk. MLIR's own way there first rebuilds each op in its
// `llvm` dialect, which takes several times as long.
//
// An op that an emitter starts to use needs a line in Instructions.cpp.

#ifndef OPWELD_CODEGEN_COMMON_TRANSLATE_TRANSLATOR_H
#define OPWELD_CODEGEN_COMMON_TRANSLATE_TRANSLATOR_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Target/LLVMIR/TypeToLLVM.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace opweld::codegen {

/// Only reads the MLIR. An op that it does not know is a fatal error.
class Translator {
public:
  explicit Translator(llvm::Module &module)
      : module(module), b(module.getContext()), types(module.getContext()) {}

  /// Adds `function` to the module, with the globals that it names.
  void add(mlir::LLVM::LLVMFuncOp function);

private:
  using Values = llvm::SmallVector<llvm::Value *>;

  llvm::Value *of(mlir::Value value) const { return values.at(value); }
  Values of(mlir::ValueRange range) const;
  llvm::Type *typeOf(mlir::Value value) { return types.translateType(value.getType()); }
  void define(mlir::ValueRange range, llvm::ArrayRef<llvm::Value *> translated);

  /// Returns the operands of the block's terminator.
  Values emit(mlir::Block &block);
  void emit(mlir::scf::ForOp loop);
  void emit(mlir::scf::WhileOp loop);
  void emit(mlir::scf::IfOp branch);
  llvm::BasicBlock *newBlock() { return llvm::BasicBlock::Create(b.getContext()); }
  /// A block with a phi for each of `arguments`.
  llvm::BasicBlock *newBlock(mlir::ValueRange arguments);
  /// Appends `block` to the function, and goes on there.
  void enter(llvm::BasicBlock *block);
  void jump(llvm::BasicBlock *target, llvm::ArrayRef<llvm::Value *> arguments);

  /// For an op without regions.
  llvm::Value *instruction(mlir::Operation *op);
  /// These return null for an op of another kind.
  llvm::Value *arithmetic(mlir::Operation *op);
  llvm::Value *laneMove(mlir::Operation *op);
  llvm::Value *memoryAccess(mlir::Operation *op);
  llvm::Constant *constant(mlir::Attribute attribute, llvm::Type *type);
  llvm::Value *global(mlir::LLVM::AddressOfOp address);

  llvm::Module &module;
  llvm::IRBuilder<> b;
  mlir::LLVM::TypeToLLVMIRTranslator types;
  llvm::Function *current = nullptr;
  llvm::DenseMap<mlir::Value, llvm::Value *> values;
  llvm::DenseMap<mlir::Attribute, llvm::Constant *> constants;
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_TRANSLATE_TRANSLATOR_H
