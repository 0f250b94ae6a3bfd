// A short reduction that is of no known kind, such as the search of a pooling window for its
// maximum.

#include "compiler/import/linalg/Reductions.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

/// The part of `x` that one iteration sees. `x` has no axes, or one for each loop.
Tensor partAt(Tensor x, ArrayRef<int64_t> axes, ArrayRef<Size> positions) {
  for (int64_t axis : axes)
    if (x.rank() != 0 && x.count(axis) != 1)
      x = sliceAlong(x, axis, positions[axis], 1);
  return x;
}

/// Turns the `values` of all accumulators into their next ones.
void importIteration(FunctionImporter &importer, ArrayRef<Accumulator> all, const Carried &carried,
                     ArrayRef<int64_t> axes, ArrayRef<Size> positions, Results &values) {
  FunctionImporter::Loops loops = *importer.loops();
  for (int64_t axis : axes)
    loops.extents[axis] = 1;
  FunctionImporter iteration = importer.nested();
  iteration.setLoops(loops);
  auto bringIn = [&](Value value) {
    if (carried.contains(value))
      return;
    Tensor x = importer.tensorOf(value);
    iteration.define(value, isa<TensorType>(value.getType()) ? x : partAt(x, axes, positions));
  };
  for (auto [accumulator, value] : llvm::zip(all, values))
    iteration.define(accumulator.current, value);
  Block *body = cast<BlockArgument>(all.front().current).getOwner();
  for (Operation &op : body->without_terminator())
    if (op.getNumResults() > 0 && carried.contains(op.getResult(0))) {
      llvm::for_each(op.getOperands(), bringIn);
      iteration.import(&op);
    }
  for (auto [accumulator, value] : llvm::zip(all, values)) {
    bringIn(accumulator.next);
    value = iteration.tensorOf(accumulator.next);
  }
}

} // namespace

std::optional<Tensor> importUnrolled(FunctionImporter &importer, const Accumulator &accumulator,
                                     ArrayRef<Accumulator> all, const Carried &carried) {
  const Axes &axes = accumulator.axes;
  Shape extents = importer.builder.symbols.resolve(importer.loops()->extents);
  Size count = 1;
  for (int64_t axis : axes)
    count *= extents[axis];
  if (!count.isConstant() || count.constant() > kMaxUnrolledIterations ||
      llvm::any_of(all, [&](const Accumulator &other) { return other.axes != axes; }))
    return std::nullopt;
  Results values = llvm::map_to_vector<4>(all, [](const Accumulator &x) { return x.initial; });
  for (int64_t number = 0; number < count.constant(); ++number) {
    Shape positions(extents.size());
    int64_t rest = number;
    for (int64_t axis : llvm::reverse(importer.loops()->axes))
      if (llvm::is_contained(axes, axis)) {
        positions[axis] = rest % extents[axis].constant();
        rest /= extents[axis].constant();
      }
    importIteration(importer, all, carried, axes, positions, values);
  }
  return values[&accumulator - all.data()];
}

} // namespace opweld::imports
