#include "runtime/PlanWriter.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

namespace opweld {
namespace {

using launcher::Array;
using launcher::SizeId;
using Access = launcher::Tensor::Access;

class PlanWriter {
public:
  explicit PlanWriter(const WeightLayout &weights) {
    plan.weightBytes = static_cast<int64_t>(weights.bytes);
    plan.preparedBytes = static_cast<int64_t>(weights.preparedBytes);
    for (uint64_t offset : weights.offsets)
      parameterOffsets.push_back(SizeExpr::constant(static_cast<int64_t>(offset)));
  }

  PlanBytes run(const Signature &signature, const Program &program, bool alignsInputs) {
    plan.symbolCount = signature.symbolCount;
    plan.inputCount = signature.inputs.size();
    plan.constantBytes = std::ssize(program.constants);
    std::vector<SizeExpr> symbols(signature.symbolCount);
    for (size_t number = 0; number < symbols.size(); ++number)
      idOf(symbols[number] = SizeExpr::symbol(number));

    std::vector<launcher::Tensor> tensors;
    tensors.reserve(signature.inputs.size() + signature.outputs.size());
    for (const InputSpec &input : signature.inputs)
      if (input.isSize)
        tensors.push_back({add(input.shape)});
      else
        tensors.push_back({add(input.shape), add(input.strides), byteSize(input.type),
                           alignsInputs ? scalarSize(input.type) : 1,
                           input.updated ? Access::Write : Access::Read});
    for (const OutputSpec &output : signature.outputs)
      tensors.push_back({add(output.shape), Array<SizeId>(), byteSize(output.type),
                         scalarSize(output.type),
                         output.kind == OutputSpec::Kind::Written ? Access::Write : Access::None});
    plan.tensors = append(tensors);
    plan.equalities = add(signature.equalities, [&](const Signature::Equality &equality) {
      return launcher::Equality{idOf(equality.left), idOf(equality.right)};
    });
    plan.launches = add(program.launches, [&](const Launch &launch) {
      return add(launch.calls, [&](const Call &call) { return flatten(call, program); });
    });
    std::vector<launcher::Check> checks;
    for (size_t launch = 0; launch < program.launches.size(); ++launch)
      for (const Check &check : program.launches[launch].checks)
        checks.push_back({launch, check.number, idOf(check.offset)});
    plan.checks = append(checks);
    plan.bufferCount += checks.size();
    plan.workspaceBytes = idOf(program.workspaceBytes);
    plan.sizes = append(sizes);
    std::memcpy(bytes.data(), &plan, sizeof plan);
    return {std::move(bytes)};
  }

private:
  template <typename T>
  static std::string_view bytesOf(const std::vector<T> &elements) {
    // Padding would make equal sizes differ, and object files vary from run to run.
    static_assert(std::has_unique_object_representations_v<T> && sizeof(T) % 8 == 0);
    return {reinterpret_cast<const char *>(elements.data()), elements.size() * sizeof(T)};
  }

  template <typename T>
  Array<T> append(const std::vector<T> &elements) {
    Array<T> array{bytes.size(), elements.size()};
    std::string_view added = bytesOf(elements);
    bytes.insert(bytes.end(), added.begin(), added.end());
    return array;
  }

  template <typename T, typename Convert, typename Flat = std::invoke_result_t<Convert, const T &>>
  Array<Flat> add(const std::vector<T> &items, Convert convert) {
    std::vector<Flat> elements;
    elements.reserve(items.size());
    for (const T &item : items)
      elements.push_back(convert(item));
    return append(elements);
  }

  Array<SizeId> add(const std::vector<SizeExpr> &exprs) {
    return add(exprs, [&](const SizeExpr &expr) { return idOf(expr); });
  }

  /// `expr` has to outlive the writing.
  SizeId idOf(const SizeExpr &expr) {
    auto [entry, isNew] = ids.try_emplace(bytesOf(expr.steps), sizes.size());
    if (isNew)
      sizes.push_back(append(expr.steps));
    plan.maxSteps = std::max(plan.maxSteps, expr.steps.size());
    return entry->second;
  }

  launcher::Buffer flatten(const BufferRef &buffer) {
    using enum BufferRef::Kind;
    if (buffer.kind == Input || buffer.kind == Output)
      return {(buffer.kind == Input ? 0 : plan.inputCount) + *asConstant(buffer.position),
              idOf(zero)};
    if (buffer.kind == Parameter)
      return {plan.weightsRegion(), idOf(parameterOffsets.at(*asConstant(buffer.position)))};
    if (buffer.kind == Prepared)
      return {plan.preparedRegion(), idOf(buffer.position)};
    return {buffer.kind == Workspace ? plan.workspaceRegion() : plan.constantsRegion(),
            idOf(buffer.position)};
  }

  launcher::Call flatten(const Call &call, const Program &program) {
    ++plan.callCount;
    plan.bufferCount += call.buffers.size();
    plan.parameterCount += call.parameters.size();
    return {call.function,
            program.functions[call.function].offset,
            add(call.buffers, [&](const BufferRef &buffer) { return flatten(buffer); }),
            add(call.parameters),
            idOf(call.tasks),
            idOf(call.work),
            idOf(call.scratchBytes),
            call.kernel};
  }

  const SizeExpr zero = SizeExpr::constant(0);
  std::vector<SizeExpr> parameterOffsets;
  launcher::Plan plan;
  std::vector<uint8_t> bytes = std::vector<uint8_t>(sizeof plan);
  std::vector<Array<SizeStep>> sizes;
  std::unordered_map<std::string_view, SizeId> ids;
};

} // namespace

WeightLayout layoutInFile(const ModuleImage &image) {
  WeightLayout layout{.bytes = image.weights.bytes, .preparedBytes = image.preparedBytes};
  for (const ParameterSpec &parameter : image.weights.parameters)
    layout.offsets.push_back(parameter.offset);
  return layout;
}

PackedWeights layoutFor(const ModuleImage &image, std::span<const Program> programs) {
  const std::vector<ParameterSpec> &parameters = image.weights.parameters;
  PackedWeights layout{{std::vector<uint64_t>(parameters.size()), 0, image.preparedBytes}};
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> placed;
  auto place = [&](size_t number) {
    const ParameterSpec &parameter = parameters[number];
    uint64_t to = (layout.bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
    auto [entry, isNew] = placed.try_emplace({parameter.offset, parameter.bytes}, to);
    layout.offsets[number] = entry->second;
    if (!isNew)
      return;
    layout.copies.push_back({parameter.offset, to, parameter.bytes});
    layout.bytes = to + parameter.bytes;
  };
  for (const Program &program : programs)
    for (const Launch &launch : program.launches)
      for (const Call &call : launch.calls)
        for (const BufferRef &buffer : call.buffers)
          if (buffer.kind == BufferRef::Kind::Parameter)
            place(*asConstant(buffer.position));
  return layout;
}

PlanBytes writePlan(const Signature &signature, const Program &program, bool alignsInputs,
                    const WeightLayout &weights) {
  return PlanWriter(weights).run(signature, program, alignsInputs);
}

} // namespace opweld
