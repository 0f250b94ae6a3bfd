#include "runtime/InputLayout.h"

#include <algorithm>

namespace opweld {
namespace {

bool isSteppedAlong(const InputLayout &input, size_t axis) {
  return input.shape[axis] > 1 && std::ranges::count(input.shape, 0) == 0;
}

int64_t strideOf(const InputLayout &input, size_t axis) {
  if (!input.strides.empty())
    return input.strides[axis];
  uint64_t stride = 1;
  for (int64_t size : input.shape.subspan(axis + 1))
    stride *= static_cast<uint64_t>(size);
  return static_cast<int64_t>(stride);
}

/// `input` must have the rank of `strides`.
bool hasStrides(const InputLayout &input, std::span<const int64_t> strides) {
  if (!input.strides.empty() && input.strides.size() != strides.size())
    return false;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    if (strideOf(input, axis) != strides[axis] && isSteppedAlong(input, axis))
      return false;
  return true;
}

class SymbolInference {
public:
  SymbolInference(const Signature &signature, std::span<const InputLayout> inputs)
      : signature(signature), inputs(inputs), symbols(signature.symbolCount),
        sources(signature.symbolCount, kNoSource) {}

  Result<std::vector<int64_t>> run() {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (Status status = checkForm(i); !status)
        return status.error();
      takeSymbols(i, /*withIdleStrides=*/false);
    }
    for (size_t i = 0; i < inputs.size(); ++i)
      takeSymbols(i, /*withIdleStrides=*/true);
    for (size_t i = 0; i < inputs.size(); ++i)
      if (Status status = checkNumbers(i); !status)
        return status.error();
    return std::move(symbols);
  }

private:
  static constexpr size_t kNoSource = SIZE_MAX;

  Error refuse(size_t number, const std::string &found, const std::string &expected) const {
    std::string_view label = inputs[number].label;
    return {std::string(label) + (label.empty() ? "" : ": ") + describeRegion(signature, number) +
            " has " + found + ", expected " + expected};
  }

  Status checkForm(size_t number) const {
    const InputSpec &spec = signature.inputs[number];
    const InputLayout &input = inputs[number];
    auto isNegative = [](int64_t size) { return size < 0; };
    if (spec.isSize && input.shape.size() != 1)
      return refuse(number, "shape " + listToString(input.shape), "one axis, as it is a size");
    if (spec.isSize && input.shape.front() < 0)
      return refuse(number, "the value " + std::to_string(input.shape.front()), "0 or more");
    if (input.type != spec.type)
      return refuse(number, "type " + std::string(nameOf(input.type)),
                    std::string(nameOf(spec.type)));
    if (input.shape.size() != spec.shape.size() || std::ranges::any_of(input.shape, isNegative))
      return refuse(number, "shape " + listToString(input.shape), listToString(spec.shape));
    if (!input.strides.empty() && input.strides.size() != input.shape.size())
      return refuse(number, "strides " + listToString(input.strides), "one for each axis");
    return Success{};
  }

  /// A stride that is never stepped along is the last resort, since libraries put anything there.
  void takeSymbols(size_t number, bool withIdleStrides) {
    const InputSpec &spec = signature.inputs[number];
    const InputLayout &input = inputs[number];
    auto take = [&](const SizeExpr &expr, int64_t value) {
      std::optional<int64_t> symbol = asSymbol(expr);
      if (symbol && sources[*symbol] == kNoSource) {
        symbols[*symbol] = std::max<int64_t>(value, 0);
        sources[*symbol] = number;
      }
    };
    for (size_t axis = 0; axis < spec.shape.size(); ++axis)
      take(spec.shape[axis], input.shape[axis]);
    for (size_t axis = 0; axis < spec.strides.size(); ++axis)
      if (withIdleStrides || isSteppedAlong(input, axis))
        take(spec.strides[axis], strideOf(input, axis));
  }

  /// An overflow gives -1, which no tensor matches.
  std::vector<int64_t> evaluateAll(std::span<const SizeExpr> exprs) const {
    std::vector<int64_t> values;
    for (const SizeExpr &expr : exprs)
      values.push_back(evaluate(expr, symbols).value_or(-1));
    return values;
  }

  /// Names the input that settled the first size in which `number` differs.
  std::string blame(size_t number, std::span<const int64_t> expected) const {
    size_t axis = std::ranges::mismatch(expected, inputs[number].shape).in1 - expected.begin();
    for (auto [op, symbol] : signature.inputs[number].shape[axis].steps)
      if (op == SizeExpr::Op::Symbol && sources[symbol] != number)
        return " to agree with " + describeRegion(signature, sources[symbol]) + " of shape " +
               listToString(inputs[sources[symbol]].shape);
    return "";
  }

