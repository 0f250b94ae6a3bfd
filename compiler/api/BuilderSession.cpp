#include "compiler/api/BuilderSession.h"

#include "compiler/api/Modules.h"
#include "compiler/builder/JsonSteps.h"
#include "expanders/ElementTypes.h"
#include "ir/Limits.h"
#include "ir/Unsupported.h"

#include "llvm/Support/JSON.h"

using namespace mlir;

namespace opweld::api {

using namespace expanders;
using imports::TensorEntry;

static_assert(static_cast<int>(Size::Op::Max) == OPWELD_SIZE_MAX);

BuilderSession::BuilderSession(const std::string &name, CompileOptions options)
    : source{name}, options(std::move(options)), pipeline(source, this->options),
      types(pipeline.getContext()), steps{name}, module(ModuleOp::create(types.getUnknownLoc())) {}

LogicalResult BuilderSession::start() {
  auto userOps = pipeline.userOps();
  if (userOps)
    graph.emplace(steps, *module, *userOps);
  return success(graph.has_value());
}

//===--- What the caller gives ---===//

LogicalResult BuilderSession::checkList(const void *items, size_t count, StringRef what) {
  return items || count == 0 ? success() : refuse() << what << " is a null pointer";
}

/// A description could not hold any other text.
FailureOr<std::string> BuilderSession::readText(const char *text, StringRef what) {
  if (!text || !llvm::json::isUTF8(text))
    return refuse() << what << (text ? " is no valid UTF-8" : " is a null pointer");
  return std::string(text);
}

FailureOr<std::string> BuilderSession::readFormat(const char *name) {
  if (std::optional<StringRef> format = formatNamed(name))
    return format->str();
  return gk::emitUnsupported(types.getUnknownLoc()) << whyUnknownFormat(name);
}

FailureOr<Size> BuilderSession::readSize(opweld_size size) {
  if (std::optional<Size> known = graph->sizes.sizeOf(size))
    return *known;
  return refuse() << size << " is no size of this builder";
}

LogicalResult BuilderSession::checkExtents(ArrayRef<opweld_size> ids, StringRef what) {
  for (opweld_size id : ids) {
    FailureOr<Size> size = id == OPWELD_DYNAMIC ? Size(0) : readSize(id);
    if (failed(size))
      return failure();
    if ((-1 - *size).isNonNegative())
      return refuse() << "the " << what << " " << nameOf(id) << " is negative";
  }
  return success();
}

LogicalResult BuilderSession::readShape(const opweld_tensor &tensor, TensorEntry &entry) {
  if (tensor.rank > kMaxAxes)
    return gk::emitUnsupported(types.getUnknownLoc())
           << "a shape has rank " << tensor.rank << "; the limit is " << kMaxAxes;
  if (failed(checkList(tensor.shape, tensor.rank, "shape")) ||
      failed(checkExtents({tensor.shape, tensor.rank}, "size")))
    return failure();
  for (opweld_size id : ArrayRef(tensor.shape, tensor.rank)) {
    entry.shape.push_back(std::max<int64_t>(id, -1));
    entry.symbols.emplace_back(id < OPWELD_DYNAMIC ? nameOf(id) : "");
  }
  return success();
}

FailureOr<TensorEntry> BuilderSession::readTensor(const opweld_tensor *tensor, unsigned mayInfer) {
  if (failed(checkList(tensor, 1, "tensor")))
    return failure();
  if ((tensor->inferred & ~mayInfer) != 0)
    return refuse() << "inferred is " << tensor->inferred
                    << ", but only an op's output can leave its type or shape open";
  TensorEntry entry;
  if (tensor->name)
    entry.name = readText(tensor->name, "a tensor's name");
  if (tensor->name && !entry.name)
    return failure();
  if (tensor->format) {
    FailureOr<std::string> format = readFormat(tensor->format);
    if (failed(format))
      return failure();
    entry.format = *format;
  }
  if ((tensor->inferred & OPWELD_INFER_DTYPE) == 0) {
    const char *type = opweld_dtype_name(tensor->dtype);
    if (!type)
      return refuse() << "dtype is " << static_cast<int>(tensor->dtype) << ", which is no type";
    entry.element = elementNamed(type, types.getContext());
  }
  if ((tensor->inferred & OPWELD_INFER_SHAPE) != 0)
    entry.shape = {imports::kOpenShape};
  else if (failed(readShape(*tensor, entry)))
    return failure();
  return entry;
}

FailureOr<TensorEntry> BuilderSession::readValue(opweld_value value) {
  if (value == 0 || value > values.size())
    return refuse() << value << " is no value of this builder";
  return TensorEntry(values[value - 1].entry);
}

FailureOr<Attribute> BuilderSession::readLiteral(const opweld_literal &literal, int listsAllowed) {
  switch (literal.kind) {
  case OPWELD_LITERAL_BOOL:
    return Attribute(types.getBoolAttr(literal.integer != 0));
  case OPWELD_LITERAL_INTEGER:
    return Attribute(types.getI64IntegerAttr(literal.integer));
  case OPWELD_LITERAL_UNSIGNED:
    return Attribute(types.getIntegerAttr(types.getIntegerType(64, false), literal.integer));
  case OPWELD_LITERAL_REAL:
    return Attribute(types.getF64FloatAttr(literal.real));
  case OPWELD_LITERAL_TEXT:
    if (FailureOr<std::string> text = readText(literal.text, "a literal's text"); succeeded(text))
      return Attribute(types.getStringAttr(*text));
    return failure();
  case OPWELD_LITERAL_LIST:
    break;
  default:
    return refuse() << "a literal has the unknown kind " << static_cast<int>(literal.kind);
  }
  if (listsAllowed == 0)
    return refuse() << "a literal has too many lists inside each other";
  if (failed(checkList(literal.items, literal.item_count, "items")))
    return failure();
  SmallVector<Attribute> items;
  for (const opweld_literal &given : ArrayRef(literal.items, literal.item_count)) {
    FailureOr<Attribute> item = readLiteral(given, listsAllowed - 1);
    if (failed(item))
      return failure();
    items.push_back(*item);
  }
  return Attribute(types.getArrayAttr(items));
}

FailureOr<DictionaryAttr> BuilderSession::readAttrs(const opweld_op &op) {
  NamedAttrList attrs;
  for (const opweld_attr &attr : ArrayRef(op.attrs, op.attr_count)) {
    if (!attr.name || *attr.name == '\0')
      return refuse() << "an attr has no name";
    FailureOr<Attribute> value = readLiteral(attr.value, 2);
    if (failed(value))
      return failure();
    if (attrs.set(attr.name, *value))
      return refuse() << "the attr " << quote(attr.name) << " is given twice";
  }
  return attrs.getDictionary(types.getContext());
}

//===--- Values ---===//

opweld_value BuilderSession::add(ArrayRef<TensorEntry> entries) {
  opweld_value first = values.size() + 1;
  for (const TensorEntry &entry : entries) {
    Value &value = values.emplace_back(entry);
    if (!entry.element)
      continue;
    // An operand stands for a constant by its name.
    value.entry.value = {};
    for (auto [size, name] : llvm::zip(entry.shape, entry.symbols)) {
      opweld_size id = size >= 0 ? size : graph->sizes.named(name);
      // The steps so far may have fixed a size that was declared by name.
      Size known = *graph->sizes.sizeOf(id);
      value.shape.push_back(known.isConstant() ? graph->sizes.idOf(known) : id);
    }
    int dtype = 0;
    while (expanders::nameOf(entry.element) != opweld_dtype_name(static_cast<opweld_dtype>(dtype)))
      ++dtype;
    value.view = {.name = value.entry.name->c_str(),
                  .dtype = static_cast<opweld_dtype>(dtype),
                  .rank = value.shape.size(),
                  .shape = value.shape.data(),
                  .format = value.entry.format.c_str()};
  }
  return first;
}

FailureOr<opweld_value> BuilderSession::addInput(const TensorEntry &entry,
                                                 ArrayRef<opweld_size> strides) {
  FailureOr<TensorEntry> completed = graph->input(entry, strides);
  if (failed(completed))
    return failure();
  return add(*completed);
}

const opweld_tensor *BuilderSession::tensorOf(opweld_value value) const {
  bool isTensor = value != 0 && value <= values.size() && values[value - 1].entry.element;
  return isTensor ? &values[value - 1].view : nullptr;
}

//===--- Steps ---===//

FailureOr<opweld_size> BuilderSession::symbol(const char *name) {
  FailureOr<std::string> text = readText(name, "a symbol's name");
  if (failed(text))
    return failure();
  if (text->empty())
    return refuse() << "a symbol's name is empty";
  return graph->sizes.named(*text);
}

FailureOr<opweld_size> BuilderSession::formula(opweld_size_operator op, opweld_size a,
                                               opweld_size b) {
  if (static_cast<unsigned>(op) > OPWELD_SIZE_SUB)
    return refuse() << "op is " << static_cast<int>(op) << ", which is no operator of sizes";
  FailureOr<Size> left = readSize(a);
  FailureOr<Size> right = readSize(b);
  if (failed(left) || failed(right))
    return failure();
  // Multiplying out two long sums takes time of its own, so that is refused beforehand.
  if (op != OPWELD_SIZE_MUL || gk::isSimple({*left, *right})) {
    Size size = op == OPWELD_SIZE_SUB ? *left - *right
                                      : Size::apply(static_cast<Size::Op>(op), *left, *right);
    if (gk::isSimple(size))
      return graph->sizes.idOf(size);
  }
  return gk::emitUnsupported(types.getUnknownLoc())
         << "the size has more than " << gk::kMaxOperators << " operators";
}

FailureOr<opweld_value> BuilderSession::input(const opweld_tensor *tensor) {
  FailureOr<TensorEntry> entry = readTensor(tensor, 0);
  if (failed(entry))
    return failure();
  ArrayRef strides(tensor->strides, tensor->strides ? tensor->rank : 0);
  if (failed(checkExtents(strides, "stride")))
    return failure();
  return addInput(*entry, strides);
}

FailureOr<TensorEntry> BuilderSession::readFixed(const opweld_tensor *tensor, size_t bytes,
                                                 StringRef noun) {
  FailureOr<TensorEntry> entry = readTensor(tensor, 0);
  if (failed(entry))
    return failure();
  Shape shape(entry->shape.begin(), entry->shape.end());
  if (llvm::is_contained(entry->shape, -1) || tensor->strides)
    return refuse() << noun << " has fixed sizes, and no strides";
  if (!hasSensibleSize(shape, entry->element) ||
      gk::product(shape).constant() * opweld_dtype_size(tensor->dtype) != bytes)
    return refuse() << noun << " of " << expanders::nameOf(entry->element) << " "
                    << gk::toString(shape) << " cannot be made of " << bytes << " bytes";
  return entry;
}

FailureOr<opweld_value> BuilderSession::parameter(const opweld_tensor *tensor,
                                                  std::string_view data) {
  FailureOr<TensorEntry> entry = readFixed(tensor, data.size(), "a parameter");
  if (failed(entry))
    return failure();
  std::string flags;
  if (isBool(entry->element)) {
    llvm::append_range(flags, llvm::map_range(data, [](char byte) { return byte != 0; }));
    data = flags;
  }
  FailureOr<TensorEntry> completed = graph->parameter(*entry, data);
  if (failed(completed))
    return failure();
  return add(*completed);
}

FailureOr<opweld_value> BuilderSession::constant(const opweld_tensor *tensor,
                                                 std::string_view data) {
  if (tensor && (tensor->dtype == OPWELD_COMPLEX64 || tensor->dtype == OPWELD_COMPLEX128))
    return refuse() << "a constant is real; the op Complex joins two of them";
  FailureOr<TensorEntry> entry = readFixed(tensor, data.size(), "a constant");
  if (failed(entry))
    return failure();
  Type element = entry->element;
  RankedTensorType type = gk::tensorType(Shape(entry->shape.begin(), entry->shape.end()), element);
  if (isBool(element))
    entry->value =
        DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(data.begin(), data.end())));
  else
    entry->value = DenseElementsAttr::getFromRawBuffer(type, {data.data(), data.size()});
  return addInput(*entry);
}

