#include "runtime/api/Handles.h"

#include <algorithm>

namespace opweld::api {
namespace {

// In this arithmetic, what is unknown or overflows is `OPWELD_DYNAMIC`.

int64_t add(int64_t a, int64_t b) {
  return a < 0 || b < 0 || __builtin_add_overflow(a, b, &a) ? OPWELD_DYNAMIC : a;
}

int64_t mul(int64_t a, int64_t b) {
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &a) ? OPWELD_DYNAMIC : a;
}

int64_t valueOf(const SizeExpr &expr) {
  return std::max(asConstant(expr).value_or(OPWELD_DYNAMIC), OPWELD_DYNAMIC);
}

BoundTensor knownLayout(const TensorSpec &spec, std::span<const SizeExpr> strides) {
  size_t rank = spec.shape.size();
  BoundTensor tensor{std::vector<int64_t>(rank), std::vector<int64_t>(rank)};
  int64_t dense = 1;
  int64_t spanned = 1;
  for (size_t axis = rank; axis-- > 0;) {
    tensor.shape[axis] = valueOf(spec.shape[axis]);
    tensor.strides[axis] = strides.empty() ? dense : valueOf(strides[axis]);
    dense = mul(dense, tensor.shape[axis]);
    if (tensor.shape[axis] != 1)
      spanned = add(spanned, mul(tensor.shape[axis] - 1, tensor.strides[axis]));
  }
  if (std::ranges::count(tensor.shape, 0) == 0)
    tensor.bytes = mul(spanned, byteSize(spec.type));
  return tensor;
}

opweld_role roleOf(OutputSpec::Kind kind) {
  if (kind == OutputSpec::Kind::Written)
    return OPWELD_WRITTEN;
  return kind == OutputSpec::Kind::Alias ? OPWELD_ALIAS : OPWELD_PLACEHOLDER;
}

} // namespace

SharedModule::SharedModule(Module module, SharedBytes bytes)
    : module(std::move(module)), bytes(std::move(bytes)) {
  const Signature &signature = this->module.signature();
  // The infos point into it, so it must not grow later.
  declared.reserve(signature.inputs.size() + signature.outputs.size());
  for (const InputSpec &spec : signature.inputs) {
    inputs.push_back(describe(spec, spec.strides));
    inputs.back().role = spec.updated ? OPWELD_UPDATED : OPWELD_READ;
    if (spec.isSize) {
      inputs.back().role = OPWELD_SIZE;
      inputs.back().bytes = 0;
    }
  }
  for (const OutputSpec &spec : signature.outputs) {
    outputs.push_back(describe(spec, {}));
    outputs.back().role = roleOf(spec.kind);
    outputs.back().input = spec.input;
  }
}

opweld_tensor_info SharedModule::describe(const TensorSpec &spec,
                                          std::span<const SizeExpr> strides) {
  declared.push_back({knownLayout(spec, strides), listToString(spec.shape)});
  opweld_tensor_info info{.name = spec.name.c_str(),
                          .dtype = static_cast<opweld_dtype>(spec.type),
                          .declared_shape = declared.back().shape.c_str()};
  setLayout(info, declared.back().layout);
  return info;
}

} // namespace opweld::api