  Status checkNumbers(size_t number) const {
    const InputSpec &spec = signature.inputs[number];
    const InputLayout &input = inputs[number];
    std::vector<int64_t> shape = evaluateAll(spec.shape);
    if (spec.isSize && shape.front() != input.shape.front())
      return refuse(number, "the value " + std::to_string(input.shape.front()),
                    std::to_string(shape.front()) + blame(number, shape));
    if (!std::ranges::equal(shape, input.shape))
      return refuse(number, "shape " + listToString(input.shape),
                    listToString(shape) + blame(number, shape));
    std::vector<int64_t> dense = rowMajorStrides(shape);
    std::vector<int64_t> strides = spec.strides.empty() ? dense : evaluateAll(spec.strides);
    if (hasStrides(input, strides))
      return Success{};
    std::span<const int64_t> found = input.strides.empty() ? dense : input.strides;
    bool stepsBack = std::ranges::min(found) < 0;
    return refuse(number, "strides " + listToString(found),
                  stepsBack && !spec.strides.empty() ? "none below 0" : listToString(strides));
  }

  const Signature &signature;
  std::span<const InputLayout> inputs;
  std::vector<int64_t> symbols;
  /// For each symbol, the input that gave it its value.
  std::vector<size_t> sources;
};

/// The stride that steps over all the axes of `input` whose strides are settled.
int64_t strideBeyond(const InputSpec &input, std::span<const int64_t> symbols,
                     const std::vector<bool> &settled) {
  auto isOpen = [&](SizeExpr::Step step) {
    return step.op == SizeExpr::Op::Symbol && !settled[step.operand];
  };
  // Wrapping is harmless here: binding refuses a tensor whose size overflows.
  uint64_t spanned = 1;
  for (size_t axis = 0; axis < input.strides.size(); ++axis) {
    if (std::ranges::any_of(input.strides[axis].steps, isOpen))
      continue;
    uint64_t size = std::max<int64_t>(evaluate(input.shape[axis], symbols).value_or(1), 1);
    spanned += (size - 1) * evaluate(input.strides[axis], symbols).value_or(0);
  }
  return static_cast<int64_t>(spanned);
}

} // namespace

Result<std::vector<int64_t>> inferSymbols(const Signature &signature,
                                          std::span<const InputLayout> inputs) {
  if (inputs.size() != signature.inputs.size())
    return wrongCount("inputs", inputs.size(), signature.inputs.size());
  return SymbolInference(signature, inputs).run();
}

void choosePackedStrides(const Signature &signature, std::span<int64_t> symbols) {
  std::vector<bool> settled(symbols.size());
  for (const InputSpec &input : signature.inputs)
    for (const SizeExpr &size : input.shape)
      if (std::optional<int64_t> symbol = asSymbol(size))
        settled[*symbol] = true;
  for (const InputSpec &input : signature.inputs)
    for (size_t axis = input.strides.size(); axis-- > 0;) {
      std::optional<int64_t> symbol = asSymbol(input.strides[axis]);
      if (!symbol || settled[*symbol])
        continue;
      // Inputs may share a stride, which then has to suit the largest of them.
      int64_t stride = 1;
      for (const InputSpec &user : signature.inputs)
        if (std::ranges::count(user.strides, input.strides[axis]) != 0)
          stride = std::max(stride, strideBeyond(user, symbols, settled));
      symbols[*symbol] = stride;
      settled[*symbol] = true;
    }
}

Result<std::vector<int64_t>> inferPackedSymbols(const Signature &signature,
                                                std::vector<InputLayout> inputs) {
  Signature shapesOnly = signature;
  for (InputSpec &input : shapesOnly.inputs)
    input.strides.clear();
  for (InputLayout &input : inputs)
    input.strides = {};
  Result<std::vector<int64_t>> symbols = inferSymbols(shapesOnly, inputs);
  if (symbols)
    choosePackedStrides(signature, *symbols);
  return symbols;
}

bool fits(const InputSpec &spec, const BoundTensor &bound, const InputLayout &input) {
  // A loop beats the call of memcmp that `std::ranges::equal` makes for integers.
  return input.type == spec.type && std::ranges::equal(input.shape, bound.shape, std::equal_to()) &&
         hasStrides(input, bound.strides);
}

} // namespace opweld
