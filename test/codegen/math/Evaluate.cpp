#include "test/codegen/math/Evaluate.h"

#include "test/Baseline.h"
#include "test/Catch.h"

#include <cmath>
#include <cstring>
#include <sstream>

namespace opweld::test {

using Bytes = std::vector<char>;

OneOp uniformOp(const std::string &kind, const Element &type, size_t count) {
  return {kind, std::vector<Input>(count, {type}), type};
}

static Bytes pack(const Element &type, const Column &column) {
  Bytes bytes(column.size() * type.bytes());
  for (size_t i = 0; i < column.size(); ++i) {
    uint64_t pattern = type.encode(column[i]);
    std::memcpy(&bytes[i * type.bytes()], &pattern, type.bytes());
  }
  return bytes;
}

static uint64_t patternAt(const Element &type, const Bytes &bytes, size_t i) {
  uint64_t pattern = 0;
  std::memcpy(&pattern, &bytes[i * type.bytes()], type.bytes());
  return pattern;
}

/// Such as "pow f32 f32 -> f32 on 0x8p-2 0xcp-2 gives 0x8p+0".
static std::string describe(const OneOp &op, const std::vector<Column> &operands, size_t i,
                            Number result) {
  std::ostringstream text;
  text << std::hexfloat << op.kind;
  for (const Input &input : op.inputs)
    text << (input.constant ? " constant " : " ") << input.type.name;
  text << " -> " << op.result.name << " on";
  for (const Column &column : operands)
    text << ' ' << column[i];
  text << " gives " << result;
  return text.str();
}

/// Runs `op` on the first `count` elements, `length` at a time.
static Bytes run(const OneOp &op, std::vector<Bytes> &inputs, size_t count, size_t length,
                 const std::string &arch) {
  Kernel kernel = compileKernel(op, length, arch);
  Bytes output(count * op.result.bytes());
  for (size_t i = 0; i < count; i += length) {
    std::vector<void *> buffers;
    buffers.reserve(inputs.size());
    for (size_t k = 0; k < inputs.size(); ++k)
      buffers.push_back(&inputs[k][i * op.inputs[k].type.bytes()]);
    kernel(buffers, &output[i * op.result.bytes()]);
  }
  return output;
}

Column evaluate(const OneOp &op, const std::vector<Column> &operands) {
  size_t count = operands.front().size();
  std::vector<Bytes> inputs;
  inputs.reserve(operands.size());
  for (size_t k = 0; k < operands.size(); ++k)
    inputs.push_back(pack(op.inputs[k].type, operands[k]));

  Bytes native = run(op, inputs, count, count, "");
  Column results;
  for (size_t i = 0; i < count; ++i)
    results.push_back(op.result.decode(patternAt(op.result, native, i)));

  auto requireSame = [&](const char *variant, const Bytes &other) {
    for (size_t i = 0; i < other.size() / op.result.bytes(); ++i) {
      uint64_t pattern = patternAt(op.result, other, i);
      bool areNan = std::isnan(results[i]) && std::isnan(op.result.decode(pattern));
      if (pattern != patternAt(op.result, native, i) && !areNan)
        FAIL(describe(op, operands, i, results[i]) << ", but " << variant << " has " << pattern);
    }
  };
  requireSame(opweld::test::kBaseline, run(op, inputs, count, count, opweld::test::kBaseline));
  requireSame("one element", run(op, inputs, std::min<size_t>(count, 2000), 1, ""));
  return results;
}

void requireExact(const OneOp &op, const std::vector<Column> &operands,
                  const Reference &reference) {
  Column results = evaluate(op, operands);
  for (size_t i = 0; i < results.size(); ++i) {
    Number expected = op.result.round(reference(operands.front()[i], operands.back()[i]));
    if (!isSame(results[i], expected))
      FAIL(describe(op, operands, i, results[i]) << ", not " << std::hexfloat << expected);
  }
  SUCCEED();
}

/// An infinity counts as the first number past the largest.
static Number ulpError(const Element &type, Number result, Number exact) {
  if (std::isnan(result) || !std::isfinite(exact) || exact == 0)
    return isSame(result, exact) ? 0 : kInfinity;
  if (std::signbit(result) != std::signbit(exact))
    return kInfinity;
  Number end = std::ldexp(1.0L, type.maxExponent() + 1);
  return std::abs(std::min(std::abs(result), end) - std::min(std::abs(exact), end)) /
         type.ulp(exact);
}

void requireWithin(Number bound, const OneOp &op, const std::vector<Column> &operands,
                   const Reference &reference) {
  Column results = evaluate(op, operands);
  Number largestError = 0;
  size_t worst = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    Number exact = reference(operands.front()[i], operands.back()[i]);
    if (Number error = ulpError(op.result, results[i], exact); error > largestError) {
      largestError = error;
      worst = i;
    }
  }
  INFO(describe(op, operands, worst, results[worst]));
  CHECK(largestError <= bound);
}

} // namespace opweld::test
