// A compiled graph, loaded and ready to launch.

#ifndef OPWELD_RUNTIME_MODULE_H
#define OPWELD_RUNTIME_MODULE_H

#include "runtime/Executor.h"
#include "runtime/InputLayout.h"
#include "runtime/PlanWriter.h"
#include "runtime/weights/LoadedWeights.h"

#include <memory>

namespace opweld {

/// For a GPU program, all addresses are the device's.
struct Arguments {
  std::span<void *const> inputs;
  /// One for each output. The entries of aliases and placeholders are ignored.
  std::span<void *const> outputs;
  /// At least `Binding::workspaceBytes`, on a `kBufferAlignment` boundary. Without one, the runtime
  /// uses memory that it keeps between launches; on a GPU it refuses to launch.
  std::span<std::byte> workspace;
};

/// Immutable, and callable from many threads at once.
///
///     auto binding = module.bind(layouts);   // output shapes and the workspace's size
///     module.launch(**binding, {inputs, outputs});
class Module {
public:
  /// Takes the first program that this machine can run. A GPU program is loaded into the calling
  /// thread's CUDA context, or else the first device's primary context, and runs only there.
  /// Checks and prepares the weights, on up to `threads`; 0 means as for a launch.
  static Result<Module> load(ModuleImage image, const SharedBytes &weights = {}, int threads = 0) {
    return open(std::move(image), weights, threads, true);
  }
  /// Takes the first program, whatever it needs, and loads none of its code. It cannot be launched.
  static Result<Module> inspect(ModuleImage image, const SharedBytes &weights = {},
                                int threads = 0) {
    return open(std::move(image), weights, threads, false);
  }

  const ModuleImage &image() const { return *contents; }
  const Signature &signature() const { return contents->signature; }
  const Program &program() const { return *chosen; }
  int gpu() const { return executor ? executor->gpu() : -1; }

  /// Checks the inputs and evaluates every size. A module without symbols has one binding, made at
  /// loading. For others, keep the binding for as long as it `fits`.
  Result<std::shared_ptr<const Binding>> bind(std::span<const InputLayout> inputs) const;
  Result<std::shared_ptr<const Binding>> bindSymbols(std::span<const int64_t> symbols) const;

  /// Allocates nothing once the threads involved have run a binding of this size. On a GPU it
  /// only queues the kernels, so a CUDA graph can capture it.
  Status launch(const Binding &binding, const Arguments &arguments,
                const LaunchOptions &options = {}) const;

private:
  Module() = default;
  static Result<Module> open(ModuleImage image, const SharedBytes &weights, int threads,
                             bool withCode);
  Status chooseProgram();

  /// On the heap, so that bindings and the executor can point into it while the module moves.
  std::unique_ptr<const ModuleImage> contents;
  const Program *chosen = nullptr;
  PlanBytes plan;
  std::unique_ptr<Executor> executor;
  LoadedWeights weights;
  std::shared_ptr<const Binding> onlyBinding;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_MODULE_H
