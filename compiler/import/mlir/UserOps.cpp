#include "compiler/import/mlir/UserOps.h"

#include "compiler/import/linalg/Bodies.h"
#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/mlir/Calls.h"
#include "compiler/import/mlir/MlirAttributes.h"
#include "compiler/import/mlir/MlirText.h"
#include "compiler/import/mlir/Retype.h"
#include "compiler/import/mlir/UserOpCall.h"
#include "expanders/Attrs.h"
#include "expanders/ElementTypes.h"
#include "expanders/OpTable.h"
#include "ir/Unsupported.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

/// Reads the row of an op off the signature of its function.
class RowReader {
public:
  explicit RowReader(func::FuncOp function) : function(function), builder(function.getContext()) {
    builder.location = function.getLoc();
  }

  FailureOr<OpRow> read();

  /// Those of `kTypesAttr`, once the row is read.
  SmallVector<Type> listed;

private:
  void readTypes();
  void describeTypes();
  void addAttr(unsigned number);
  void addInput(unsigned number);
  void addResult(unsigned number);
  Operand operandOf(Type type, DictionaryAttr attrs, const Twine &fallback,
                    SmallVectorImpl<std::string> &shown);
  /// A copy that lives as long as the context.
  StringRef keep(const Twine &text) { return builder.ops.getStringAttr(text).getValue(); }

  func::FuncOp function;
  /// Only holds the error.
  TensorBuilder builder;
  OpRow row{.kind = OpKind::User, .outputs = {}};
  /// The input that each argument is, if it is none of the attrs.
  DenseMap<unsigned, size_t> inputOf;
  SmallVector<std::string> shownInputs;
  SmallVector<std::string> shownOutputs;
  bool hasBatch = false;
  /// The main input is the first of this type, and results of this type take after it.
  Type written = builder.ops.getF32Type();
  bool hasMainInput = false;
};

Operand RowReader::operandOf(Type type, DictionaryAttr attrs, const Twine &fallback,
                             SmallVectorImpl<std::string> &shown) {
  attrs = attrs ? attrs : builder.ops.getDictionaryAttr({});
  auto given = attrs.getAs<StringAttr>(gk::kNameAttr);
  StringRef name = given ? given.getValue() : keep(fallback);
  for (StringRef unfit : {gk::kStridesAttr, gk::kComplexAttr})
    if (attrs.contains(unfit))
      builder.decline("{0} has {1}, which a definition does not support", name, unfit);
  auto sizes = llvm::map_to_vector(declaredSizes(type), [](const std::optional<Size> &size) {
    return size ? size->str() : std::string("?");
  });
  if (attrs.contains(kBatchAttr)) {
    if (sizes.empty() || !cast<ShapedType>(type).isDynamicDim(0))
      builder.fail("{0} has {1}, so its first size must be '?'", name, kBatchAttr);
    else
      sizes.front() = "…";
  }
  Type element = elementFor(type);
  shown.push_back(llvm::formatv("{0} [{1}]",
                                !listed.empty() && element == written ? "T" : nameOf(element),
                                llvm::join(sizes, ", ")));
  return {name};
}

void RowReader::readTypes() {
  auto entries = function->getAttrOfType<ArrayAttr>(kTypesAttr);
  for (Attribute entry : entries ? entries.getValue() : ArrayRef<Attribute>()) {
    auto given = dyn_cast<TypeAttr>(entry);
    Type type = given ? given.getValue() : Type();
    if (!type || elementFor(type) != type || isBool(type) || llvm::is_contained(listed, type)) {
      builder.fail("{0} holds {1}, but must list integer and float types, each once", kTypesAttr,
                   entry);
      return;
    }
    listed.push_back(type);
    written = listed.front();
    // Its constants would have lost their last digits.
    if (isFloat(written) && isFloat(type) &&
        type.getIntOrFloatBitWidth() > written.getIntOrFloatBitWidth())
      builder.fail(
          "{0} has {1} after the narrower {2}; write the function in {1}, and list it first",
          kTypesAttr, type, written);
  }
}

void RowReader::describeTypes() {
  SmallVector<Type> served = listed;
  for (auto [argument, input] : inputOf)
    if (listed.empty() && input == row.mainInput)
      served.push_back(elementFor(function.getArgumentTypes()[argument]));
  for (Type element : allElements(function.getContext()))
    if (llvm::is_contained(served, element) || llvm::is_contained(served, widened(element)))
      row.userTypes.push_back(element);

  auto summary = function->getAttrOfType<StringAttr>(kSummaryAttr);
  std::string text = (summary ? summary.str() + "; " : "") + llvm::join(shownInputs, ", ") + " → " +
                     llvm::join(shownOutputs, ", ");
  if (!listed.empty())
    text += "; T is " + llvm::join(llvm::map_range(row.userTypes, nameOf), " or ");
  row.summary = keep(text);
}

void RowReader::addAttr(unsigned number) {
  Type type = function.getArgumentTypes()[number];
  auto name = function.getArgAttrOfType<StringAttr>(number, gk::kNameAttr);
  Type element = elementFor(type);
  size_t rank = declaredSizes(type).size();
  if (!name || rank > (isBool(element) ? 0 : 1)) {
    builder.fail("argument {0} has {1}, so it needs a {2}, and must be a scalar or a vector of "
                 "numbers",
                 number, kAttrAttr, gk::kNameAttr);
    return;
  }
  Attr attr{name, AttrType::Flag};
  if (isFloat(element))
    attr.type = rank == 0 ? AttrType::Real : AttrType::Reals;
  else if (!isBool(element))
    attr.type = rank == 0 ? AttrType::Integer : AttrType::Integers;
  if (Attribute given = function.getArgAttr(number, kAttrAttr); !isa<UnitAttr>(given))
    attr.fallback = convertAttr(builder, attr, given);
  if (llvm::any_of(row.attrs, [&](const Attr &other) { return other.name == attr.name; }))
    builder.fail("two attrs are named {0}", attr.name);
  row.attrs.push_back(attr);
}

