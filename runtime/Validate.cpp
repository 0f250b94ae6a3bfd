#include "runtime/Validate.h"

#include "runtime/TensorLimit.h"
#include "runtime/weights/Checksums.h"

#include <algorithm>
#include <set>

namespace opweld {
namespace {

/// Remembers the first rule that is broken, with its place.
class Validator {
public:
  Validator(const ModuleImage &image, const Signature &signature)
      : image(image), signature(signature) {}

  Status run() {
    checkEach("input", signature.inputs);
    checkEach("output", signature.outputs);
    checkEach("equality", signature.equalities);
    require(symbolSources.size() == signature.symbolCount,
            "a symbol is not a size or stride of any input");
    require(!image.programs.empty() || !image.weights.parameters.empty(), "it holds no program");
    checkEach("program", image.programs);
    checkWeights();
    if (problem.empty())
      return Success{};
    return Error{"the module is malformed: " + problem};
  }

private:
  void require(bool holds, const char *otherwise) {
    if (!holds && problem.empty())
      problem = otherwise;
  }

  template <typename T, typename... Context>
  void checkEach(const char *noun, const std::vector<T> &items, const Context &...context) {
    for (size_t i = 0; i < items.size() && problem.empty(); ++i) {
      check(items[i], context...);
      if (!problem.empty())
        problem.insert(0, noun + (" " + std::to_string(i)) + ": ");
    }
  }

  void checkWeights() {
    const WeightTable &weights = image.weights;
    require(std::max(weights.bytes, image.preparedBytes) <= kMaxTensorBytes,
            "its weights are too large");
    require(weights.checksums.size() == (weights.bytes + kWeightBlockBytes - 1) / kWeightBlockBytes,
            "its weights have not one checksum for each block");
    checkEach("parameter", weights.parameters);
    for (const Program &program : image.programs) {
      auto own = std::ranges::find(image.preparations, program.arch, &Program::arch);
      require(own == image.preparations.end() ? image.preparedBytes == 0
                                              : own->target == program.target,
              "a program lacks its preparation");
    }
    Signature none;
    Validator once(image, none);
    once.checkEach("preparation", image.preparations);
    require(once.problem.empty(), once.problem.c_str());
  }

  void check(const ParameterSpec &parameter) {
    uint64_t bytes = image.weights.bytes;
    require(parameter.offset <= bytes && parameter.bytes <= bytes - parameter.offset,
            "it lies outside the weights");
    require(parameter.offset % kBufferAlignment == 0, "it is not aligned");
  }

  void check(const SizeExpr &expr) {
    require(isWellFormed(expr, signature.symbolCount), "an expression is ill-formed");
  }

  void checkTensor(const TensorSpec &tensor) {
    require(tensor.type <= kLastDataType, "its type is unknown");
    checkEach("size", tensor.shape);
  }

  void check(const InputSpec &input) {
    checkTensor(input);
    checkEach("stride", input.strides);
    require(input.strides.empty() || input.strides.size() == input.shape.size(),
            "it has not one stride for each axis");
    require(!input.isSize || (input.type == DataType::Int64 && input.shape.size() == 1 &&
                              input.strides.empty() && !input.updated),
            "it is a size, but has another form");
    for (const std::vector<SizeExpr> *exprs : {&input.shape, &input.strides})
      for (const SizeExpr &expr : *exprs)
        if (std::optional<int64_t> symbol = asSymbol(expr))
          symbolSources.insert(*symbol);
  }

  void check(const OutputSpec &output) {
    checkTensor(output);
    require(output.kind <= OutputSpec::Kind::Placeholder, "its kind is unknown");
    if (output.kind != OutputSpec::Kind::Alias)
      return;
    const std::vector<InputSpec> &inputs = signature.inputs;
    require(output.input < inputs.size() && inputs[output.input].updated &&
                inputs[output.input].type == output.type,
            "it is not the alias of an updated input of its type");
  }

  void check(const Signature::Equality &equality) {
    check(equality.left);
    check(equality.right);
  }

  void check(const Program &program) {
    require(program.target <= TargetKind::CudaSim, "its target is unknown");
    check(program.workspaceBytes);
    checkEach("function", program.functions, program);
    checkEach("launch", program.launches, program);
  }

  void check(const Function &function, const Program &program) {
    uint64_t codeBytes = program.code.size();
    require(function.offset < codeBytes && function.size <= codeBytes - function.offset,
            "it lies outside the code");
  }

  void check(const Launch &launch, const Program &program) {
    checkEach("call", launch.calls, program);
    checkEach("check", launch.checks);
  }

  void check(const Check &made) {
    require(made.number < signature.checks.size(), "it has no message");
    check(made.offset);
  }

  void check(const Call &call, const Program &program) {
    require(call.function < program.functions.size(), "its function does not exist");
    require(program.target == TargetKind::Cpu ||
                call.buffers.size() + call.parameters.size() <= kMaxGpuArguments,
            "it has more arguments than a GPU kernel takes");
    checkEach("buffer", call.buffers);
    checkEach("parameter", call.parameters);
    check(call.tasks);
    check(call.work);
    check(call.scratchBytes);
  }

  void check(const BufferRef &buffer) {
    require(buffer.kind <= BufferRef::Kind::Prepared, "its kind is unknown");
    check(buffer.position);
    auto number = static_cast<uint64_t>(asConstant(buffer.position).value_or(-1));
    if (buffer.kind == BufferRef::Kind::Input)
      require(number < signature.inputs.size() && !signature.inputs[number].isSize,
              "its input does not exist");
    if (buffer.kind == BufferRef::Kind::Parameter)
      require(number < image.weights.parameters.size(), "its parameter does not exist");
    if (buffer.kind == BufferRef::Kind::Output)
      require(number < signature.outputs.size() &&
                  signature.outputs[number].kind == OutputSpec::Kind::Written,
              "its output does not exist or has no memory");
  }

  const ModuleImage &image;
  const Signature &signature;
  std::set<int64_t> symbolSources;
  std::string problem;
};

} // namespace

Status validate(const ModuleImage &image) { return Validator(image, image.signature).run(); }

} // namespace opweld
