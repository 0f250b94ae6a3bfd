#include "codegen/cuda/scatter/Scatter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {

Lanes Scatter::toPayload(Value element) const {
  Lanes stored(e.b, emitEncode(e.b, element, node.type));
  return (stored.isFloat() ? stored.bits() : stored).asUnsigned();
}

Value Scatter::fromPayload(Lanes payload) const {
  Value bits = payload.toInteger(8 * byteWidth(node.type)).value();
  Value stored = e.b.createOrFold<arith::BitcastOp>(storageType(node.type), bits);
  return emitDecode(e.b, stored, node.type);
}

void Scatter::store(const Point &line, const Int &row, Value result) const {
  Point point = e.enter(line, op.axes.results, row, to.rows);
  point.values[e.body.serials().front()] = result;
  e.storeAt(point, e.body.storesOver(node.axes));
}

Sort sortOfScatter(const Destinations &to, const Node &scatter, const Size &isTaken) {
  Sort sort = to.sort(isTaken);
  if (!to.columns.empty())
    return sort;
  sort.entryBytes = entryBytesFor(scatter.type);
  sort.payloadAt = [to](Emitter &e, const Int &line, const Int &position) {
    Scatter own(e, to);
    Point point = to.enterPosition(e, to.enterLine(e, line), position);
    return own.toPayload(own.sourceAt(point));
  };
  return sort;
}

Size isSparse(const Destinations &to) {
  constexpr int64_t kResultsPerElement = 4;
  return to.columns.empty() ? exceeds(to.rows, kResultsPerElement * to.length) : 0;
}

void addFill(Steps &steps, const Destinations &to, const Size &isTaken) {
  steps.addThreads("fill", isTaken * to.threadsFor(to.rows), [to](Emitter &e, const Int &thread) {
    Scatter scatter(e, to);
    Destinations::Place place = to.placeInTensor(e, thread, e.size(to.rows));
    scatter.store(place.point, place.item, scatter.identity());
  });
}

} // namespace opweld::codegen::cuda
