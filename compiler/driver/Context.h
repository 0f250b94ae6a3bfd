// The MLIR context of a compilation.

#ifndef OPWELD_COMPILER_DRIVER_CONTEXT_H
#define OPWELD_COMPILER_DRIVER_CONTEXT_H

#include "compiler/driver/Compiler.h"

#include "mlir/IR/MLIRContext.h"

#include <atomic>

namespace opweld {

/// Belongs to one compilation at a time. Loading dialects and freeing them takes a third of a small
/// compilation, so the process keeps one context from each for the next.
class Context {
public:
  /// A new one, which is not kept.
  Context();
  /// The one that was kept, unless MLIR text has to be read: what that may hold depends on the
  /// dialects that are loaded.
  Context(const Source &source, const CompileOptions &options);
  Context(Context &&) = default;
  ~Context();

  mlir::MLIRContext *get() const { return &state->context; }
  /// The compilation has gone well, so the context is fit for another once this object ends.
  void keep() { isKept = true; }

private:
  struct State {
    State();

    mlir::MLIRContext context;
    /// It never frees a type or an attribute, so it serves only for so much text.
    size_t bytesLeft = 0;
  };

  static std::atomic<State *> kept;
  std::unique_ptr<State> state;
  bool isKept = false;
};

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_CONTEXT_H
