// Copies `gk` ops into the graph, with the graph's sizes in place of their function's symbols.

#include "compiler/import/linalg/FunctionImporter.h"
#include "expanders/Expand.h"
#include "expanders/OpTable.h"
#include "expanders/Update.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

Shape translate(FunctionImporter &importer, ArrayRef<Size> sizes) {
  return llvm::map_to_vector<4>(sizes, [&](const Size &size) { return importer.translate(size); });
}

Shape resultShape(FunctionImporter &importer, ArrayRef<Size> declared) {
  return importer.requireNonNegative(translate(importer, declared));
}

/// A symbol that is new here stands for whatever size the composite gives, which may depend on
/// the attrs that are passed on to it.
Declared declare(FunctionImporter &importer, Value result) {
  Shape own = gk::shapeOf(result);
  Shape bound = llvm::map_to_vector<4>(
      own, [&](const Size &size) { return importer.isUnbound(size) ? Size(1) : size; });
  Declared declared{gk::elementOf(result)};
  for (auto [written, size] : llvm::zip(own, resultShape(importer, bound)))
    declared.shape.push_back(importer.isUnbound(written) ? std::nullopt : std::optional(size));
  return declared;
}

/// In `with {axis = @axes}`, `@axes` is that attr of the user's op.
DictionaryAttr settingsOf(FunctionImporter &importer, gk::CompositeOp op) {
  NamedAttrList settings;
  for (NamedAttribute attr : NamedAttrList(op.getSettingsAttr())) {
    auto name = dyn_cast<FlatSymbolRefAttr>(attr.getValue());
    if (!name)
      settings.push_back(attr);
    else if (importer.settings && importer.settings.contains(name.getValue()))
      settings.append(attr.getName(), importer.settings.get(name.getValue()));
    else
      importer.builder.fail("{0} is {1}, but no argument with gk.attr has that name",
                            attr.getName().strref(), Attribute(name));
  }
  return settings.getDictionary(op.getContext());
}

void importComposite(FunctionImporter &importer, gk::CompositeOp op) {
  TensorBuilder &builder = importer.builder;
  const OpRow *row = findOp(op.getCallee(), OpKind::Composite, importer.userOps);
  if (!row)
    builder.decline("{0}", whyUnsupported(op.getCallee(), importer.userOps));
  Request request{.inputs = importer.tensorsOf(op.getInputs()),
                  .settings = settingsOf(importer, op)};
  for (Value y : op.getOutputs())
    request.outputs.push_back(declare(importer, y));
  if (builder.failed())
    return;
  Results results = expandComposite(builder, *row, op, std::move(request));
  for (auto [value, y] : llvm::zip(op.getOutputs(), results))
    importer.define(value, y);
}

Tensor copy(TensorBuilder &builder, Operation *op, ArrayRef<Tensor> x, ArrayRef<Size> shape) {
  Type type = builder.typeOf(shape, gk::elementOf(op->getResult(0)));
  if (!type)
    return builder.poison();
  Operation *twin = builder.ops.cloneWithoutRegions(*op);
  twin->setLoc(builder.location);
  twin->setOperands(llvm::map_to_vector(x, [](Tensor operand) { return operand.value(); }));
  twin->getResult(0).setType(type);
  return {builder, twin->getResult(0)};
}

/// An op that is right only for some sizes is built anew, which checks them.
Tensor importPrimitive(FunctionImporter &importer, Operation *op) {
  TensorBuilder &builder = importer.builder;
  if (isa<gk::KernelOp, gk::PlaceholderOp>(op))
    return builder.decline("this op is supported only in a graph of nothing but gk ops");
  Results x = importer.tensorsOf(op->getOperands());
  Shape shape = resultShape(importer, gk::shapeOf(op->getResult(0)));
  if (builder.failed())
    return builder.poison();
  return llvm::TypeSwitch<Operation *, Tensor>(op)
      .Case([&](gk::ReshapeOp) { return reshape(x[0], shape); })
      .Case([&](gk::TopKOp) { return topK(x[0], shape.back()); })
      .Case([&](gk::SizeOp size) {
        return indexOf(builder, importer.translate(size.getValue().getValue()));
      })
      .Case([&](gk::PadOp padding) {
        return pad(x[0], translate(importer, padding.getOffsets().getValues()), shape,
                   padding.getFill());
      })
      .Case([&](gk::SliceOp part) {
        SmallVector<Walk> walks;
        for (auto [axis, size, step] : llvm::zip(part.getAxes(), shape, part.getSteps()))
          walks.push_back({axis, size, step});
        return slice(x[0], translate(importer, part.getOffsets().getValues()), walks);
      })
      .Case([&](gk::UpdateOp partial) {
        return updateLike(partial, x, [&](const Size &size) { return importer.translate(size); });
      })
      .Default([&](Operation *) { return copy(builder, op, x, shape); });
}

} // namespace

bool importGkOp(FunctionImporter &importer, Operation *op) {
  if (!isa<gk::GkDialect>(op->getDialect()))
    return false;
  if (auto composite = dyn_cast<gk::CompositeOp>(op))
    importComposite(importer, composite);
  else
    importer.define(op->getResult(0), importPrimitive(importer, op));
  return true;
}

} // namespace opweld::imports
