#include "compiler/import/linalg/FunctionImporter.h"

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/Dialects.h"
#include "compiler/import/linalg/Ranges.h"
#include "expanders/ElementTypes.h"
#include "ir/Ops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

Size integerOf(Attribute element) {
  auto integer = cast<IntegerAttr>(element);
  bool isSigned = !isBool(integer.getType()) && !integer.getType().isUnsignedInteger();
  return isSigned ? integer.getValue().getSExtValue() : int64_t(integer.getValue().getZExtValue());
}

/// Erases the unused ops that were emitted after `last`, which is null at the start of a block.
void eraseUnused(OpBuilder &ops, Operation *last, ArrayRef<Tensor> results) {
  DenseSet<Operation *> kept;
  for (const Tensor &result : results)
    kept.insert(result.value().getDefiningOp());
  Block::iterator first = last ? std::next(last->getIterator()) : ops.getBlock()->begin();
  auto emitted = llvm::make_pointer_range(llvm::make_range(first, ops.getInsertionPoint()));
  SmallVector<Operation *> inOrder(emitted);
  for (Operation *op : llvm::reverse(inOrder))
    if (op->use_empty() && !kept.contains(op))
      op->erase();
}

} // namespace

Type elementFor(Type type) {
  Type element = isa<TensorType>(type) ? getElementTypeOrSelf(type) : type;
  if (element.isIndex() || element.isSignedInteger())
    element = IntegerType::get(type.getContext(),
                               element.isIndex() ? 64 : element.getIntOrFloatBitWidth());
  return element.isIntOrFloat() && gk::isGraphTensor(gk::tensorType({}, element)) ? element
                                                                                  : Type();
}

bool checkType(TensorBuilder &builder, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!elementFor(type) || isa<UnrankedTensorType>(type) ||
      (tensor && tensor.getEncoding() && !isa<gk::SizesAttr>(tensor.getEncoding())))
    builder.decline("the type {0} is not supported; expected a dense, ranked tensor of i1, i8 to "
                    "i64, ui8 to ui64, index, f16, bf16, f32 or f64",
                    type);
  else if (tensor && tensor.getEncoding() && !gk::isGraphTensor(tensor.clone(elementFor(type))))
    builder.fail("the type {0} must have a run-time size in its #gk.sizes for each '?'", type);
  return !builder.failed();
}

SmallVector<std::optional<Size>> declaredSizes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return {};
  if (tensor.getEncoding())
    return llvm::to_vector_of<std::optional<Size>>(gk::shapeOf(type));
  return llvm::map_to_vector(tensor.getShape(), [](int64_t size) {
    return ShapedType::isDynamic(size) ? std::nullopt : std::optional<Size>(size);
  });
}

Size FunctionImporter::Loops::hasIterations() const {
  Size least = 1;
  for (const Size &extent : extents)
    least = gk::min(least, extent);
  return least;
}

FunctionImporter FunctionImporter::nested() const {
  FunctionImporter inner(builder, userOps, caller, settings);
  inner.checks = checks;
  return inner;
}

Size FunctionImporter::translate(const Size &size) {
  return size.substitute([&](unsigned number) {
    auto found = symbols.find(number);
    if (found != symbols.end())
      return builder.symbols.resolve(found->second);
    builder.fail("no argument has s{0} as a size", number);
    return Size(1);
  });
}

void FunctionImporter::bindSymbols(Type type, Tensor x) {
  SmallVector<std::optional<Size>> declared = declaredSizes(type);
  for (auto [size, actual] : llvm::zip(declared, x.shape()))
    if (std::optional<unsigned> number = size ? size->asSymbol() : std::nullopt)
      symbols.try_emplace(*number, actual);
}

Shape FunctionImporter::expectedShape(Type type, Tensor x) {
  Shape actual = x.shape();
  Shape shape;
  for (const std::optional<Size> &size : declaredSizes(type))
    shape.push_back(size ? translate(*size) : actual[shape.size()]);
  return shape;
}

void FunctionImporter::define(Value value, Tensor x) {
  if (builder.failed())
    return;
  if (auto type = dyn_cast<RankedTensorType>(value.getType())) {
    assert(x.rank() == type.getRank() && "the op's verifier has checked the ranks");
    bindSymbols(type, x);
    x = expectShape(x, expectedShape(type, x), "the result", "its type");
  }
  tensors[value] = x;
}

void FunctionImporter::forget(Value value) {
  tensors.erase(value);
  knownSizes.erase(value);
  linears.erase(value);
}

Tensor FunctionImporter::tensorOf(Value value) {
  auto found = tensors.find(value);
  if (found != tensors.end())
    return found->second;
  return builder.decline("it reads the running value of a reduction, which is not supported");
}

