#include "compiler/driver/Context.h"

#include "compiler/import/mlir/MlirText.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace opweld {

constexpr size_t kLifetimeBytes = 1 << 20;
/// Stands for the constants of the generated code.
constexpr size_t kBytesPerUse = 16 << 10;

constinit std::atomic<Context::State *> Context::kept = nullptr;

Context::State::State() : context(MLIRContext::Threading::DISABLED) {
  // MLIR's constructor leaves the locks of its uniquers on.
  context.disableMultithreading();
  context.printOpOnDiagnostic(false);
  context.loadDialect<func::FuncDialect, gk::GkDialect>();
}

Context::Context() : state(std::make_unique<State>()) {}

Context::Context(const Source &source, const CompileOptions &options) {
  bool readsMlir =
      !options.ops.empty() || (source.ir.empty() && imports::isMlir(source.text, source.name));
  size_t bytes = source.text.size() + source.ir.size() + kBytesPerUse;
  if (!readsMlir)
    state.reset(kept.exchange(nullptr));
  if (!state) {
    state = std::make_unique<State>();
    state->bytesLeft = readsMlir ? 0 : kLifetimeBytes;
  }
  state->bytesLeft -= std::min(state->bytesLeft, bytes);
}

Context::~Context() {
  if (state && isKept && state->bytesLeft > 0)
    state.reset(kept.exchange(state.release()));
}

} // namespace opweld
