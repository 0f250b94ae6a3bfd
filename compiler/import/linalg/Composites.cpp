#include "compiler/import/linalg/Composites.h"

#include "expanders/Expand.h"
#include "expanders/OpTable.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {

const OpRow &rowNamed(StringRef name) { return *findOp(name, OpKind::Composite); }

Tensor expandOp(const OpRow &row, ArrayRef<Tensor> inputs, ArrayRef<NamedAttribute> attrs,
                size_t output) {
  TensorBuilder &builder = inputs.front().builder();
  if (builder.failed())
    return builder.poison();
  Request request{.settings = builder.ops.getDictionaryAttr(attrs),
                  .outputs = {{inputs.front().element()}}};
  llvm::append_range(request.inputs, inputs);
  request.formats.assign(inputs.size(), kDefaultFormat);
  Results results = expand(builder, row, request, Outputs::Open).outputs;
  return builder.failed() ? builder.poison() : results[output];
}

} // namespace opweld::imports
