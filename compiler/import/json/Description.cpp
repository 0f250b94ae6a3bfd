#include "compiler/import/json/Description.h"

#include "compiler/import/json/JsonText.h"
#include "expanders/Attrs.h"
#include "expanders/ElementTypes.h"
#include "expanders/OpTable.h"
#include "expanders/Spelling.h"
#include "expanders/TensorBuilder.h"
#include "ir/Unsupported.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opweld::imports {
namespace {

using namespace expanders;
using Kind = Json::value_t;

constexpr size_t kMaxEntries = 1 << 18;

/// The keys that mean something in one object or another.
constexpr StringRef kKeys[] = {"name",       "shape",       "data_type", "tensor_name",
                               "format",     "value",       "attr",      "op",
                               "input_desc", "output_desc", "op_desc",   "symbolic_shape"};

/// The member `key` of an object. A null counts as missing.
const Json *find(const Json &object, const char *key) {
  auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

StringRef textOf(const Json &string) { return string.get_ref<const std::string &>(); }

std::optional<int64_t> integerOf(const Json &value) {
  if (!value.is_number_integer() || (value.is_number_unsigned() && value.get<int64_t>() < 0))
    return std::nullopt;
  return value.get<int64_t>();
}

StringRef describe(Kind kind) {
  return kind == Kind::object ? "an object" : kind == Kind::array ? "a list" : "a string";
}

std::string describe(const Json &value) {
  if (value.is_structured())
    return describe(value.type()).str();
  if (value.is_number_float() && !std::isfinite(value.get<double>()))
    return std::isnan(value.get<double>()) ? "NaN" : "an infinity";
  return value.is_string() ? quote(textOf(value)) : value.dump();
}

std::string indexed(StringRef list, size_t index) {
  return (list + "[" + Twine(index) + "]").str();
}

/// Integers keep every bit and wrap. All else goes through a double and is rounded once.
APInt bitsOf(const Json &number, Type element) {
  if (number.is_boolean())
    return scalarBits(number.get<bool>(), element);
  if (number.is_number_float() || isFloat(element) || isBool(element))
    return scalarBits(number.get<double>(), element);
  return APInt(64, number.get<uint64_t>()).trunc(element.getIntOrFloatBitWidth());
}

/// An attr's value by its JSON type. What no attr can be becomes `unit`, which the op refuses.
Attribute attributeOf(const Json &value, Builder &builder, unsigned listsAllowed = 2) {
  if (value.is_boolean())
    return builder.getBoolAttr(value.get<bool>());
  if (std::optional<int64_t> integer = integerOf(value))
    return builder.getI64IntegerAttr(*integer);
  if (value.is_number())
    return builder.getF64FloatAttr(value.get<double>());
  if (value.is_string())
    return builder.getStringAttr(textOf(value));
  if (!value.is_array() || listsAllowed == 0)
    return builder.getUnitAttr();
  SmallVector<Attribute> entries;
  for (const Json &entry : value)
    entries.push_back(attributeOf(entry, builder, listsAllowed - 1));
  return builder.getArrayAttr(entries);
}

/// Gives each tensor of a single op a name of its own, since they are known by position.
void nameByPosition(OpEntry &op) {
  llvm::StringSet<> taken;
  for (auto [side, tensors] : {std::pair("input_", &op.inputs), std::pair("output_", &op.outputs)})
    for (auto [position, tensor] : llvm::enumerate(*tensors)) {
      if (!tensor.name || taken.contains(*tensor.name))
        tensor.name = side + std::to_string(position);
      while (!taken.insert(*tensor.name).second)
        *tensor.name += '_';
    }
}

/// Only the first error is reported. After it, each method returns early with whatever it has.
class Parser {
public:
  Parser(MLIRContext *context, ArrayRef<OpRow> userOps,
         Unsupported unsupported = Unsupported::Refuse)
      : userOps(userOps), unsupported(unsupported), builder(context),
        location(builder.getUnknownLoc()) {}

  FailureOr<Description> parse(const Json &root);
  OpEntry parseOp(const Json &entry, StringRef place);
  TensorEntry parseTensor(const Json &entry, std::string place);
  template <typename T>
  FailureOr<T> unlessFailed(T parsed) const {
    return hasFailed ? FailureOr<T>() : std::move(parsed);
  }

private:
  enum class Presence : uint8_t { Optional, Required };
  enum class Fault : uint8_t { Invalid, Unsupported };

  Description parseGraph(const Json &root, const Json &ops);
  Description parseSingleOp(const Json &root);
  void parseAttrs(const Json &entry, OpEntry &op);
  void parseAttr(const Json &attr, StringRef place, const OpRow &row, NamedAttrList &settings);
  bool takeFakeOutput(NamedAttrList &settings, const OpRow &row);
  void parseFormat(const Json &entry, TensorEntry &tensor);
  std::vector<TensorEntry> parseTensors(const Json &owner, const char *key, Presence presence);
  void parseElement(const Json &entry, TensorEntry &tensor);
  void parseShape(const Json &entry, TensorEntry &tensor);
  void parseSymbols(const Json &entry, TensorEntry &tensor);
  void parseValue(const Json &value, TensorEntry &tensor);
  void flatten(const Json &value, const TensorEntry &tensor, size_t depth,
               SmallVectorImpl<APInt> &elements);

  /// The member `key`, if it is there and of this kind.
  const Json *member(const Json &object, StringRef place, const char *key, Kind kind,
                     Presence presence);
  /// The same for any kind. If it is missing, no other key may be a misspelling of `key`.
  const Json *anyMember(const Json &object, StringRef place, const char *key);
  bool expectObject(const Json &value, StringRef place);
  void fail(StringRef place, const Twine &cause, Fault fault = Fault::Invalid);
  /// Fails, unless what is unsupported is to be kept.
  void decline(TensorEntry &tensor, const Twine &cause);

  ArrayRef<OpRow> userOps;
  Unsupported unsupported;
  Builder builder;
  Location location;
  bool needsNames = true;
  bool hasFailed = false;
};

void Parser::fail(StringRef place, const Twine &cause, Fault fault) {
  if (!std::exchange(hasFailed, true))
    (fault == Fault::Invalid ? emitError(location) : gk::emitUnsupported(location))
        << place + (place.empty() ? "" : ": ") + cause;
}

void Parser::decline(TensorEntry &tensor, const Twine &cause) {
  if (unsupported == Unsupported::Refuse)
    fail(tensor.place, cause, Fault::Unsupported);
  tensor.whyUnsupported = (tensor.place + ": " + cause).str();
}

bool Parser::expectObject(const Json &value, StringRef place) {
  if (!value.is_object())
    fail(place, "expected an object, not " + describe(value));
  return !hasFailed;
}

const Json *Parser::anyMember(const Json &object, StringRef place, const char *key) {
  const Json *value = find(object, key);
  if (value || !object.is_object())
    return value;
  for (const auto &[written, other] : object.get_ref<const Json::object_t &>())
    if (!llvm::is_contained(kKeys, written) && !other.is_null() && spellingDistance(written, key))
      fail(place, "there is no key " + quote(written) + "; did you mean " + key + "?");
  return nullptr;
}

const Json *Parser::member(const Json &object, StringRef place, const char *key, Kind kind,
                           Presence presence) {
  const Json *value = anyMember(object, place, key);
  if (!value && presence == Presence::Required)
    fail(place, Twine(key) + " is missing; it must be " + describe(kind));
  if (value && value->type() != kind)
    fail(place, Twine(key) + " must be " + describe(kind) + ", not " + describe(*value));
  return hasFailed ? nullptr : value;
}

void Parser::parseElement(const Json &entry, TensorEntry &tensor) {
  const Json *type = member(entry, tensor.place, "data_type", Kind::string, Presence::Required);
  if (!type)
    return;
  StringRef name = textOf(*type);
  tensor.element = elementNamed(name, builder.getContext());
  if (!tensor.element)
    decline(tensor, "unknown data_type " + quote(name) +
                        "; expected bool, float16, bfloat16, float32, float64, int8 to int64, "
                        "uint8 to uint64, complex64 or complex128");
}

void Parser::parseFormat(const Json &entry, TensorEntry &tensor) {
  const Json *given = member(entry, tensor.place, "format", Kind::string, Presence::Optional);
  StringRef name = given ? textOf(*given) : "";
  if (std::optional<StringRef> format = formatNamed(name))
    tensor.format = *format;
  else
    decline(tensor, whyUnknownFormat(name));
}

void Parser::parseShape(const Json &entry, TensorEntry &tensor) {
  const Json *shape = member(entry, tensor.place, "shape", Kind::array, Presence::Required);
  if (!shape)
    return;
  if (shape->size() > kMaxAxes)
    return decline(tensor,
                   "shape has rank " + Twine(shape->size()) + "; the limit is " + Twine(kMaxAxes));
  for (const Json &value : *shape) {
    std::optional<int64_t> size = integerOf(value);
    if (size == -2)
      return decline(tensor, "shape holds -2, but the rank must be known at compile time");
    if (!size || *size < -1)
      return fail(tensor.place,
                  "shape holds " + describe(value) + ", but a size is a 64-bit integer from -1 up");
    tensor.shape.push_back(*size);
  }
  Shape sizes(tensor.shape.begin(), tensor.shape.end());
  if (!hasSensibleSize(sizes, tensor.element))
    fail(tensor.place, "shape " + gk::toString(sizes) + " " + kTensorTooLarge);
}

void Parser::parseSymbols(const Json &entry, TensorEntry &tensor) {
  const Json *names =
      member(entry, tensor.place, "symbolic_shape", Kind::array, Presence::Optional);
  // A tensor with one element is written as both [] and [1], and has no size worth a name.
  if (!names || names->empty() || tensor.shape.empty())
    return;
  if (names->size() != tensor.shape.size() ||
      !llvm::all_of(*names, [](const Json &name) { return name.is_string(); }))
    return fail(tensor.place, "symbolic_shape must have a string for each of the " +
                                  Twine(tensor.shape.size()) + " axes");
  for (const Json &name : *names)
    tensor.symbols.emplace_back(textOf(name));
}

void Parser::flatten(const Json &value, const TensorEntry &tensor, size_t depth,
                     SmallVectorImpl<APInt> &elements) {
  if (value.is_number() || value.is_boolean())
    elements.push_back(bitsOf(value, partOf(tensor.element)));
  else if (!value.is_array())
    fail(tensor.place, "value holds " + describe(value) + ", but must hold only numbers");
  else if (depth == kMaxAxes)
    fail(tensor.place, "value is nested more than " + Twine(kMaxAxes) + " lists deep");
  else
    for (const Json &entry : value)
      flatten(entry, tensor, depth + 1, elements);
}

void Parser::parseValue(const Json &value, TensorEntry &tensor) {
  if (llvm::is_contained(tensor.shape, -1))
    return fail(tensor.place, "the shape of a constant cannot hold -1");
  auto type = RankedTensorType::get(tensor.shape, partOf(tensor.element));
  SmallVector<APInt> elements;
  // MindSpore writes garbage as the value of an empty constant.
  if (type.getNumElements() != 0)
    flatten(value, tensor, 0, elements);
  if (std::ssize(elements) != type.getNumElements()) {
    if (elements.size() != 1)
      return fail(tensor.place, "value has " + Twine(elements.size()) + " numbers, but shape has " +
                                    Twine(type.getNumElements()) + " elements");
    type = RankedTensorType::get({}, type.getElementType());
  }
  if (hasFailed)
    return;
  Type bits = builder.getIntegerType(type.getElementTypeBitWidth());
  tensor.value = DenseElementsAttr::get(type.clone(bits), elements).bitcast(type.getElementType());
}

TensorEntry Parser::parseTensor(const Json &entry, std::string place) {
  TensorEntry tensor{.place = std::move(place)};
  if (!expectObject(entry, tensor.place))
    return tensor;
  const Json *value = anyMember(entry, tensor.place, "value");
  Presence naming = needsNames && !value ? Presence::Required : Presence::Optional;
  if (const Json *name = member(entry, tensor.place, "tensor_name", Kind::string, naming))
    tensor.name = textOf(*name);
  parseFormat(entry, tensor);
  parseElement(entry, tensor);
  if (tensor.whyUnsupported.empty())
    parseShape(entry, tensor);
  if (!tensor.whyUnsupported.empty()) {
    // No one needs its numbers, but it must still be known for a constant.
    if (value)
      tensor.value = builder.getI64TensorAttr({});
    return tensor;
  }
  parseSymbols(entry, tensor);
  if (value && !hasFailed)
    parseValue(*value, tensor);
  return tensor;
}

std::vector<TensorEntry> Parser::parseTensors(const Json &owner, const char *key,
                                              Presence presence) {
  std::vector<TensorEntry> tensors;
  const Json *list = member(owner, "", key, Kind::array, presence);
  for (size_t k = 0; list && k < list->size() && !hasFailed; ++k) {
    const Json &group = (*list)[k];
    std::string place = indexed(key, k);
    if (!group.is_array())
      tensors.push_back(parseTensor(group, place));
    for (size_t n = 0; group.is_array() && n < group.size() && !hasFailed; ++n)
      tensors.push_back(parseTensor(group[n], group.size() == 1 ? place : indexed(place, n)));
  }
  return tensors;
}

/// A misspelling is kept too. Whether it does harm shows when the op is expanded.
void Parser::parseAttr(const Json &attr, StringRef place, const OpRow &row,
                       NamedAttrList &settings) {
  expectObject(attr, place);
  const Json *key = member(attr, place, "name", Kind::string, Presence::Required);
  if (!key)
    return;
  StringRef name = textOf(*key);
  bool isListed = name == kFakeOutputAttr || listsAttr(row, name);
  if (!isListed && attrsMeantBy(row, name).empty() && !spellingDistance(name, kFakeOutputAttr))
    return;
  const Json *value = anyMember(attr, place, "value");
  if (isListed && !attr.contains("value"))
    fail(place, "the attr " + name + " has no value");
  if (!value)
    return;
  Attribute given = attributeOf(*value, builder);
  if (Attribute earlier = settings.set(name, given); isListed && earlier && earlier != given)
    fail(place, "the attr " + name + " is given twice, with different values");
}

/// Any op may have this attr, so no row lists it.
bool Parser::takeFakeOutput(NamedAttrList &settings, const OpRow &row) {
  TensorBuilder errors(builder.getContext());
  errors.location = location;
  Attribute given = settings.erase(kFakeOutputAttr);
  std::optional<AttrValue> isFake =
      given ? convertAttr(errors, {kFakeOutputAttr, AttrType::Flag}, given) : std::nullopt;
  for (NamedAttribute other : settings)
    if (StringRef name = other.getName();
        !given && !listsAttr(row, name) && spellingDistance(name, kFakeOutputAttr))
      errors.fail("there is no attr {0}; did you mean {1}?", quote(name), kFakeOutputAttr);
  hasFailed = hasFailed || failed(errors.report());
  return isFake && std::get<bool>(*isFake);
}

void Parser::parseAttrs(const Json &entry, OpEntry &op) {
  NamedAttrList settings;
  // Some writers put {} for an empty list.
  const Json *list = anyMember(entry, "", "attr");
  if (list && !list->empty())
    list = member(entry, "", "attr", Kind::array, Presence::Optional);
  for (size_t k = 0; list && k < list->size() && !hasFailed; ++k)
    parseAttr((*list)[k], indexed("attr", k), *op.row, settings);
  op.isFake = takeFakeOutput(settings, *op.row);
  op.settings = settings.getDictionary(builder.getContext());
}

OpEntry Parser::parseOp(const Json &entry, StringRef place) {
  OpEntry op;
  location = builder.getUnknownLoc();
  expectObject(entry, place);
  const Json *name = member(entry, place, "name", Kind::string, Presence::Required);
  if (!name)
    return op;
  op.row = findOp(textOf(*name), place.empty() ? OpKind::Composite : OpKind::Primitive, userOps);
  if (!op.row)
    op.whyUnsupported = whyUnsupported(textOf(*name), userOps);
  if (!op.row && unsupported == Unsupported::Refuse) {
    fail(place, op.whyUnsupported, Fault::Unsupported);
    return op;
  }
  op.location = location = gk::Origin{place, textOf(*name)}.toLocation(builder.getContext());
  op.inputs = parseTensors(entry, "input_desc", Presence::Optional);
  op.outputs = parseTensors(entry, "output_desc", Presence::Required);
  if (op.outputs.empty())
    fail("", "output_desc is empty, but an op has at least one output");
  for (const TensorEntry &output : op.outputs)
    if (needsNames && !output.name)
      fail(output.place, "tensor_name is missing; it must be a string");
  for (const TensorEntry &tensor : llvm::concat<TensorEntry>(op.inputs, op.outputs))
    if (op.whyUnsupported.empty())
      op.whyUnsupported = tensor.whyUnsupported;
  if (op.whyUnsupported.empty())
    parseAttrs(entry, op);
  return op;
}

bool hasOneElement(const TensorEntry &tensor) {
  return llvm::all_of(tensor.shape, [](int64_t size) { return size == 1; });
}

/// MindSpore gives Adam's assignments results of shape [1], whatever their targets' shapes. Unless
/// an op reads it, such a result is a placeholder: that of an InplaceAssign which passes on a zero.
void replaceDummyResults(std::vector<OpEntry> &ops, Builder &builder) {
  llvm::StringSet<> read;
  for (const OpEntry &op : ops)
    for (const TensorEntry &input : op.inputs)
      if (input.name && !input.value)
        read.insert(*input.name);
  const OpRow *assign = findOp("Assign", OpKind::Primitive);
  for (OpEntry &op : ops) {
    if (op.row != assign || !op.whyUnsupported.empty() || op.inputs.size() != 2 ||
        op.outputs.size() != 1)
      continue;
    TensorEntry zero = op.outputs.front();
    if (!hasOneElement(zero) || hasOneElement(op.inputs.front()) || !zero.name ||
        read.contains(*zero.name))
      continue;
    zero.name.reset();
    zero.value = cast<DenseElementsAttr>(
        builder.getZeroAttr(RankedTensorType::get(zero.shape, partOf(zero.element))));
    op.inputs.push_back(zero);
    op.row = findOp("InplaceAssign", OpKind::Primitive);
    op.isFake = true;
  }
}

Description Parser::parseGraph(const Json &root, const Json &ops) {
  Description graph;
  if (const Json *name = member(root, "", "op", Kind::string, Presence::Optional))
    graph.name = textOf(*name);
  if (ops.size() > kMaxEntries)
    fail("", "op_desc has " + Twine(ops.size()) + " ops; the limit is " + Twine(kMaxEntries),
         Fault::Unsupported);
  // An op that is not supported says more than the types of the arguments that it needs.
  for (size_t k = 0; k < ops.size() && !hasFailed; ++k)
    graph.ops.push_back(parseOp(ops[k], indexed("op_desc", k)));
  location = builder.getUnknownLoc();
  graph.inputs = parseTensors(root, "input_desc", Presence::Optional);
  graph.outputs = parseTensors(root, "output_desc", Presence::Required);
  if (!hasFailed)
    replaceDummyResults(graph.ops, builder);
  return graph;
}

Description Parser::parseSingleOp(const Json &root) {
  needsNames = false;
  OpEntry op = parseOp(root, "");
  if (hasFailed)
    return {};
  nameByPosition(op);
  Description graph{gk::Origin::of(op.location)->name.str(), op.inputs, {op}, op.outputs};
  graph.isSingleOp = true;
  if (const Json *process = find(root, "process"); process && process->is_string())
    graph.process = textOf(*process);
  // The op's operands hold the constants.
  llvm::erase_if(graph.inputs, [](const TensorEntry &input) { return bool(input.value); });
  return graph;
}

FailureOr<Description> Parser::parse(const Json &root) {
  Description description;
  if (!root.is_object() || !(root.contains("op_desc") || root.contains("name")))
    fail("", "this is no kernel description: expected an object with op_desc (a fused graph) or "
             "with name and output_desc (a single op)");
  else if (!root.contains("op_desc"))
    description = parseSingleOp(root);
  else if (const Json *ops = member(root, "", "op_desc", Kind::array, Presence::Required))
    description = parseGraph(root, *ops);
  return unlessFailed(std::move(description));
}

} // namespace

FailureOr<Description> parseDescription(StringRef text, MLIRContext *context,
                                        ArrayRef<OpRow> userOps, Unsupported unsupported) {
  FailureOr<Json> root = parseJson(text, context, kKeys);
  if (failed(root))
    return failure();
  return Parser(context, userOps, unsupported).parse(*root);
}

FailureOr<OpEntry> parseOpEntry(const Json &entry, StringRef place, MLIRContext *context,
                                ArrayRef<OpRow> userOps) {
  Parser parser(context, userOps);
  return parser.unlessFailed(parser.parseOp(entry, place));
}

FailureOr<TensorEntry> parseInputEntry(const Json &entry, StringRef place, MLIRContext *context) {
  Parser parser(context, {});
  return parser.unlessFailed(parser.parseTensor(entry, place.str()));
}

} // namespace opweld::imports
