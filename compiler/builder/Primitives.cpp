#include "compiler/builder/Primitives.h"

#include "expanders/Attrs.h"
#include "expanders/ElementTypes.h"
#include "expanders/Update.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::imports {

using namespace expanders;

namespace {

/// The ops of the dialect that are no steps of a graph, or that have a step of their own.
constexpr StringRef kOtherOps[] = {"gk.constant", "gk.placeholder", "gk.composite", "gk.kernel",
                                   "gk.yield"};

/// Gives a primitive's attributes the forms that ir/Ops.td declares. Each name has one form.
class AttrReader {
public:
  AttrReader(TensorBuilder &builder, const SizeTable &sizes, const PrimitiveCall &call)
      : builder(builder), sizes(sizes), call(call) {}

  /// Null for a flag that is off, and after a failure.
  Attribute read(StringRef name, Attribute given) {
    if (name == "kind")
      return kind(as<StringRef>(name, AttrType::Text, given));
    if (name == "fill")
      return fill(given);
    if (name == "axis")
      return builder.ops.getI64IntegerAttr(as<int64_t>(name, AttrType::Integer, given));
    if (name == "value" || name == "length")
      return builder.ops.getAttr<gk::SizeAttr>(size(as<int64_t>(name, AttrType::Integer, given)));
    if (name == "exclusive" || name == "reverse" || name == "logarithmic")
      return as<bool>(name, AttrType::Flag, given) ? builder.ops.getUnitAttr() : Attribute();
    auto list = as<Integers>(name, AttrType::Integers, given);
    if (name != "offsets")
      return builder.ops.getDenseI64ArrayAttr(list);
    return gk::SizesAttr::get(builder.ops.getContext(),
                              llvm::map_to_vector<4>(list, [&](int64_t id) { return size(id); }));
  }

private:
  template <typename T>
  T as(StringRef name, AttrType type, Attribute given) {
    std::optional<AttrValue> value = convertAttr(builder, {name, type}, given);
    return value ? std::get<T>(*value) : T();
  }

  Size size(int64_t id) {
    std::optional<Size> found = sizes.sizeOf(id);
    if (!found)
      builder.fail("{0} is no size of this builder", id);
    return found.value_or(0);
  }

  Attribute kind(StringRef keyword) {
    MLIRContext *context = builder.ops.getContext();
    bool isMap = call.name == gk::MapOp::getOperationName();
    if (auto function = gk::symbolizeMapKind(keyword); function && isMap)
      return gk::MapKindAttr::get(context, *function);
    if (auto reduction = gk::symbolizeReduceKind(keyword); reduction && !isMap)
      return gk::ReduceKindAttr::get(context, *reduction);
    builder.fail("there is no kind {0}", quote(keyword));
    return {};
  }

  /// An integer keeps all its bits, which a double could not.
  Attribute fill(Attribute given) {
    Type element =
        call.operands.empty() ? builder.ops.getF64Type() : gk::elementOf(call.operands[0]);
    auto integer = dyn_cast<IntegerAttr>(given);
    if (auto flag = dyn_cast<BoolAttr>(given))
      return scalarOf(flag.getValue(), element);
    if (isFloat(element) || isBool(element))
      return scalarOf(as<double>("fill", AttrType::Real, given), element);
    APSInt value(element.getIntOrFloatBitWidth(), element.isUnsignedInteger());
    bool isExact = false;
    if (integer) {
      APSInt whole(integer.getValue(), integer.getType().isUnsignedInteger());
      value = APInt(whole.extOrTrunc(value.getBitWidth()));
      isExact = APSInt::isSameValue(value, whole);
    } else {
      APFloat real(as<double>("fill", AttrType::Real, given) + 0.0);
      real.convertToInteger(value, APFloat::rmTowardZero, &isExact);
    }
    if (!isExact)
      builder.fail("the fill is no number of type {0}", nameOf(element));
    return IntegerAttr::get(element, value);
  }

