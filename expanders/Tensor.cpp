#include "expanders/Tensor.h"

#include "expanders/Complex.h"
#include "expanders/ElementTypes.h"
#include "expanders/Requirement.h"
#include "ir/MapKind.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

bool isAllOnes(ArrayRef<Size> shape) {
  return llvm::all_of(shape, [](const Size &size) { return size == 1; });
}

/// Applies a view to both parts of `z`.
template <typename View>
std::optional<Tensor> viewParts(Tensor z, ArrayRef<Size> shape, View view) {
  std::optional<Tensor> real = view(realPart(z), shape);
  std::optional<Tensor> imaginary = view(imaginaryPart(z), shape);
  return real && imaginary ? std::optional(makeComplex(*real, *imaginary)) : std::nullopt;
}

std::optional<Tensor> tryBroadcast(Tensor x, ArrayRef<Size> shape) {
  if (x.isComplex())
    return viewParts(x, shape, tryBroadcast);
  TensorBuilder &builder = x.builder();
  Shape from = x.shape();
  if (ArrayRef<Size>(from) == shape)
    return x;
  if (from.size() > shape.size())
    return isAllOnes(from) ? tryBroadcast(reshape(x, {}), shape) : std::nullopt;
  for (auto [size, target] : llvm::zip(from, shape.take_back(from.size())))
    if (size != 1)
      size = target;
  std::optional<Tensor> fitted = fit(x, from);
  if (!fitted || fitted->shape() == builder.symbols.resolve(shape))
    return fitted;
  return builder.create<gk::BroadcastOp>(shape, x.element(), fitted->value());
}

/// The one type of the operands that are no literals, if `kind` is defined on it.
Type operandType(TensorBuilder &builder, gk::MapKind kind, ArrayRef<Tensor> operands) {
  Type element;
  for (const Tensor &operand : operands) {
    if (element && operand.element() && operand.element() != element)
      builder.fail("the inputs mix {0} and {1}", nameOf(element), nameOf(operand.element()));
    element = element ? element : operand.element();
  }
  assert((element || builder.failed()) && "a literal needs a tensor beside it");
  gk::Domain domain = gk::infoOf(kind).domain;
  if (!builder.failed() && !gk::contains(domain, element))
    builder.decline("the inputs are {0}, but must be {1}", nameOf(element), gk::describe(domain));
  return element;
}

std::string listShapes(ArrayRef<Tensor> operands) {
  SmallVector<std::string> shapes;
  for (const Tensor &operand : operands)
    if (!operand.isLiteral())
      shapes.push_back(operand.str());
  return llvm::join(shapes, " and ");
}

} // namespace

Axes axisRange(int64_t first, int64_t end) {
  Axes axes;
  for (int64_t axis = first; axis < end; ++axis)
    axes.push_back(axis);
  return axes;
}

Type Tensor::element() const {
  if (!result)
    return {};
  return imaginary ? ComplexType::get(gk::elementOf(result)) : gk::elementOf(result);
}

Shape Tensor::shape() const {
  return result ? owner->symbols.resolve(gk::shapeOf(result)) : Shape();
}

int64_t Tensor::rank() const { return result ? cast<ShapedType>(result.getType()).getRank() : 0; }

Shape Tensor::sizes(ArrayRef<int64_t> axes) const {
  Shape all = shape();
  Shape chosen;
  for (int64_t axis : axes)
    chosen.push_back(result && !owner->failed() ? all[axis] : Size(1));
  return chosen;
}

Size Tensor::count(ArrayRef<int64_t> axes) const { return gk::product(sizes(axes)); }

Tensor reshape(Tensor x, ArrayRef<Size> shape) {
  if (x.isComplex())
    return *viewParts(x, shape, reshape);
  TensorBuilder &builder = x.builder();
  if (!builder.typeOf(shape, x.element()))
    return builder.poison();
  Shape target = builder.symbols.resolve(shape);
  if (x.shape() == target)
    return x;
  if (Size count = gk::product(target); count != x.count())
    Requirement(builder)
        .equal(x.count(), count)
        .orRefuse("the {0} elements of shape {1} do not fill the shape {2}", x.count().str(),
                  x.str(), gk::toString(target));
  return builder.create<gk::ReshapeOp>(target, x.element(), x.value());
}

Tensor atLeastVector(Tensor x) { return x.rank() == 0 ? reshape(x, {1}) : x; }

Tensor transpose(Tensor x, ArrayRef<int64_t> permutation) {
  return x.builder().create<gk::TransposeOp>(x.sizes(permutation), x.element(), x.value(),
                                             permutation);
}

Tensor broadcast(Tensor x, ArrayRef<Size> shape) {
  if (std::optional<Tensor> stretched = tryBroadcast(x, shape))
    return *stretched;
  return x.builder().fail("the shape {0} does not broadcast to {1}", x.str(), gk::toString(shape));
}

Shape commonShape(ArrayRef<Size> a, ArrayRef<Size> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape common(a);
  for (auto [size, other] : llvm::zip(llvm::reverse(common), llvm::reverse(b)))
    if (size == 1 || (!size.isConstant() && other.isConstant() && other != 1))
      size = other;
  return common;
}

