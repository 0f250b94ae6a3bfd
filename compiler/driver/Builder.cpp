#include "compiler/driver/Builder.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/import/json/Inference.h"

namespace opweld {

/// The pipeline lends its context and its wording of errors, and runs no pass.
struct GraphBuilder::State {
  State(const std::string &name, CompileOptions options)
      : source{name}, options(std::move(options)), pipeline(source, this->options),
        module(mlir::ModuleOp::create(mlir::UnknownLoc::get(pipeline.getContext()))) {}

  Source source;
  CompileOptions options;
  Pipeline pipeline;
  imports::Description description;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// Empty after a failure.
  std::optional<imports::Inference> inference;
};

GraphBuilder::GraphBuilder(std::unique_ptr<State> state) : state(std::move(state)) {}
GraphBuilder::GraphBuilder(GraphBuilder &&) noexcept = default;
GraphBuilder::~GraphBuilder() = default;

Result<GraphBuilder> GraphBuilder::create(const std::string &name, const CompileOptions &options) {
  auto state = std::make_unique<State>(name, options);
  auto userOps = state->pipeline.userOps();
  if (!userOps)
    return userOps.error();
  state->inference.emplace(state->description, *state->module, *userOps);
  return GraphBuilder(std::move(state));
}

Result<std::string> GraphBuilder::add(const std::string &step) {
  if (!state || !state->inference)
    return Error{(state ? state->source.name + ": " : "") +
                 "the builder takes no more steps, as one has failed"};
  // A step that is abandoned for lack of memory takes the half-changed state with it.
  std::unique_ptr<State> held = std::move(state);
  mlir::FailureOr<std::string> completed = held->inference->add(step);
  if (mlir::failed(completed))
    held->inference.reset();
  state = std::move(held);
  if (mlir::succeeded(completed))
    return std::move(*completed);
  return state->pipeline.firstError();
}

} // namespace opweld