  TensorBuilder &builder;
  const SizeTable &sizes;
  const PrimitiveCall &call;
};

Type inferElement(const PrimitiveCall &call, const NamedAttrList &attrs, Builder &types) {
  if (call.operands.empty() || call.name == gk::TopKOp::getOperationName())
    return types.getI64Type();
  auto kind = dyn_cast_or_null<gk::MapKindAttr>(attrs.get("kind"));
  if (kind && gk::infoOf(kind.getValue()).isPredicate)
    return types.getI1Type();
  // The first operand of a select is its condition.
  return gk::elementOf(kind ? call.operands.back() : call.operands.front());
}

/// Wrong operands and attributes give some shape, and the verifier then says what is wrong.
std::optional<Shape> inferShape(const PrimitiveCall &call, const NamedAttrList &attrs) {
  StringRef name = call.name.drop_front(3);
  if (name == "size")
    return Shape();
  if (name == "update")
    return call.operands.empty() ? Shape() : gk::shapeOf(call.operands[0]);
  if (!llvm::is_contained({"map", "scan", "gather", "concat", "transpose", "reduce", "dot"}, name))
    return std::nullopt;
  if (call.operands.empty())
    return Shape();
  const Shape source = gk::shapeOf(name == "gather" ? call.operands.back() : call.operands[0]);
  auto listed = [&](StringRef attr) {
    auto list = dyn_cast_or_null<DenseI64ArrayAttr>(attrs.get(attr));
    return list ? list.asArrayRef() : ArrayRef<int64_t>();
  };
  Shape shape = source;
  for (uint64_t axis : listed("axes"))
    if (axis < shape.size())
      shape[axis] = 1;
  for (auto [size, axis] : llvm::zip(shape, listed("permutation")))
    if (static_cast<uint64_t>(axis) < source.size())
      size = source[axis];
  if (auto joined = dyn_cast_or_null<IntegerAttr>(attrs.get("axis")); joined && name == "concat")
    for (Value part : llvm::drop_begin(call.operands))
      if (uint64_t axis = joined.getInt(); axis < std::min(shape.size(), gk::shapeOf(part).size()))
        shape[axis] += gk::shapeOf(part)[axis];
  return shape;
}

/// The runtime checks it. Unlike `Symbols::unify` this solves for no symbol, so the module's
/// symbols stay those of the caller.
void requireEqual(func::FuncOp graph, const Size &a, const Size &b) {
  auto known = graph->getAttrOfType<gk::SizesAttr>(gk::kEqualAttr);
  Shape pairs(known ? known.getValues() : ArrayRef<Size>());
  for (size_t k = 0; k < pairs.size(); k += 2)
    if (pairs[k] == a && pairs[k + 1] == b)
      return;
  pairs.append({a, b});
  graph->setAttr(gk::kEqualAttr, gk::SizesAttr::get(graph.getContext(), pairs));
}

/// A verifier refuses only what is out of bounds for all run-time sizes. The expanders' own slice,
/// pad and update make each call check the rest, so they take the place of `op`.
Value withBoundsChecked(TensorBuilder &builder, Operation *op) {
  if (!isa<gk::SliceOp, gk::PadOp, gk::UpdateOp>(op))
    return op->getResult(0);
  Tensor x(builder, op->getOperand(0));
  Shape shape = gk::shapeOf(op->getResult(0));
  Tensor checked;
  if (auto part = dyn_cast<gk::SliceOp>(op)) {
    SmallVector<Walk> walks;
    for (auto [axis, size, step] : llvm::zip(part.getAxes(), shape, part.getSteps()))
      walks.push_back({axis, size, step});
    checked = slice(x, part.getOffsets().getValues(), walks);
  } else if (auto partial = dyn_cast<gk::UpdateOp>(op)) {
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value value) { return Tensor(builder, value); });
    checked = updateLike(partial, operands, [](const Size &size) { return size; });
  } else {
    auto padding = cast<gk::PadOp>(op);
    checked = pad(x, padding.getOffsets().getValues(), shape, padding.getFill());
  }
  op->erase();
  return builder.failed() ? Value() : checked.value();
}

} // namespace

Value createPrimitive(TensorBuilder &builder, const SizeTable &sizes, const PrimitiveCall &call) {
  auto name = RegisteredOperationName::lookup(call.name, builder.ops.getContext());
  if (!name || llvm::is_contained(kOtherOps, call.name))
    return builder.decline("there is no such primitive").value();
  OperationState state(builder.location, *name, call.operands, {});
  for (NamedAttribute attr : call.attrs) {
    if (!llvm::is_contained(name->getAttributeNames(), attr.getName()))
      return builder.fail("there is no attr {0}", quote(attr.getName())).value();
    if (Attribute value = AttrReader(builder, sizes, call).read(attr.getName(), attr.getValue()))
      state.addAttribute(attr.getName(), value);
  }
  // Verifiers compare types, in which sizes that have since been found equal must look the same.
  for (Value x : call.operands)
    x.setType(gk::tensorType(builder.symbols.resolve(gk::shapeOf(x)), gk::elementOf(x)));

  std::optional<Shape> shape = call.shape ? call.shape : inferShape(call, state.attributes);
  Type element = call.element ? call.element : inferElement(call, state.attributes, builder.ops);
  if (!shape)
    return builder.fail("the shape of its result must be declared").value();
  if (isComplex(element))
    return builder.fail("a primitive takes and gives only real tensors").value();
  state.addTypes(builder.typeOf(*shape, element));
  if (builder.failed())
    return {};
  Operation *op = builder.ops.create(state);
  if (isa<gk::ReshapeOp>(op) && call.operands.size() == 1) {
    Size from = gk::elementCount(call.operands[0]);
    Size to = gk::elementCount(op->getResult(0));
    if (!(from - to).isConstant())
      requireEqual(op->getParentOfType<func::FuncOp>(), from, to);
  }
  return succeeded(verify(op)) ? withBoundsChecked(builder, op) : Value();
}

} // namespace opweld::imports
