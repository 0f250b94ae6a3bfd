#include "expanders/Attrs.h"

#include "expanders/ElementTypes.h"
#include "expanders/Spelling.h"
#include "expanders/TensorBuilder.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

std::optional<int64_t> asInteger(Attribute value) {
  auto integer = dyn_cast<IntegerAttr>(value);
  if (!integer || isBool(integer.getType()))
    return std::nullopt;
  return llvm::APSInt(integer.getValue(), integer.getType().isUnsignedInteger()).tryExtValue();
}

std::optional<double> asReal(Attribute value) {
  if (auto real = dyn_cast<FloatAttr>(value))
    return real.getValueAsDouble();
  if (auto integer = dyn_cast<IntegerAttr>(value);
      integer && integer.getType().isUnsignedInteger(64))
    return integer.getUInt();
  return asInteger(value);
}

/// A list of one may be written as its bare entry.
template <typename List>
std::optional<List> asList(Attribute value,
                           std::optional<typename List::value_type> (*asEntry)(Attribute)) {
  auto written = dyn_cast<ArrayAttr>(value);
  List list;
  for (Attribute given : written ? written.getValue() : ArrayRef<Attribute>(value)) {
    auto entry = asEntry(given);
    if (!entry)
      return std::nullopt;
    list.push_back(*entry);
  }
  return list;
}

std::optional<Integers> asIntegers(Attribute value) { return asList<Integers>(value, asInteger); }

std::optional<AttrValue> asText(Attribute value, const Attr &attr) {
  auto text = dyn_cast<StringAttr>(value);
  if (!text)
    return std::nullopt;
  if (attr.type == AttrType::Format)
    return formatNamed(text);
  if (attr.choices.empty())
    return text.getValue();
  for (StringRef choice : attr.choices)
    if (choice.equals_insensitive(text))
      return choice;
  return std::nullopt;
}

std::optional<AttrValue> convert(Attribute value, const Attr &attr) {
  std::optional<int64_t> integer = asInteger(value);
  switch (attr.type) {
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
    return asReal(value);
  case AttrType::Text:
  case AttrType::Format:
    return asText(value, attr);
  case AttrType::Integers:
    return asIntegers(value);
  case AttrType::IntegerLists:
    return isa<ArrayAttr>(value) ? asList<IntegerLists>(value, asIntegers) : std::nullopt;
  case AttrType::Reals:
    return asList<Reals>(value, asReal);
  }
  llvm_unreachable("unknown attr type");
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

SmallVector<StringRef, 4> namesOf(const Attr &attr) {
  SmallVector<StringRef, 4> names = {attr.name};
  llvm::append_range(names, attr.aliases);
  return names;
}

/// The names of `attr` that `settings` has.
SmallVector<StringRef, 4> givenNames(const Attr &attr, DictionaryAttr settings) {
  SmallVector<StringRef, 4> names = namesOf(attr);
  llvm::erase_if(names, [&](StringRef name) { return !settings || !settings.contains(name); });
  return names;
}

/// What two values of `attr` say together, if they agree. DefaultFormat yields to any other format.
std::optional<AttrValue> merge(const Attr &attr, const AttrValue &first, const AttrValue &second) {
  if (first == second || attr.type == AttrType::Integers)
    return first;
  if (attr.type != AttrType::Format)
    return std::nullopt;
  StringRef a = std::get<StringRef>(first);
  StringRef b = std::get<StringRef>(second);
  if (a == kDefaultFormat || b == kDefaultFormat)
    return a == kDefaultFormat ? b : a;
  AxisOrder order = axisOrderOf(a);
  bool isPlain = order == AxisOrder::ChannelsFirst || order == AxisOrder::ChannelsLast;
  return isPlain && order == axisOrderOf(b) ? std::optional(first) : std::nullopt;
}

void failForConflict(TensorBuilder &builder, StringRef name, StringRef alias) {
  builder.fail("{0} and {1} are names of one attr, but have different values", name, alias);
}

} // namespace

bool listsAttr(const OpRow &row, StringRef name) {
  return llvm::any_of(row.attrs,
                      [&](const Attr &attr) { return llvm::is_contained(namesOf(attr), name); });
}

SmallVector<const Attr *, 2> attrsMeantBy(const OpRow &row, StringRef written) {
  SmallVector<const Attr *, 2> nearest;
  if (listsAttr(row, written))
    return nearest;
  unsigned least = std::numeric_limits<unsigned>::max();
  for (const Attr &attr : row.attrs)
    for (StringRef name : namesOf(attr)) {
      std::optional<unsigned> distance = spellingDistance(written, name);
      if (!distance || *distance > least)
        continue;
      if (*distance < std::exchange(least, *distance))
        nearest.clear();
      if (!llvm::is_contained(nearest, &attr))
        nearest.push_back(&attr);
    }
  return nearest;
}

std::optional<AttrValue> convertAttr(TensorBuilder &builder, const Attr &attr, Attribute given) {
  std::optional<AttrValue> value = convert(given, attr);
  if (value)
    return value;
  auto text = dyn_cast<StringAttr>(given);
  if (text && attr.type == AttrType::Format)
    builder.decline("the attr {0}: {1}", attr.name, whyUnknownFormat(text));
  else if (text && !attr.choices.empty())
    builder.fail("{0} is {1}, but must be {2}", attr.name, quote(text), describeValues(attr));
  else
    builder.fail("the attr {0} must be {1}, not {2}", attr.name, describeValues(attr),
                 describe(given));
  return std::nullopt;
}

std::optional<AttrValue> findAttr(TensorBuilder &builder, const Attr &attr,
                                  DictionaryAttr settings) {
  std::optional<AttrValue> found;
  SmallVector<StringRef, 4> names = givenNames(attr, settings);
  for (auto [position, name] : llvm::enumerate(names)) {
    std::optional<AttrValue> value = convertAttr(builder, attr, settings.get(name));
    if (!value)
      return std::nullopt;
    found = found ? merge(attr, *found, *value) : value;
    if (!found) {
      failForConflict(builder, names[position - 1], name);
      break;
    }
  }
  return found;
}

void checkAliases(TensorBuilder &builder, const Attr &attr, DictionaryAttr settings,
                  function_ref<bool(const Integers &)> agrees) {
  SmallVector<StringRef, 4> names = givenNames(attr, settings);
  for (size_t k = 1; k < names.size(); ++k)
    if (std::optional<Integers> list = asIntegers(settings.get(names[k])); list && !agrees(*list))
      failForConflict(builder, names.front(), names[k]);
}

std::string describeValues(const Attr &attr) {
  constexpr StringLiteral kTypes[] = {"true or false",
                                      "an integer",
                                      "a number",
                                      "a string",
                                      "an integer or a list of integers",
                                      "a list of lists of integers",
                                      "a number or a list of numbers",
                                      "the name of a format"};
  if (attr.choices.empty())
    return kTypes[llvm::to_underlying(attr.type)].str();
  auto quoted = llvm::map_to_vector(attr.choices, quote);
  return llvm::join(ArrayRef(quoted).drop_back(), ", ") + " or " + quoted.back();
}

} // namespace opweld::expanders