LogicalResult BuilderSession::sizeInput(const char *name, opweld_size size) {
  FailureOr<std::string> text = readText(name ? name : "", "a tensor's name");
  FailureOr<Size> value = readSize(size);
  return failed(text) || failed(value) ? failure() : graph->sizeInput(*text, *value);
}

LogicalResult BuilderSession::forbid(opweld_value condition, const char *message) {
  FailureOr<std::string> text = readText(message, "a message");
  FailureOr<TensorEntry> value = readValue(condition);
  return failed(text) || failed(value) ? failure() : graph->forbid(*value, *text);
}

LogicalResult BuilderSession::require(opweld_size low, opweld_size high, const char *message) {
  FailureOr<std::string> text = readText(message, "a message");
  FailureOr<Size> left = readSize(low);
  FailureOr<Size> right = readSize(high);
  return failed(text) || failed(left) || failed(right) ? failure()
                                                       : graph->require(*left, *right, *text);
}

FailureOr<opweld_value> BuilderSession::number(const opweld_literal *literal) {
  if (!literal || literal->kind == OPWELD_LITERAL_TEXT || literal->kind == OPWELD_LITERAL_LIST)
    return refuse() << "a bare number is a bool, an integer or a real";
  FailureOr<Attribute> value = readLiteral(*literal, 0);
  if (failed(value))
    return failure();
  RankedTensorType type = gk::tensorType({}, cast<TypedAttr>(*value).getType());
  return add(
      TensorEntry{.format = kDefaultFormat.str(), .value = DenseElementsAttr::get(type, *value)});
}

