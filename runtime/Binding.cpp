#include "runtime/Binding.h"

#include "runtime/Escapes.h"
#include "runtime/SymbolText.h"
#include "runtime/TensorLimit.h"

#include <algorithm>

namespace opweld {
namespace {

/// Whether the axes nest, each stepping over all that the finer ones span. That rules out two
/// indices with one address.
bool hasDistinctElements(const BoundTensor &tensor) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t i = 0; i < tensor.shape.size(); ++i)
    if (tensor.shape[i] > 1)
      axes.emplace_back(tensor.strides[i], tensor.shape[i]);
  std::ranges::sort(axes);
  int64_t last = 0;
  for (auto [stride, size] : axes) {
    if (stride <= last)
      return false;
    last += stride * (size - 1);
  }
  return true;
}

bool isTooLarge(DataType type, std::span<const int64_t> shape) {
  int64_t bytes = byteSize(type);
  return std::ranges::any_of(shape, [&](int64_t size) {
    return __builtin_mul_overflow(bytes, size, &bytes) || bytes > kMaxTensorBytes;
  });
}

std::string describe(const char *noun, size_t number, const TensorSpec &tensor) {
  std::string place = noun + std::to_string(number);
  return tensor.name.empty() ? place : place + " (" + withEscapes(tensor.name) + ")";
}

/// After the first problem, which it remembers, its numbers are meaningless but harmless.
class Binder {
public:
  Binder(const Signature &signature, const Program &program, std::span<const int64_t> symbols)
      : signature(signature),
        binding{.program = &program, .symbols = {symbols.begin(), symbols.end()}} {}

  Result<Binding> run() {
    for (const Signature::Equality &equality : signature.equalities)
      checkEquality(equality);
    for (size_t i = 0; i < signature.inputs.size(); ++i)
      bindInput(i);
    for (size_t i = 0; i < signature.outputs.size(); ++i)
      binding.outputs.push_back(bindTensor("output ", i, signature.outputs[i], {}));
    binding.workspaceBytes = count(binding.program->workspaceBytes);
    for (const Launch &launch : binding.program->launches)
      bindLaunch(launch);
    if (problem.empty())
      return std::move(binding);
    if (!binding.symbols.empty())
      problem += ", with the run-time sizes " + describeSymbols();
    return Error{problem};
  }

private:
  void fail(std::string reason) {
    if (problem.empty())
      problem = std::move(reason);
  }

  int64_t overflow() {
    fail("a size does not fit in 64 bits");
    return 0;
  }

  int64_t add(int64_t a, int64_t b) { return __builtin_add_overflow(a, b, &a) ? overflow() : a; }
  int64_t mul(int64_t a, int64_t b) { return __builtin_mul_overflow(a, b, &a) ? overflow() : a; }

  int64_t value(const SizeExpr &expr) {
    std::optional<int64_t> result = evaluate(expr, binding.symbols);
    return result ? *result : overflow();
  }

  int64_t count(const SizeExpr &expr) {
    int64_t result = value(expr);
    if (result < 0)
      fail("the size or stride " + toString(expr) + " is negative");
    return std::max<int64_t>(result, 0);
  }

  std::string describeSymbols() const {
    std::string text;
    for (size_t i = 0; i < binding.symbols.size(); ++i)
      text += (i ? ", s" : "s") + std::to_string(i) + " = " + std::to_string(binding.symbols[i]);
    return text;
  }

  void checkEquality(const Signature::Equality &equality) {
    int64_t left = value(equality.left);
    int64_t right = value(equality.right);
    if (left == right)
      return;
    std::string who = equality.origin.empty() ? "the graph" : withEscapes(equality.origin);
    if (!equality.message.empty())
      return fail(who + ": " + withEscapes(withValues(equality.message, binding.symbols)));
    // The compiler states x >= 0 as max(x, 0) = x.
    SizeExpr clamped = equality.right;
    clamped.steps.insert(clamped.steps.end(), {{SizeExpr::Op::Constant, 0}, {SizeExpr::Op::Max}});
    if (equality.left == clamped)
      fail(who + " needs " + toString(equality.right) + " to be at least 0, but it is " +
           std::to_string(right));
    else
      fail(who + " needs " + toString(equality.left) + " = " + toString(equality.right) +
           ", but they are " + std::to_string(left) + " and " + std::to_string(right));
  }