void RowReader::addInput(unsigned number) {
  inputOf[number] = row.inputs.size();
  if (elementFor(function.getArgumentTypes()[number]) == written &&
      !std::exchange(hasMainInput, true))
    row.mainInput = row.inputs.size();
  hasBatch |= bool(function.getArgAttr(number, kBatchAttr));
  row.inputs.push_back(operandOf(function.getArgumentTypes()[number],
                                 function.getArgAttrDict(number),
                                 "input_" + Twine(row.inputs.size()), shownInputs));
}

void RowReader::addResult(unsigned number) {
  Type type = function.getResultTypes()[number];
  std::optional<unsigned> argument = gk::updatedArgument(function, number);
  if (!argument) {
    if (!hasBatch && function.getResultAttr(number, kBatchAttr))
      builder.fail("result {0} has {1}, but no input does", number, kBatchAttr);
    row.outputs.push_back(operandOf(type, function.getResultAttrDict(number),
                                    "output_" + Twine(row.outputs.size()), shownOutputs));
    row.outputs.back().traits =
        hasMainInput && elementFor(type) == written ? Operand::OrFloat32 : Operand::OwnType;
  } else if (!inputOf.contains(*argument) || function.getArgumentTypes()[*argument] != type ||
             row.inputs[inputOf[*argument]].is(Operand::Updated)) {
    builder.fail("result {0} must update an input of its type that no other result updates",
                 number);
  } else {
    row.inputs[inputOf[*argument]].traits |= Operand::Updated;
  }
}

FailureOr<OpRow> RowReader::read() {
  readTypes();
  for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
    if (checkType(builder, type))
      function.getArgAttr(number, kAttrAttr) ? addAttr(number) : addInput(number);
  for (auto [number, type] : llvm::enumerate(function.getResultTypes()))
    if (checkType(builder, type))
      addResult(number);
  if (row.inputs.empty() || row.outputs.empty())
    builder.fail("{0} needs at least one input and one output", function.getName());
  if (!listed.empty() && !hasMainInput)
    builder.fail("{0} starts with {1}, but no input has that type", kTypesAttr, written);
  if (failed(builder.report()))
    return failure();
  row.names = {function.getName()};
  describeTypes();
  return row;
}

} // namespace

/// Null after an error diagnostic.
func::FuncOp UserOps::copyFor(Type element, Type written, func::FuncOp function) {
  ScopedDiagnosticHandler nameTheCopy(function.getContext(), [&](Diagnostic &error) {
    error << " (in " << function.getName() << " for " << element << ")";
    return failure();
  });
  OwningOpRef<ModuleOp> &copy = copies.emplace_back(retype(function, written, element));
  return copy ? cast<func::FuncOp>(copy->getBody()->front()) : nullptr;
}

LogicalResult UserOps::define(func::FuncOp function) {
  StringRef name = function.getName();
  if (findOp(name, OpKind::Composite))
    return function.emitError() << name << " is a built-in op; give the function another name";
  if (auto [other, isNew] = definitions.try_emplace(name, function); !isNew)
    return function.emitError()
           << name << " is defined in "
           << cast<FileLineColLoc>(other->second.getLoc()).getFilename().getValue() << " too";
  RowReader reader(function);
  FailureOr<OpRow> row = reader.read();
  if (failed(row))
    return failure();
  DenseMap<Type, func::FuncOp> byType;
  for (Type element : reader.listed) {
    Type written = reader.listed.front();
    byType[element] = element == written ? function : copyFor(element, written, function);
    if (!byType[element])
      return failure();
  }
  row->expand = [this, function, byType, position = table.size()](OpCall &op) {
    const OpRow &own = table[position];
    if (byType.empty())
      return callUserOp(op, own, function, table);
    Type given = op.input(own.mainInput).element();
    if (func::FuncOp copy = byType.lookup(byType.contains(given) ? given : widened(given)))
      return callUserOp(op, own, copy, table);
    return op.decline("input {0} ({1}) is {2}, but must be {3}", own.mainInput,
                      own.inputs[own.mainInput].name, nameOf(given),
                      llvm::join(llvm::map_range(own.userTypes, nameOf), " or "));
  };
  table.push_back(std::move(*row));
  return success();
}

LogicalResult UserOps::add(StringRef file, StringRef text, MLIRContext *context) {
  OwningOpRef<ModuleOp> &module = modules.emplace_back(parseMlir(text, file, context));
  if (!module || failed(checkAttributes(*module)) || failed(checkRoles(*module)))
    return failure();
  flattenBodies(*module);
  size_t before = table.size();
  for (func::FuncOp function : module->getOps<func::FuncOp>())
    if (function.isPublic() && failed(define(function)))
      return failure();
  if (table.size() == before)
    return emitError(FileLineColLoc::get(context, file, 1, 1),
                     "found no op; expected a public func.func for each");
  return success();
}

LogicalResult UserOps::finish() {
  for (OwningOpRef<ModuleOp> &module : modules) {
    WalkResult walk = module->walk([&](gk::CompositeOp op) -> WalkResult {
      if (findOp(op.getCallee(), OpKind::Composite, table))
        return success();
      return LogicalResult(gk::emitUnsupported(op.getLoc())
                           << whyUnsupported(op.getCallee(), table));
    });
    if (walk.wasInterrupted())
      return failure();
  }
  auto functions = llvm::map_to_vector(
      table, [&](const OpRow &row) { return definitions.lookup(row.names.front()); });
  return checkCalls(functions, definitions);
}

} // namespace opweld::imports
