#include "runtime/Binding.h"

#include "runtime/Escapes.h"
#include "runtime/SymbolText.h"
#include "runtime/TensorLimit.h"

namespace opweld {
namespace {

using launcher::Failure;

template <typename T, typename Print>
std::string printList(std::span<const T> items, Print print) {
  std::string text = "[";
  for (size_t i = 0; i < items.size(); ++i)
    text += (i ? ", " : "") + print(items[i]);
  return text + "]";
}

std::vector<int64_t> valuesOf(const Binding &binding, launcher::Array<launcher::SizeId> ids) {
  std::vector<int64_t> values;
  values.reserve(ids.size);
  for (launcher::SizeId id : (*binding.plan)[ids])
    values.push_back(binding.sizes[id]);
  return values;
}

BoundTensor boundTensor(const Binding &binding, size_t number) {
  const launcher::Tensor &tensor = (*binding.plan)[binding.plan->tensors][number];
  BoundTensor bound{.shape = valuesOf(binding, tensor.shape), .bytes = binding.tensorBytes[number]};
  bound.strides =
      tensor.strides.size == 0 ? rowMajorStrides(bound.shape) : valuesOf(binding, tensor.strides);
  return bound;
}

std::string describeEquality(const Signature::Equality &equality,
                             std::span<const int64_t> symbols) {
  std::string who = equality.origin.empty() ? "the graph" : withEscapes(equality.origin);
  if (!equality.message.empty())
    return who + ": " + withEscapes(withValues(equality.message, symbols));
  std::string left = std::to_string(*evaluate(equality.left, symbols));
  std::string right = std::to_string(*evaluate(equality.right, symbols));
  // The compiler states x >= 0 as max(x, 0) = x.
  if (toString(equality.left) == "max(" + toString(equality.right) + ", 0)")
    return who + " needs " + toString(equality.right) + " to be at least 0, but it is " + right;
  return who + " needs " + toString(equality.left) + " = " + toString(equality.right) +
         ", but they are " + left + " and " + right;
}

} // namespace

Result<Binding> makeBinding(const Signature &signature, const launcher::Plan &plan,
                            std::span<const int64_t> symbols) {
  if (symbols.size() != signature.symbolCount)
    return wrongCount("run-time sizes", symbols.size(), signature.symbolCount);
  Binding binding;
  binding.symbols.assign(symbols.begin(), symbols.end());
  binding.memory = std::make_unique_for_overwrite<std::byte[]>(bindingBytes(plan));
  if (Failure failure = launcher::bind(plan, symbols.data(), binding.memory.get(), binding)) {
    std::string message = describeFailure(signature, binding, failure);
    for (size_t i = 0; i < symbols.size(); ++i)
      message += (i ? ", s" : ", with the run-time sizes s") + std::to_string(i) + " = " +
                 std::to_string(symbols[i]);
    return Error{message};
  }
  for (size_t i = 0; i < plan.tensors.size; ++i)
    (i < plan.inputCount ? binding.inputs : binding.outputs).push_back(boundTensor(binding, i));
  return binding;
}

std::string describeFailure(const Signature &signature, const Binding &binding, Failure failure) {
  const launcher::Plan &plan = *binding.plan;
  size_t subject = failure.subject;
  auto region = [&] { return describeRegion(signature, subject); };
  switch (failure.cause) {
  case Failure::NegativeSize: {
    launcher::Span<const SizeStep> steps = plan[plan[plan.sizes][subject]];
    return "the size or stride " + toString({{steps.begin(), steps.end()}}) + " is negative";
  }
  case Failure::BrokenEquality:
    return describeEquality(signature.equalities[subject], binding.symbols);
  case Failure::FailedCheck:
    return withEscapes(signature.checks[subject]);
  case Failure::TooLarge:
    return region() + ": shape " + listToString(boundTensor(binding, subject).shape) + " " +
           kTensorTooLarge;
  case Failure::InternalOverlap:
    return region() + " is updated in place, but the strides " +
           listToString(boundTensor(binding, subject).strides) + " let its elements share memory";
  case Failure::OutOfBounds:
    return "the module is malformed: a buffer lies outside " + region();
  case Failure::NullPointer:
    return region() + " is a null pointer";
  case Failure::Misaligned:
    return region() + " is not aligned to " + std::to_string(plan.alignmentOf(subject)) + " bytes";
  case Failure::Overlap:
    return region() + " is written, so it may not overlap " +
           describeRegion(signature, failure.other);
  default:
    return "a size does not fit in 64 bits";
  }
}

std::string describeRegion(const Signature &signature, size_t region) {
  auto describe = [](const char *noun, size_t number, const TensorSpec &tensor) {
    std::string place = noun + std::to_string(number);
    return tensor.name.empty() ? place : place + " (" + withEscapes(tensor.name) + ")";
  };
  if (region < signature.inputs.size())
    return describe("input ", region, signature.inputs[region]);
  size_t output = region - signature.inputs.size();
  if (output < signature.outputs.size())
    return describe("output ", output, signature.outputs[output]);
  size_t later = output - signature.outputs.size();
  return later == 0 ? "the workspace" : later == 1 ? "the constants" : "the weights";
}

Error wrongCount(const char *what, size_t found, size_t expected) {
  return {"found " + std::to_string(found) + " " + what + ", expected " + std::to_string(expected)};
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
  return printList(numbers, [](int64_t number) { return std::to_string(number); });
}

std::string listToString(std::span<const SizeExpr> exprs) { return printList(exprs, toString); }

} // namespace opweld
