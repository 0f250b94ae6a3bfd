// Evaluates a module's sizes in generated code, with the checks that the runtime's `bind` makes.

#ifndef OPWELD_COMPILER_AOT_SIZES_H
#define OPWELD_COMPILER_AOT_SIZES_H

#include "compiler/aot/Interface.h"
#include "compiler/aot/Routine.h"

#include "llvm/ADT/StringMap.h"

namespace opweld::object {

/// For straight-line code: a value is computed once, where it is first asked for.
class Sizes {
public:
  /// `symbols` points to the run-time sizes.
  Sizes(Routine &routine, Value *symbols)
      : r(routine), symbols(symbols), isBad(routine.getFalse()) {}

  Value *valueOf(const SizeExpr &size);
  /// The same, for what may not be negative.
  Value *countOf(const SizeExpr &size);
  Value *add(Value *a, Value *b);
  Value *multiply(Value *a, Value *b);
  /// Rounds up to the alignment of buffers.
  Value *aligned(Value *bytes);
  /// Returns from the function with a message if any of the above overflowed or was negative.
  void refuseIfBad();

private:
  Value *combine(SizeExpr::Op op, Value *a, Value *b);
  Value *checked(llvm::Intrinsic::ID operation, Value *a, Value *b);

  Routine &r;
  Value *symbols;
  Value *isBad;
  llvm::StringMap<Value *> known;
};

/// The words of a call's memory needs.
enum MemoryWord : uint8_t { MemoryWorkspace, MemoryScratch, MemoryWords };

/// The words of `NAME_shapes`, and then the word at which each parameter's part starts.
struct ShapeWords {
  explicit ShapeWords(const Interface &interface);
  size_t count = 1;
  std::vector<size_t> starts;
};

/// Adds `const char *measure(const int64_t *symbols, NAME_shapes *shapes, int64_t *memory)`. It
/// fills in the tensors' parts of `shapes`, and the most memory that any architecture needs.
llvm::Function *addMeasure(llvm::Module &module, const Interface &interface);

} // namespace opweld::object

#endif // OPWELD_COMPILER_AOT_SIZES_H
