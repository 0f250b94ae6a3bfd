#include "expanders/OpCall.h"

#include "expanders/ElementTypes.h"

#include <cmath>

using namespace mlir;

namespace opweld::expanders {
namespace {

/// More entries than any attr that lists sizes or axes can use.
constexpr int64_t kLongestSetting = 1 << 16;

std::optional<int64_t> asInteger(Attribute value) {
  auto integer = dyn_cast<IntegerAttr>(value);
  if (!integer || isBool(integer.getType()))
    return std::nullopt;
  return llvm::APSInt(integer.getValue(), integer.getType().isUnsignedInteger()).tryExtValue();
}

/// A list of one may be written as a bare number.
std::optional<Integers> asIntegers(Attribute value) {
  auto list = dyn_cast<ArrayAttr>(value);
  Integers integers;
  for (Attribute entry : list ? list.getValue() : ArrayRef<Attribute>(value)) {
    std::optional<int64_t> integer = asInteger(entry);
    if (!integer)
      return std::nullopt;
    integers.push_back(*integer);
  }
  return integers;
}

std::optional<AttrValue> asIntegerLists(Attribute value) {
  auto list = dyn_cast<ArrayAttr>(value);
  if (!list)
    return std::nullopt;
  IntegerLists lists;
  for (Attribute entry : list) {
    std::optional<Integers> integers = asIntegers(entry);
    if (!integers)
      return std::nullopt;
    lists.push_back(*integers);
  }
  return lists;
}

std::optional<AttrValue> convert(Attribute value, AttrType type) {
  std::optional<int64_t> integer = asInteger(value);
  switch (type) {
  case AttrType::Flag:
    if (auto flag = dyn_cast<BoolAttr>(value))
      return flag.getValue();
    if (integer == 0 || integer == 1)
      return integer == 1;
    return std::nullopt;
  case AttrType::Integer:
    if (std::optional<Integers> list = asIntegers(value); list && list->size() == 1)
      return list->front();
    return std::nullopt;
  case AttrType::Real:
    if (auto real = dyn_cast<FloatAttr>(value))
      return real.getValueAsDouble();
    if (integer)
      return static_cast<double>(*integer);
    return std::nullopt;
  case AttrType::Text:
    if (auto text = dyn_cast<StringAttr>(value))
      return text.getValue();
    return std::nullopt;
  case AttrType::Integers:
    return asIntegers(value);
  case AttrType::IntegerLists:
    return asIntegerLists(value);
  }
  llvm_unreachable("unknown attr type");
}

StringRef describe(AttrType type) {
  constexpr StringLiteral kNames[] = {"true or false",
                                      "an integer",
                                      "a number",
                                      "a string",
                                      "an integer or a list of integers",
                                      "a list of lists of integers"};
  return kNames[llvm::to_underlying(type)];
}

std::string describe(Attribute value) {
  if (auto text = dyn_cast<StringAttr>(value))
    return quote(text);
  if (auto flag = dyn_cast<BoolAttr>(value))
    return flag.getValue() ? "true" : "false";
  if (auto real = dyn_cast<FloatAttr>(value))
    return llvm::formatv("the float {0:e}", real.getValueAsDouble());
  if (std::optional<int64_t> integer = asInteger(value))
    return std::to_string(*integer);
  return isa<ArrayAttr>(value) ? "another kind of list" : "another kind of value";
}

/// The elements of a constant as a flat list. Null if `x` is not known at compile time.
Attribute elementsOf(Tensor x) {
  Value source = gk::stripReshapes(x.value());
  if (auto stretch = source.getDefiningOp<gk::BroadcastOp>())
    if (gk::elementCount(stretch.getSource()) == 1)
      source = stretch.getSource();
  auto constant = source.getDefiningOp<gk::ConstantOp>();
  Size count = x.count();
  if (!constant || !count.isConstant() || count.constant() > kLongestSetting)
    return {};
  SmallVector<Attribute> elements(constant.getValue().getValues<Attribute>());
  if (elements.size() == 1)
    elements.assign(count.constant(), Attribute(elements.front()));
  return ArrayAttr::get(constant.getContext(), elements);
}

} // namespace

std::string Declared::str() const {
  return gk::toString(
      llvm::map_to_vector(shape, [](const auto &size) { return size.value_or(-1); }));
}

Tensor conform(Tensor x, const Declared &declared, const Twine &name) {
  Shape sizes = x.shape();
  bool hasRank = sizes.size() == declared.shape.size();
  Shape target;
  for (auto [axis, size] : llvm::enumerate(declared.shape))
    target.push_back(size.value_or(hasRank ? sizes[axis] : Size(1)));
  if (std::optional<Tensor> fitted = fit(x, target))
    return *fitted;
  return x.builder().fail("{0} is declared with shape {1}, but has shape {2}", name.str(),
                          declared.str(), x.str());
}

OpCall::OpCall(TensorBuilder &builder, const OpRow &row, const Request &request,
               ArrayRef<Tensor> operands)
    : builder(builder), row(row), request(request), operands(operands) {
  for (const Attr &attr : row.attrs)
    values.push_back(read(attr));
}

std::optional<Tensor> OpCall::settingInput(StringRef name) const {
  for (auto [operand, input] : llvm::zip(row.inputs, request.inputs))
    if (operand.is(Operand::Setting) && operand.name == name)
      return input;
  return std::nullopt;
}

std::optional<AttrValue> OpCall::read(const Attr &attr) const {
  Attribute given;
  if (request.settings) {
    given = request.settings.get(attr.name);
    for (StringRef alias : attr.aliases)
      given = given ? given : request.settings.get(alias);
  }
  if (std::optional<Tensor> input = settingInput(attr.name); input && !given) {
    given = elementsOf(*input);
    if (!given)
      return std::nullopt;
  }
  if (!given)
    return attr.fallback;
  std::optional<AttrValue> value = convert(given, attr.type);
  if (!value)
    builder.fail("the attr {0} must be {1}, not {2}", attr.name, describe(attr.type),
                 describe(given));
  return value;
}

size_t OpCall::positionOf(StringRef name) const {
  auto found = llvm::find_if(row.attrs, [&](const Attr &attr) { return attr.name == name; });
  assert(found != row.attrs.end() && "the op's row must list each attr that its expander reads");
  return found - row.attrs.begin();
}

bool OpCall::has(StringRef name) const { return values[positionOf(name)].has_value(); }

double OpCall::probability(StringRef name) const {
  double number = real(name);
  if (std::isnan(number) || number <= 0 || number > 1)
    refuse("{0} is {1:e}, but must be above 0 and at most 1", name, number);
  return number;
}

void OpCall::failForMissing(StringRef name) const {
  if (settingInput(name))
    builder.decline("the input {0} must be a short constant: it is needed at compile time", name);
  else
    builder.fail("the attr {0} is missing; it must be {1}", name,
                 describe(row.attrs[positionOf(name)].type));
}

int64_t OpCall::axisOf(int64_t axis, StringRef name, Tensor x) const {
  if (axis >= -x.rank() && axis < x.rank())
    return axis < 0 ? axis + x.rank() : axis;
  builder.fail("{0} holds {1}, but the axes of shape {2} run from {3} to {4}", name, axis, x.str(),
               -x.rank(), x.rank() - 1);
  return 0;
}

Axes OpCall::axes(StringRef name, Tensor x) const {
  Axes axes = integers(name);
  for (int64_t &axis : axes)
    axis = axisOf(axis, name, x);
  llvm::sort(axes);
  axes.erase(llvm::unique(axes), axes.end());
  return axes.empty() ? x.axesFrom(0) : axes;
}

void OpCall::update(unsigned position, Tensor value) {
  assert(operandAt(row.inputs, position).is(Operand::Updated) && "the op's row must say so");
  newValues[position] = value;
}

} // namespace opweld::expanders