FailureOr<opweld_value> BuilderSession::op(const opweld_op &op) {
  if (failed(readText(op.name, "an op's name")) ||
      failed(checkList(op.operands, op.operand_count, "operands")) ||
      failed(checkList(op.attrs, op.attr_count, "attrs")) ||
      failed(checkList(op.outputs, op.output_count, "outputs")))
    return failure();
  imports::OpEntry open;
  for (size_t k = 0; k < op.operand_count; ++k) {
    FailureOr<TensorEntry> operand = readValue(op.operands[k]);
    if (failed(operand))
      return failure();
    operand->place = "input_desc[" + std::to_string(k) + "]";
    FailureOr<std::string> format =
        op.formats && op.formats[k] ? readFormat(op.formats[k]) : std::string(operand->format);
    if (failed(format))
      return failure();
    open.inputs.emplace_back(std::move(*operand)).format = *format;
  }
  for (const opweld_tensor &tensor : ArrayRef(op.outputs, op.output_count)) {
    FailureOr<TensorEntry> output = readTensor(&tensor, OPWELD_INFER_DTYPE | OPWELD_INFER_SHAPE);
    if (failed(output))
      return failure();
    if (tensor.strides)
      return refuse() << "only an input can have strides";
    open.outputs.push_back(std::move(*output));
  }
  FailureOr<DictionaryAttr> attrs = readAttrs(op);
  if (failed(attrs))
    return failure();
  open.settings = *attrs;
  auto completed =
      graph->op(op.name, std::move(open), {op.place ? op.place : "", op.origin ? op.origin : ""});
  if (failed(completed))
    return failure();
  return add(completed->outputs);
}