Results FunctionImporter::tensorsOf(ValueRange values) {
  return llvm::map_to_vector<4>(values, [&](Value value) { return tensorOf(value); });
}

void FunctionImporter::defineSizes(Value value, Tensor x, ArrayRef<Size> sizes) {
  define(value, x);
  knownSizes[value] = Shape(sizes);
}

std::optional<Shape> FunctionImporter::sizesOf(Value value) {
  if (auto found = knownSizes.find(value); found != knownSizes.end())
    return builder.symbols.resolve(found->second);
  auto found = tensors.find(value);
  if (builder.failed() || found == tensors.end() || isFloat(found->second.element()))
    return std::nullopt;
  Tensor x = found->second;
  Size count = isa<TensorType>(value.getType()) ? x.count() : 1;
  if (!count.isConstant() || count.constant() > int64_t(kMaxAxes))
    return std::nullopt;
  if (TypedAttr splat = gk::splatOf(x.value()))
    return Shape(count.constant(), integerOf(splat));
  auto constant = x.value().getDefiningOp<gk::ConstantOp>();
  if (!constant || !isa<TensorType>(value.getType()))
    return std::nullopt;
  return llvm::map_to_vector<4>(constant.getValue().getValues<Attribute>(), integerOf);
}

std::optional<Size> FunctionImporter::sizeOf(Value value) {
  std::optional<Shape> sizes = isa<TensorType>(value.getType()) ? std::nullopt : sizesOf(value);
  return sizes ? std::optional(sizes->front()) : std::nullopt;
}

Shape FunctionImporter::requireSizes(ArrayRef<OpFoldResult> values) {
  Shape sizes;
  for (OpFoldResult given : values) {
    auto value = dyn_cast<Value>(given);
    std::optional<Size> size = value ? sizeOf(value) : integerOf(cast<Attribute>(given));
    if (!size)
      builder.decline("a size depends on data, but must follow from the shapes of the arguments");
    sizes.push_back(size.value_or(1));
  }
  return sizes;
}

Shape FunctionImporter::requireNonNegative(Shape shape) {
  for (const Size &size : shape)
    if (!requireAtMost(builder, 0, size))
      builder.fail("the shape {0} has a negative size", gk::toString(shape));
  return shape;
}

void FunctionImporter::forbid(Tensor condition, const Twine &message) {
  if (!checks || builder.failed() || rangeOf(condition.value()).getUnsignedMax().isZero())
    return;
  condition = atLeastVector(condition);
  Tensor fails = reshape(largest(condition, condition.axesFrom(0)), {1});
  if (enclosing && enclosing->hasIterations() != 1)
    fails = both(fails, 0 < indexOf(builder, enclosing->hasIterations()));
  std::optional<gk::Origin> origin = gk::Origin::of(builder.location);
  checks->push_back({fails, (origin ? origin->str() + ": " : "") + message.str()});
}

void FunctionImporter::defineIndex(Value value, int64_t axis) {
  define(value, positionAlong(builder, enclosing->extents, axis));
  linears[value] = {0, {{axis, 1}}};
}

std::optional<Linear> FunctionImporter::linearOf(Value value) {
  if (auto found = linears.find(value); found != linears.end())
    return found->second;
  std::optional<Size> size = sizeOf(value);
  return size ? std::optional(Linear{*size}) : std::nullopt;
}

void FunctionImporter::locate(Operation *op, const Twine &name) {
  if (builder.failed())
    return;
  if (caller)
    builder.location = *caller;
  else
    builder.location = enclosing && enclosing->location ? *enclosing->location : originOf(op, name);
}

void FunctionImporter::notePlace(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  if (builder.failed() && caller && place && !std::exchange(hasNotedPlace, true))
    builder.amendError(llvm::formatv(" (at {0}:{1}:{2})", place.getFilename().getValue(),
                                     place.getLine(), place.getColumn()));
}

bool FunctionImporter::importArithmetic(Operation *op) {
  if (std::optional<Size> size = evaluateSize(*this, op)) {
    Value result = op->getResult(0);
    defineSizes(result, castTo(indexOf(builder, *size), elementFor(result.getType())), *size);
    return true;
  }
  if (std::optional<Linear> linear = enclosing ? evaluateLinear(*this, op) : std::nullopt)
    linears[op->getResult(0)] = *linear;
  return importElementwiseOp(*this, op);
}

