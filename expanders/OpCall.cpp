#include "expanders/OpCall.h"

#include "expanders/Attrs.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;

namespace opweld::expanders {
namespace {

/// More entries than any attr that lists sizes or axes can use.
constexpr int64_t kMaxSettingEntries = 1 << 16;

/// The elements of a constant as a flat list. Null if `x` is not known at compile time.
Attribute elementsOf(Tensor x) {
  Value source = gk::stripReshapes(x.value());
  if (auto stretch = source.getDefiningOp<gk::BroadcastOp>())
    if (gk::elementCount(stretch.getSource()) == 1)
      source = stretch.getSource();
  auto constant = source.getDefiningOp<gk::ConstantOp>();
  Size count = x.count();
  if (!constant || !count.isConstant() || count.constant() > kMaxSettingEntries)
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
  if (std::optional<AttrValue> value = findAttr(builder, attr, request.settings))
    return value;
  if (std::optional<Tensor> input = settingInput(attr.name)) {
    Attribute elements = elementsOf(*input);
    return elements ? convertAttr(builder, attr, elements) : std::nullopt;
  }
  refuseMisspellingsOf(attr);
  return attr.fallback;
}

void OpCall::refuseMisspellingsOf(const Attr &missing) const {
  if (!request.settings)
    return;
  for (NamedAttribute setting : request.settings)
    if (auto meant = attrsMeantBy(row, setting.getName()); llvm::is_contained(meant, &missing)) {
      auto names = llvm::map_range(meant, [](const Attr *attr) { return attr->name; });
      builder.fail("there is no attr {0}; did you mean {1}?", quote(setting.getName()),
                   llvm::join(names, " or "));
    }
}

size_t OpCall::positionOf(StringRef name) const {
  auto found = llvm::find_if(row.attrs, [&](const Attr &attr) { return attr.name == name; });
  assert(found != row.attrs.end() && "the op's row must list each attr that its expander reads");
  return found - row.attrs.begin();
}

bool OpCall::has(StringRef name) const { return values[positionOf(name)].has_value(); }

Integers OpCall::integers(StringRef name, function_ref<Integers(Integers)> normalise) const {
  auto normal = [&](const Integers &list) { return normalise ? normalise(list) : list; };
  Integers value = normal(get<Integers>(name));
  checkAliases(builder, row.attrs[positionOf(name)], request.settings,
               [&](const Integers &other) { return normal(other) == value; });
  return value;
}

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
                 describeValues(row.attrs[positionOf(name)]));
}

int64_t OpCall::axisOf(int64_t axis, StringRef name, Tensor x) const {
  if (axis >= -x.rank() && axis < x.rank())
    return axis < 0 ? axis + x.rank() : axis;
  builder.fail("{0} holds {1}, but the axes of shape {2} run from {3} to {4}", name, axis, x.str(),
               -x.rank(), x.rank() - 1);
  return 0;
}

Axes OpCall::axes(StringRef name, Tensor x) const {
  return integers(name, [&](Axes axes) {
    for (int64_t &axis : axes)
      axis = axisOf(axis, name, x);
    llvm::sort(axes);
    axes.erase(llvm::unique(axes), axes.end());
    return axes.empty() ? x.axesFrom(0) : axes;
  });
}

void OpCall::update(unsigned position, Tensor value) {
  assert(operandAt(row.inputs, position).is(Operand::Updated) && "the op's row must say so");
  newValues[position] = value;
}

} // namespace opweld::expanders
