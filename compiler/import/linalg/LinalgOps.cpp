// Every structured op of linalg, named or generic, by its indexing maps and its body.

#include "compiler/import/linalg/Reductions.h"
#include "expanders/Expand.h"
#include "expanders/Images.h"
#include "expanders/OpTable.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

/// The loop of each result of `map`, or -1 where that is no plain loop.
Axes loopsOf(AffineMap map) {
  return llvm::map_to_vector<4>(map.getResults(), [](AffineExpr result) {
    auto loop = dyn_cast<AffineDimExpr>(result);
    return loop ? int64_t(loop.getPosition()) : -1;
  });
}

class StructuredOpImporter {
public:
  StructuredOpImporter(FunctionImporter &importer, linalg::LinalgOp op)
      : importer(importer), builder(importer.builder), op(op), maps(op.getIndexingMapsArray()),
        operands(importer.tensorsOf(op->getOperands())), location(builder.location) {}

  void run();

private:
  void findExtents();
  std::optional<Axes> convolutionLoops();
  void orderLoops();
  Tensor read(unsigned operand);
  Axes axesOf(Value value);
  Accumulator accumulatorOf(unsigned result);
  Carried importBody(ArrayRef<Accumulator> accumulators);
  void defineResult(unsigned result, Tensor y);

  FunctionImporter &importer;
  TensorBuilder &builder;
  linalg::LinalgOp op;
  SmallVector<AffineMap> maps;
  Results operands;
  Location location;
  /// By the op's own numbers of its loops.
  Shape extents;
  FunctionImporter::Loops loops;
  /// Whether it is a channels-first convolution, whose loops have the channels last.
  bool hasTransposed = false;
};

void StructuredOpImporter::findExtents() {
  SmallVector<std::optional<Size>> found(op.getNumLoops());
  for (auto [x, map] : llvm::zip(operands, maps))
    for (auto [loop, size] : llvm::zip(loopsOf(map), x.shape()))
      if (loop >= 0 && (!found[loop] || (size.isConstant() && !found[loop]->isConstant())))
        found[loop] = size;
  for (const std::optional<Size> &extent : found) {
    if (!extent)
      builder.decline("no operand has loop {0} as an axis of its own", extents.size());
    extents.push_back(extent.value_or(1));
  }
  for (auto [number, x, map] : llvm::enumerate(operands, maps)) {
    Shape shape = x.shape();
    for (auto [loop, size] : llvm::zip(loopsOf(map), shape))
      size = loop >= 0 ? extents[loop] : size;
    x = expectShape(x, shape, "operand " + Twine(number), "the op");
  }
  extents = builder.symbols.resolve(extents);
}

/// For the maps of a convolution of x [N, C, S...] with w [O, C, K...] into [N, O, S...], the loops
/// in the order N, S..., O, K..., C.
std::optional<Axes> StructuredOpImporter::convolutionLoops() {
  if (op.getNumDpsInputs() < 2 || op->getNumResults() != 1)
    return std::nullopt;
  Axes x = loopsOf(maps[0]);
  Axes w = loopsOf(maps[1]);
  Axes y = loopsOf(maps.back());
  if (y.size() < 3 || x.size() != y.size() || w.size() != y.size() || x[0] != y[0] ||
      x[1] != w[1] || w[0] != y[1])
    return std::nullopt;
  std::rotate(y.begin() + 1, y.begin() + 2, y.end());
  Axes order = y;
  order.append(w.begin() + 2, w.end());
  order.push_back(w[1]);
  Axes all = axisRange(0, op.getNumLoops());
  if (!std::ranges::is_permutation(order, all))
    return std::nullopt;
  for (size_t axis = 2; axis < w.size(); ++axis)
    if (AffineExpr pixel = maps[0].getResult(axis);
        !pixel.isFunctionOfDim(y[axis - 1]) || !pixel.isFunctionOfDim(w[axis]))
      return std::nullopt;
  return order;
}