std::optional<Tensor> fit(Tensor x, ArrayRef<Size> shape) {
  if (x.isComplex())
    return viewParts(x, shape, fit);
  TensorBuilder &builder = x.builder();
  if (builder.failed())
    return builder.poison();
  Shape sizes = x.shape();
  if (sizes.size() != shape.size()) {
    if (isAllOnes(sizes) && isAllOnes(builder.symbols.resolve(shape)))
      return reshape(x, shape);
    return std::nullopt;
  }
  for (auto [size, target] : llvm::zip(sizes, shape))
    if (!builder.unify(size, target))
      return std::nullopt;
  // Sizes that only the runtime finds equal still differ in the types. Each gets a reshape of its
  // own, which the verifier can match with one equality.
  for (auto [size, target] : llvm::zip(sizes, shape))
    if (builder.symbols.resolve(size) != builder.symbols.resolve(target)) {
      size = target;
      x = builder.create<gk::ReshapeOp>(sizes, x.element(), x.value());
    }
  return x;
}

Tensor expectShape(Tensor x, ArrayRef<Size> shape, const Twine &name, const Twine &reason) {
  if (std::optional<Tensor> fitted = fit(x, shape))
    return *fitted;
  return x.builder().fail("{0} has shape {1}, but {2} needs {3}", name.str(), x.str(), reason.str(),
                          gk::toString(shape));
}

Tensor map(gk::MapKind kind, ArrayRef<Tensor> operands) {
  if (llvm::any_of(operands, [](const Tensor &x) { return x.isComplex(); }))
    return mapComplex(kind, operands);
  TensorBuilder &builder =
      llvm::find_if_not(operands, [](const Tensor &x) { return x.isLiteral(); })->builder();
  Type element = operandType(builder, kind, operands.drop_front(kind == gk::MapKind::Select));
  Shape shape;
  for (const Tensor &operand : operands)
    shape = commonShape(shape, operand.shape());

  SmallVector<Value, 3> values;
  for (const Tensor &operand : operands) {
    Tensor x = operand.isLiteral() ? builder.scalar(operand.literal(), element) : operand;
    std::optional<Tensor> stretched = tryBroadcast(x, shape);
    if (!stretched)
      return builder.fail("the shapes {0} do not broadcast", listShapes(operands));
    values.push_back(stretched->value());
  }
  Type result = gk::infoOf(kind).isPredicate ? builder.ops.getI1Type() : element;
  return builder.create<gk::MapOp>(shape, result, kind, ValueRange(values));
}

Tensor castTo(Tensor x, Type element) {
  if (x.element() == element)
    return x;
  if (x.builder().failed())
    return x.builder().poison();
  if (x.isComplex() || isComplex(element))
    return castComplex(x, element);
  Value source = x.value();
  return x.builder().create<gk::MapOp>(x.shape(), element, gk::MapKind::Cast, ValueRange(source));
}

Tensor bitcast(Tensor x, Type element) {
  if (x.element() == element || x.builder().failed())
    return x;
  Value source = x.value();
  return x.builder().create<gk::MapOp>(x.shape(), element, gk::MapKind::Bitcast,
                                       ValueRange(source));
}

Tensor addAll(ArrayRef<Tensor> terms) {
  Tensor total = terms.front();
  for (const Tensor &term : terms.drop_front())
    total = total + term;
  return total;
}

Tensor sizeAs(const Size &size, Tensor like) {
  TensorBuilder &builder = like.builder();
  if (size.isConstant())
    return builder.scalar(static_cast<double>(size.constant()), like.element());
  auto attr = gk::SizeAttr::get(builder.ops.getContext(), size);
  return castTo(builder.create<gk::SizeOp>({}, builder.ops.getI64Type(), attr), like.element());
}

Tensor reduce(gk::ReduceKind kind, Tensor x, ArrayRef<int64_t> axes) {
  if (x.builder().failed())
    return x.builder().poison();
  if (axes.empty())
    return x;
  Shape shape = x.shape();
  for (int64_t axis : axes)
    shape[axis] = 1;
  return x.builder().create<gk::ReduceOp>(shape, x.element(), kind, x.value(), axes);
}

Tensor dropAxes(Tensor x, ArrayRef<int64_t> axes) {
  Axes kept = x.axesFrom(0);
  llvm::erase_if(kept, [&](int64_t axis) { return llvm::is_contained(axes, axis); });
  return reshape(x, x.sizes(kept));
}

Tensor sumTo(Tensor x, ArrayRef<Size> shape) {
  if (x.builder().failed())
    return x;
  Shape aligned = commonShape(shape, Shape(x.rank(), 1));
  Axes stretched = x.axesFrom(0);
  llvm::erase_if(stretched, [&](int64_t axis) { return aligned[axis] != 1; });
  // Where both have a 1, the axis may stand for a run-time size in `x` alone or in both, and so be
  // summed or kept. The two agree if the last axis is summed apart, and no -0 stays.
  if (stretched.size() > 1 && stretched.back() == x.rank() - 1)
    return reshape(sum(sum(x, ArrayRef(stretched).drop_back()), stretched.back()), shape);
  return reshape(stretched.empty() ? x + 0 : sum(x, stretched), shape);
}

} // namespace opweld::expanders
