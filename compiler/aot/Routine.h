// Builds the small functions that check arguments and call kernels, in LLVM IR.

#ifndef OPWELD_COMPILER_AOT_ROUTINE_H
#define OPWELD_COMPILER_AOT_ROUTINE_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace opweld::object {

using llvm::Value;

/// An internal function of a module, which has the object's prefix as its name. All its records
/// are arrays of eight-byte words.
class Routine : public llvm::IRBuilder<> {
public:
  enum Type : uint8_t { Void, Int, Word, Pointer };

  Routine(llvm::Module &module, const llvm::Twine &name, Type result,
          llvm::ArrayRef<Type> parameters);

  llvm::Function *function() const { return built; }
  Value *argument(size_t number) const { return built->getArg(number); }
  Value *null() { return llvm::ConstantPointerNull::get(getPtrTy()); }

  /// On the stack, for the whole call.
  Value *localWords(size_t count);
  /// In the object's data, at first zero.
  Value *globalWords(size_t count);
  Value *at(Value *words, size_t index) { return CreateConstGEP1_64(getInt64Ty(), words, index); }
  /// Record `number` of an array of records that have `size` words each.
  Value *record(Value *words, Value *number, size_t size);
  Value *get(Type type, Value *words, size_t index = 0);
  void set(Value *words, size_t index, Value *value) { CreateStore(value, at(words, index)); }

  Value *min(Value *a, Value *b) { return CreateSelect(CreateICmpSLT(a, b), a, b); }
  Value *max(Value *a, Value *b) { return CreateSelect(CreateICmpSLT(a, b), b, a); }
  Value *call(Type result, Value *callee, llvm::ArrayRef<Value *> arguments);
  /// Calls a function that the linker supplies.
  Value *call(Type result, llvm::StringRef callee, llvm::ArrayRef<Value *> arguments);

  /// `body` may return from the function.
  void when(Value *condition, llvm::function_ref<void()> body);
  /// Counts from `begin` to before `end`.
  void loop(int64_t begin, Value *end, llvm::function_ref<void(Value *)> body);
  /// Returns from the function with `error`, if that is not null.
  void propagate(Value *error);
  /// A C string: the prefix, then `cause`.
  Value *message(const llvm::Twine &cause);
  /// Returns from the function with a message, if `condition` holds.
  void refuse(Value *condition, const llvm::Twine &cause);

  /// The word that `compute` gives, which is never 0. It is kept for all later calls; threads that
  /// arrive together each compute it.
  Value *once(llvm::function_ref<Value *()> compute);

private:
  llvm::Type *typeOf(Type type);
  llvm::FunctionType *typeOf(Type result, llvm::ArrayRef<Value *> arguments);
  llvm::BasicBlock *addBlock();

  llvm::Module &module;
  llvm::Function *built = nullptr;
};

/// Adds read-only data, and returns its address.
Value *addBytes(llvm::Module &module, llvm::ArrayRef<uint8_t> bytes, size_t alignment);
/// Adds a function whose body is `code`, and returns its address.
llvm::Function *addMachineCode(llvm::Module &module, llvm::ArrayRef<uint8_t> code,
                               size_t alignment);

} // namespace opweld::object

#endif // OPWELD_COMPILER_AOT_ROUTINE_H
