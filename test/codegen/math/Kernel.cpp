#include "test/codegen/math/Kernel.h"

#include "compiler/driver/Compiler.h"
#include "runtime/Module.h"
#include "test/Catch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opweld::test {

/// Floats are written as their bits, which also covers infinities and NaN.
static std::string literal(const Element &type, Number x) {
  if (type.isFloat())
    return fmt::format("{:#x}", type.encode(x));
  return fmt::format("{:.0f}", x);
}

static std::string graphText(const OneOp &op, size_t length) {
  auto tensor = [&](const Element &type) {
    return fmt::format("tensor<{}x{}>", length, type.name);
  };
  std::vector<std::string> arguments, operands, types;
  std::string constants;
  for (const Input &input : op.inputs) {
    std::string name = fmt::format("%x{}", operands.size());
    operands.push_back(name);
    types.push_back(tensor(input.type));
    if (input.constant)
      constants += fmt::format("{} = gk.constant dense<{}> : {}\n", name,
                               literal(input.type, *input.constant), types.back());
    else
      arguments.push_back(name + ": " + types.back());
  }
  return fmt::format(R"(func.func @one_op({0}) -> {1} {{
                          {2}
                          %y = gk.map {3} {4} : ({5}) -> {1}
                          return %y : {1}
                        }})",
                     fmt::join(arguments, ", "), tensor(op.result), constants, op.kind,
                     fmt::join(operands, ", "), fmt::join(types, ", "));
}

template <typename T>
static T valueOf(Result<T> result) {
  if (!result)
    FAIL(result.error().message);
  return std::move(*result);
}

Kernel compileKernel(const OneOp &op, size_t length, const std::string &arch) {
  CompileOptions options;
  if (!arch.empty())
    options.archs = {arch};
  ModuleImage image = valueOf(compile({op.kind, graphText(op, length)}, options));
  auto module = std::make_shared<Module>(valueOf(Module::load(std::move(image))));
  std::shared_ptr<const Binding> binding = valueOf(module->bindSymbols({}));
  return [=](const std::vector<void *> &buffers, void *output) {
    std::vector<void *> inputs;
    for (size_t k = 0; k < buffers.size(); ++k)
      if (!op.inputs[k].constant)
        inputs.push_back(buffers[k]);
    valueOf(module->launch(*binding, {inputs, {&output, 1}}, {.threads = 1}));
  };
}

} // namespace opweld::test