FailureOr<std::string> BuilderSession::jsonStep(std::string_view text) {
  FailureOr<imports::CompletedStep> step = imports::addJsonStep(*graph, text);
  if (failed(step))
    return failure();
  add(step->tensors);
  return std::move(step->text);
}

FailureOr<std::unique_ptr<opweld_graph>> BuilderSession::finish(const opweld_result *results,
                                                                size_t count, bool keepsConstants) {
  if (failed(checkList(results, count, "results")))
    return failure();
  std::vector<imports::GraphResult> given;
  for (const opweld_result &result : ArrayRef(results, count)) {
    const opweld_tensor *target = tensorOf(result.overwrites);
    if (!tensorOf(result.value) || (result.overwrites != 0 && !target))
      return refuse() << "results[" << given.size()
                      << "]: " << (tensorOf(result.value) ? result.overwrites : result.value)
                      << " is no tensor of this builder";
    given.push_back({values[result.value - 1].entry});
    if (result.name)
      given.back().name = result.name;
    if (target)
      given.back().overwrites = target->name;
  }
  FailureOr<imports::FinishedGraph> finished = graph->finish(given, keepsConstants);
  if (failed(finished))
    return failure();
  auto made = std::make_unique<opweld_graph>(
      Source{source.name, std::move(finished->text), std::move(finished->ir), finished->weights},
      options.ops);
  const char *name = made->source.name.c_str();
  made->whole = made->text = {name, made->source.text.data(), made->source.text.size()};
  if (!finished->weights)
    return made;
  Result<SharedBytes> bytes = moduleWithoutCode(made->source, options.ops);
  if (!bytes)
    return refuse() << bytes.error().message;
  made->module = *bytes;
  made->whole = {name, bytes->view().data(), bytes->view().size()};
  return made;
}

} // namespace opweld::api