  /// `noun` and `number` are for the message.
  BoundTensor bindTensor(const char *noun, size_t number, const TensorSpec &spec,
                         std::span<const SizeExpr> strides) {
    BoundTensor tensor;
    for (const SizeExpr &size : spec.shape)
      tensor.shape.push_back(count(size));
    tensor.strides = rowMajorStrides(tensor.shape);
    for (size_t i = 0; i < strides.size(); ++i)
      tensor.strides[i] = count(strides[i]);
    if (std::ranges::count(tensor.shape, 0) != 0)
      return tensor;
    if (isTooLarge(spec.type, tensor.shape))
      fail(describe(noun, number, spec) + ": shape " + listToString(tensor.shape) + " " +
           kTensorTooLarge);
    int64_t spanned = 1;
    for (size_t i = 0; i < tensor.shape.size(); ++i)
      spanned = add(spanned, mul(tensor.shape[i] - 1, tensor.strides[i]));
    tensor.bytes = mul(spanned, byteSize(spec.type));
    return tensor;
  }

  void bindInput(size_t number) {
    const InputSpec &spec = signature.inputs[number];
    const BoundTensor &input =
        binding.inputs.emplace_back(bindTensor("input ", number, spec, spec.strides));
    if (problem.empty() && spec.updated && input.bytes != 0 && !hasDistinctElements(input))
      fail(describeInput(signature, number) + " is updated in place, but the strides " +
           listToString(input.strides) + " let its elements share memory");
  }

  void bindLaunch(const Launch &launch) {
    BoundLaunch bound;
    for (const Call &call : launch.calls) {
      int64_t tasks = count(call.tasks);
      if (tasks == 0)
        continue;
      int64_t work = std::max<int64_t>(count(call.work), 1);
      bound.calls.push_back({call.function, binding.buffers.size(), binding.parameters.size(),
                             tasks, work, bound.work, call.buffers.size(), call.parameters.size(),
                             count(call.scratchBytes)});
      bound.tasks = add(bound.tasks, tasks);
      bound.work = add(bound.work, work);
      binding.scratchBytes = std::max(binding.scratchBytes, bound.calls.back().scratchBytes);
      for (const BufferRef &buffer : call.buffers)
        bindBuffer(buffer);
      for (const SizeExpr &parameter : call.parameters)
        binding.parameters.push_back(value(parameter));
    }
    if (!bound.calls.empty())
      binding.launches.push_back(std::move(bound));
  }

  void bindBuffer(const BufferRef &buffer) {
    int64_t position = count(buffer.position);
    if (buffer.kind == BufferRef::Kind::Workspace && position > binding.workspaceBytes)
      fail("the module is malformed: a buffer lies outside the workspace");
    if (buffer.kind == BufferRef::Kind::Constant &&
        position > std::ssize(binding.program->constants))
      fail("the module is malformed: a buffer lies outside the constants");
    bool isWritable = buffer.kind == BufferRef::Kind::Input
                          ? signature.inputs[position].updated
                          : buffer.kind != BufferRef::Kind::Constant;
    binding.buffers.push_back({buffer.kind, position, isWritable});
  }

  const Signature &signature;
  Binding binding;
  std::string problem;
};

} // namespace

Result<Binding> makeBinding(const Signature &signature, const Program &program,
                            std::span<const int64_t> symbols) {
  if (symbols.size() != signature.symbolCount)
    return Error{"found " + std::to_string(symbols.size()) + " run-time sizes, expected " +
                 std::to_string(signature.symbolCount)};
  return Binder(signature, program, symbols).run();
}

std::vector<int64_t> rowMajorStrides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size());
  uint64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    strides[i] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(shape[i]);
  }
  return strides;
}

std::string listToString(std::span<const int64_t> numbers) {
  std::string text = "[";
  for (size_t i = 0; i < numbers.size(); ++i)
    text += (i ? ", " : "") + std::to_string(numbers[i]);
  return text + "]";
}

std::string describeInput(const Signature &signature, size_t number) {
  return describe("input ", number, signature.inputs[number]);
}

std::string describeOutput(const Signature &signature, size_t number) {
  return describe("output ", number, signature.outputs[number]);
}

} // namespace opweld