/// The order of a sum follows the shape of what is summed, and is fastest along memory. So a
/// reduction takes the order of an input that spans all loops. Otherwise the first result decides.
void StructuredOpImporter::orderLoops() {
  auto spansAll = [&](AffineMap map) {
    // Some exporters write 0 in place of a loop whose extent is 1.
    bool hasZeros = llvm::any_of(map.getResults(), llvm::IsaPred<AffineConstantExpr>);
    return llvm::all_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
      return (hasZeros && extents[loop] == 1) || llvm::is_contained(loopsOf(map), loop);
    });
  };
  AffineMap leader = maps[op.getNumDpsInputs()];
  if (auto *wide = llvm::find_if(maps, spansAll); !spansAll(leader) && wide != maps.end())
    leader = *wide;
  std::optional<Axes> transposed = convolutionLoops();
  hasTransposed = transposed.has_value();
  if (hasTransposed) {
    operands[0] = storedForProduct(operands[0]);
    operands[1] = storedAsFilters(operands[1], 1);
  }
  Axes order = transposed.value_or(loopsOf(leader));
  llvm::append_range(order, axisRange(0, op.getNumLoops()));
  loops.axes.assign(op.getNumLoops(), -1);
  for (int64_t loop : order)
    if (loop >= 0 && loops.axes[loop] < 0) {
      loops.axes[loop] = std::ssize(loops.extents);
      loops.extents.push_back(extents[loop]);
    }
  if (!isa<linalg::GenericOp, linalg::MapOp, linalg::ReduceOp>(op))
    loops.location = location;
}

Tensor StructuredOpImporter::read(unsigned operand) {
  AffineMap map = maps[operand];
  auto linears =
      llvm::map_to_vector(loops.axes, [](int64_t axis) { return Linear{0, {{axis, 1}}}; });
  SmallVector<Coordinate> coordinates;
  for (AffineExpr result : map.getResults()) {
    if (std::optional<Linear> linear = Linear::of(result, linears, map.getNumDims())) {
      coordinates.emplace_back(*linear);
      continue;
    }
    auto positions = llvm::map_to_vector(
        loops.axes, [&](int64_t axis) { return positionAlong(builder, loops.extents, axis); });
    coordinates.emplace_back(evaluate(builder, result, positions, map.getNumDims()));
  }
  return readAt(operands[operand], coordinates, loops.extents);
}

Axes StructuredOpImporter::axesOf(Value value) {
  Axes axes;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    if (source.getParentBlock() != op.getBlock())
      continue;
    if (auto argument = dyn_cast<BlockArgument>(source)) {
      for (auto [loop, axis] : llvm::enumerate(loops.axes))
        if (maps[argument.getArgNumber()].isFunctionOfDim(loop))
          axes.push_back(axis);
    } else if (auto index = source.getDefiningOp<linalg::IndexOp>()) {
      axes.push_back(loops.axes[index.getDim()]);
    } else {
      source.getDefiningOp()->walk(
          [&](Operation *inner) { sources.insert_range(inner->getOperands()); });
    }
  }
  return axes;
}

Accumulator StructuredOpImporter::accumulatorOf(unsigned result) {
  unsigned operand = op.getNumDpsInputs() + result;
  Axes kept = loopsOf(maps[operand]);
  for (auto [loop, size] : llvm::zip(kept, operands[operand].shape()))
    if (size != 1 && (loop < 0 || llvm::count(kept, loop) > 1))
      builder.decline("the map of result {0} must name a loop of its own for each axis that is "
                      "longer than 1",
                      result);
  Block *body = op.getBlock();
  Accumulator accumulator{{operand < body->getNumArguments() ? body->getArgument(operand) : Value(),
                           body->getTerminator()->getOperand(result), read(operand)}};
  accumulator.axesOf = [this](Value value) { return axesOf(value); };
  Axes ones;
  for (auto [loop, axis, type] : llvm::enumerate(loops.axes, op.getIteratorTypesArray()))
    if (!llvm::is_contained(kept, loop) &&
        (extents[loop] != 1 || type == utils::IteratorType::reduction))
      (extents[loop] == 1 ? ones : accumulator.axes).push_back(axis);
  // Loops of extent 1 set the order of a sum too. If there are no others, any body will do.
  if (!accumulator.axes.empty() || isPlainSum(accumulator))
    llvm::append_range(accumulator.axes, ones);
  llvm::sort(accumulator.axes);
  return accumulator;
}

