// `tm_tensor.scan`, with f as its body:
//
//   inclusive:  y[0] = x[0]         y[i] = f(y[i − 1], x[i])
//   exclusive:  y[0] = accumulator  y[i] = f(y[i − 1], x[i − 1])
//
// The accumulator ends as the last result of f.

#include "compiler/import/linalg/Reductions.h"
#include "compiler/import/linalg/tm_tensor/Importers.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {

Results importScan(FunctionImporter &importer, tm_tensor::ScanOp op) {
  TensorBuilder &builder = importer.builder;
  Location location = builder.location;
  auto axis = int64_t(op.getDimension());
  Tensor x = expectShape(importer.tensorOf(op.getIns().front()),
                         importer.tensorOf(op.getOuts().front()).shape(), "x", "y");
  if (builder.failed())
    return {};
  Shape others = x.shape();
  others.erase(others.begin() + axis);
  Tensor accumulator =
      expectShape(importer.tensorOf(op.getOuts().back()), others, "the accumulator", "x");
  // A gather, unlike a slice, allows for an empty axis.
  Tensor first = op.getInclusive() ? take(x, indexOf(builder, 0), axis) : accumulator;

  Block *body = op.getBody();
  RunningValue running{body->getArgument(0), yieldedBy(body), insertAxes(first, axis)};
  importer.setLoops(FunctionImporter::Loops{x.shape(), x.axesFrom(0), location});
  importer.define(body->getArgument(1), x);
  Carried carried = importUncarried(importer, *body, {running.current});
  auto fold = [&](gk::ReduceKind kind, Tensor initial, Tensor terms) {
    if (!op.getInclusive())
      return withInitial(kind, initial,
                         scan(kind, broadcast(terms, x.shape()), axis, /*isExclusive=*/true));
    if (terms.value() != x.value() || initial.value() != running.initial.value())
      terms = select(equal(positionAlong(builder, x.shape(), axis), 0), initial, terms);
    return scan(kind, broadcast(terms, x.shape()), axis);
  };
  std::optional<Tensor> y = importFold(importer, running, carried, fold);
  if (!y)
    return {builder.decline("the body must take a sum, product, maximum or minimum")};
  y = broadcast(*y, x.shape());
  Tensor last = indexOf(builder, x.count(axis) - 1);
  return {*y, select(0 < last, take(*y, last, axis), accumulator)};
}

} // namespace opweld::imports
