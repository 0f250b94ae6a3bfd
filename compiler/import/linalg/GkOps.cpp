// Copies `gk` ops into the graph, with the graph's sizes in place of their function's symbols.

#include "compiler/import/linalg/FunctionImporter.h"
#include "expanders/Expand.h"
#include "expanders/OpTable.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

Shape translate(FunctionImporter &importer, ArrayRef<Size> sizes) {
  return llvm::map_to_vector<4>(sizes, [&](const Size &size) { return importer.translate(size); });
}

Shape resultShape(FunctionImporter &importer, Value result) {
  Shape shape = translate(importer, gk::shapeOf(result));
  for (const Size &size : shape)
    if (!requireAtMost(importer.builder, 0, size))
      importer.builder.fail("a tensor would have the shape {0}", gk::toString(shape));
  return shape;
}

void importComposite(FunctionImporter &importer, gk::CompositeOp op) {
  TensorBuilder &builder = importer.builder;
  const OpRow *row = findOp(op.getCallee(), OpKind::Composite, importer.userOps);
  if (!row)
    builder.decline("{0}", whyUnsupported(op.getCallee(), importer.userOps));
  auto shapes =
      llvm::map_to_vector(op.getOutputs(), [&](Value y) { return resultShape(importer, y); });
  Results inputs = importer.tensorsOf(op.getInputs());
  if (builder.failed())
    return;
  Results results = expandComposite(builder, *row, op, inputs, shapes);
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
  Shape shape = resultShape(importer, op->getResult(0));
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
