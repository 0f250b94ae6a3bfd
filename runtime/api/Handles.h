// What lies behind the C interface's modules and bindings.

#ifndef OPWELD_RUNTIME_API_HANDLES_H
#define OPWELD_RUNTIME_API_HANDLES_H

#include "opweld/runtime.h"
#include "runtime/Module.h"

namespace opweld::api {

using TensorInfos = std::vector<opweld_tensor_info>;

inline const opweld_tensor_info *entryOf(const TensorInfos &infos, size_t index) {
  return index < infos.size() ? &infos[index] : nullptr;
}

inline void setLayout(opweld_tensor_info &info, const BoundTensor &tensor) {
  info.rank = tensor.shape.size();
  info.shape = tensor.shape.data();
  info.strides = tensor.strides.data();
  info.bytes = tensor.bytes;
}

/// Shared by a module's handle and its bindings, so that they can be freed in any order.
class SharedModule {
public:
  SharedModule(Module module, SharedBytes bytes);
  SharedModule(const SharedModule &) = delete;
  SharedModule &operator=(const SharedModule &) = delete;

  const Module module;
  const SharedBytes bytes;
  TensorInfos inputs;
  TensorInfos outputs;

private:
  /// What the infos point to.
  struct Declared {
    BoundTensor layout;
    std::string shape;
  };

  opweld_tensor_info describe(const TensorSpec &spec, std::span<const SizeExpr> strides);

  std::vector<Declared> declared;
};

} // namespace opweld::api

struct opweld_module {
  std::shared_ptr<const opweld::api::SharedModule> shared;
};

struct opweld_binding {
  std::shared_ptr<const opweld::api::SharedModule> shared;
  std::shared_ptr<const opweld::Binding> bound;
  opweld::api::TensorInfos inputs;
  opweld::api::TensorInfos outputs;
};

#endif // OPWELD_RUNTIME_API_HANDLES_H