void FunctionImporter::importCall(func::CallOp op) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  if (callee.isExternal() || enclosing) {
    builder.decline(enclosing ? "a call inside the body of an op is not supported"
                              : "the function that it calls has no body");
    return;
  }
  auto passSizes = [](FunctionImporter &from, ValueRange values, FunctionImporter &to,
                      ValueRange twins) {
    for (auto [value, twin] : llvm::zip(values, twins))
      if (auto found = from.knownSizes.find(value); found != from.knownSizes.end())
        to.knownSizes[twin] = found->second;
  };
  FunctionImporter inner = nested();
  passSizes(*this, op.getOperands(), inner, callee.getArguments());
  Results results = inner.call(callee, tensorsOf(op.getOperands()));
  for (auto [value, x] : llvm::zip(op.getResults(), results))
    define(value, x);
  passSizes(inner, callee.front().back().getOperands(), *this, op.getResults());
}

bool FunctionImporter::dispatch(Operation *op) {
  if (!op->isRegistered())
    return false;
  for (Type type : op->getResultTypes()) {
    if (isTosaShape(type))
      return op->hasTrait<OpTrait::ConstantLike>();
    if (!checkType(builder, type))
      return true;
    if (enclosing && isa<TensorType>(type))
      builder.decline("an op on whole tensors inside the body of another is not supported");
  }
  if (builder.failed())
    return true;
  if (auto call = dyn_cast<func::CallOp>(op)) {
    importCall(call);
    return true;
  }
  return importGkOp(*this, op) || importConstant(*this, op) || importLinalgOp(*this, op) ||
         importTensorOp(*this, op) || importSliceOp(*this, op) || importTosaOp(*this, op) ||
         importTmTensorOp(*this, op) || importControlOp(*this, op) || importAssertion(*this, op) ||
         importArithmetic(op);
}

void FunctionImporter::import(Operation *op) {
  if (builder.failed() || (isOpTriviallyDead(op) && !mayAssert(op, userOps)))
    return;
  StringRef name = op->getName().getStringRef();
  auto composite = dyn_cast<gk::CompositeOp>(op);
  locate(op, composite                 ? composite.getCallee()
             : name.starts_with("gk.") ? gk::userNameOf(op)
                                       : name);
  if (!dispatch(op)) {
    std::optional<gk::Origin> origin = gk::Origin::of(builder.location);
    if (origin && origin->name != name)
      builder.decline("it needs {0}, which is not supported", name);
    else
      builder.decline("{0}", kUnknownOp);
  }
  notePlace(op);
}

void FunctionImporter::defineArguments(func::FuncOp function, ArrayRef<Tensor> arguments,
                                       ArrayRef<std::string> names) {
  auto nameOf = [&](size_t k) {
    return names.empty() ? "argument " + std::to_string(k) : names[k];
  };
  Results ranked(arguments);
  for (auto [k, type, x] : llvm::enumerate(function.getArgumentTypes(), ranked)) {
    size_t rank = declaredSizes(type).size();
    if (x.rank() != int64_t(rank) && x.count() == 1 && std::min<size_t>(rank, x.rank()) == 0)
      x = reshape(x, Shape(rank, 1));
    if (x.rank() != int64_t(rank))
      builder.fail("{0} has shape {1}, but must have rank {2}", nameOf(k), x.str(), rank);
    bindSymbols(type, x);
  }
  for (auto [k, argument, x] : llvm::enumerate(function.getArguments(), ranked))
    if (!builder.failed())
      define(argument,
             expectShape(x, expectedShape(argument.getType(), x), nameOf(k), "the definition"));

  auto pairs = function->getAttrOfType<gk::SizesAttr>(gk::kEqualAttr);
  ArrayRef<Size> sizes = pairs ? pairs.getValues() : ArrayRef<Size>();
  for (size_t k = 0; k + 1 < sizes.size() && !builder.failed(); k += 2)
    if (Size a = translate(sizes[k]), b = translate(sizes[k + 1]); !builder.unify(a, b))
      builder.fail("the definition needs {0} = {1}, but they are {2} and {3}", sizes[k].str(),
                   sizes[k + 1].str(), a.str(), b.str());
}

Results FunctionImporter::call(func::FuncOp function, ArrayRef<Tensor> arguments,
                               ArrayRef<std::string> names) {
  Block::iterator start = builder.ops.getInsertionPoint();
  Operation *last = start == builder.ops.getBlock()->begin() ? nullptr : &*std::prev(start);
  Location outer = builder.location;
  if (llvm::all_of(function.getArgumentTypes(), [&](Type t) { return checkType(builder, t); }))
    defineArguments(function, arguments, names);
  notePlace(function);
  for (Operation &op : function.front())
    if (!isa<func::ReturnOp>(op))
      import(&op);
  if (builder.failed())
    return {};
  builder.location = outer;
  Results results = tensorsOf(function.front().back().getOperands());
  Results needed = results;
  for (const DataCheck &check : checks ? ArrayRef(*checks) : ArrayRef<DataCheck>())
    needed.push_back(check.fails);
  eraseUnused(builder.ops, last, needed);
  return results;
}

} // namespace opweld::imports
