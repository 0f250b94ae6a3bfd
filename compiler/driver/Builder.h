// A graph that a client writes step by step, and learns the shapes and types of as it goes.

#ifndef OPWELD_COMPILER_DRIVER_BUILDER_H
#define OPWELD_COMPILER_DRIVER_BUILDER_H

#include "compiler/driver/Compiler.h"

#include <memory>

namespace opweld {

class GraphBuilder {
public:
  /// Reads only the `ops` of `options`. `name` starts every error message.
  static Result<GraphBuilder> create(const std::string &name, const CompileOptions &options);
  GraphBuilder(GraphBuilder &&) noexcept;
  ~GraphBuilder();

  /// As `opweld_builder_add`.
  Result<std::string> add(const std::string &step);

private:
  struct State;
  explicit GraphBuilder(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_BUILDER_H