/// Gives the values that depend on earlier iterations, which it leaves out.
Carried StructuredOpImporter::importBody(ArrayRef<Accumulator> accumulators) {
  Block *body = op.getBlock();
  for (BlockArgument input : body->getArguments().take_front(op.getNumDpsInputs()))
    if (!input.use_empty())
      importer.define(input, read(input.getArgNumber()));
  Carried running;
  for (const Accumulator &accumulator : accumulators)
    if (accumulator.current && accumulator.axes.empty())
      importer.define(accumulator.current, accumulator.initial);
    else if (accumulator.current)
      running.insert(accumulator.current);
  return importUncarried(importer, *body, running);
}

void StructuredOpImporter::defineResult(unsigned result, Tensor y) {
  unsigned operand = op.getNumDpsInputs() + result;
  Shape shape = operands[operand].shape();
  if (hasTransposed && y.rank() != 0) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    y = reshape(y, y.sizes(axisRange(0, std::ssize(shape))));
    return importer.define(op->getResult(result), asImage(broadcast(y, shape)));
  }
  Axes targets(loops.axes.size());
  for (auto [target, loop] : llvm::enumerate(loopsOf(maps[operand])))
    if (loop >= 0)
      targets[loops.axes[loop]] = int64_t(target);
  if (y.rank() != 0)
    y = placeAxes(y, targets, std::ssize(shape));
  importer.define(op->getResult(result), broadcast(y, shape));
}

void StructuredOpImporter::run() {
  if (llvm::any_of(maps, [](AffineMap map) { return map.getNumSymbols() != 0; }))
    builder.decline("an indexing map with symbols is not supported");
  if (!builder.failed())
    findExtents();
  if (builder.failed())
    return;
  orderLoops();
  SmallVector<Accumulator> accumulators;
  for (unsigned result = 0; result < op->getNumResults(); ++result)
    accumulators.push_back(accumulatorOf(result));
  importer.setLoops(loops);
  Carried carried = importBody(accumulators);
  for (auto [result, accumulator] : llvm::enumerate(accumulators)) {
    if (builder.failed() || op->getResult(result).use_empty())
      continue;
    builder.location = location;
    defineResult(result, accumulator.axes.empty()
                             ? importer.tensorOf(accumulator.next)
                             : importReduction(importer, accumulator, accumulators, carried));
  }
  importer.setLoops(std::nullopt);
}

void importSoftmax(FunctionImporter &importer, linalg::SoftmaxOp op) {
  TensorBuilder &builder = importer.builder;
  Tensor output = importer.tensorOf(op.getOutput());
  Tensor x =
      expectShape(importer.tensorOf(op.getInput()), output.shape(), "the input", "the output");
  if (builder.failed() || op->getNumResults() != 1)
    return;
  Shape shape = x.shape();
  NamedAttribute axis("axis", op.getDimensionAttr());
  Request request{{x},
                  {kDefaultFormat},
                  builder.ops.getDictionaryAttr(axis),
                  {{elementFor(op->getResult(0).getType()), {shape.begin(), shape.end()}}}};
  for (Tensor y : emit(builder, *findOp("Softmax", OpKind::Composite), request).outputs)
    importer.define(op->getResult(0), y);
}

} // namespace

bool importLinalgOp(FunctionImporter &importer, Operation *op) {
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    importer.defineIndex(index, importer.loops()->axes[index.getDim()]);
  else if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    importSoftmax(importer, softmax);
  else if (auto structured = dyn_cast<linalg::LinalgOp>(op); structured && op->getNumResults() > 0)
    StructuredOpImporter(importer, structured).run();
  else
    return false;
  return true;
}

} // namespace opweld::imports
