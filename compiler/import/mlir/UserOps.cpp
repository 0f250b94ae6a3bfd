#include "compiler/import/mlir/UserOps.h"

#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/mlir/Calls.h"
#include "compiler/import/mlir/MlirAttributes.h"
#include "compiler/import/mlir/MlirText.h"
#include "compiler/import/mlir/UserOpCall.h"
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

private:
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
  /// The main input is the first of f32. Results of f32 take after it if it is narrower.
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
  shown.push_back(llvm::formatv("{0} [{1}]", nameOf(elementFor(type)), llvm::join(sizes, ", ")));
  return {name};
}

void RowReader::addAttr(unsigned number) {
  Type type = function.getArgumentTypes()[number];
  auto name = function.getArgAttrOfType<StringAttr>(number, gk::kNameAttr);
  if (!name || !declaredSizes(type).empty()) {
    builder.fail("argument {0} has {1}, so it needs a {2} and rank 0", number, kAttrAttr,
                 gk::kNameAttr);
    return;
  }
  Type element = elementFor(type);
  Attr attr{name, isFloat(element)  ? AttrType::Real
                  : isBool(element) ? AttrType::Flag
                                    : AttrType::Integer};
  Attribute given = function.getArgAttr(number, kAttrAttr);
  auto integer = dyn_cast<IntegerAttr>(given);
  std::optional<int64_t> whole =
      integer && !isa<BoolAttr>(given) ? integer.getValue().trySExtValue() : std::nullopt;
  if (attr.type == AttrType::Flag && isa<BoolAttr>(given))
    attr.fallback = cast<BoolAttr>(given).getValue();
  else if (attr.type == AttrType::Real && (whole || isa<FloatAttr>(given)))
    attr.fallback = whole ? double(*whole) : cast<FloatAttr>(given).getValueAsDouble();
  else if (attr.type == AttrType::Integer && whole)
    attr.fallback = *whole;
  else if (!isa<UnitAttr>(given))
    builder.fail("the default of {0} is {1}, but must suit {2}", name.getValue(), given,
                 nameOf(element));
  if (llvm::any_of(row.attrs, [&](const Attr &other) { return other.name == attr.name; }))
    builder.fail("two attrs are named {0}", attr.name);
  row.attrs.push_back(attr);
}

void RowReader::addInput(unsigned number) {
  inputOf[number] = row.inputs.size();
  if (elementFor(function.getArgumentTypes()[number]).isF32() && !std::exchange(hasMainInput, true))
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
        hasMainInput && elementFor(type).isF32() ? Operand::OrFloat32 : Operand::OwnType;
  } else if (!inputOf.contains(*argument) || function.getArgumentTypes()[*argument] != type ||
             row.inputs[inputOf[*argument]].is(Operand::Updated)) {
    builder.fail("result {0} must update an input of its type that no other result updates",
                 number);
  } else {
    row.inputs[inputOf[*argument]].traits |= Operand::Updated;
  }
}

FailureOr<OpRow> RowReader::read() {
  for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
    if (checkType(builder, type))
      function.getArgAttr(number, kAttrAttr) ? addAttr(number) : addInput(number);
  for (auto [number, type] : llvm::enumerate(function.getResultTypes()))
    if (checkType(builder, type))
      addResult(number);
  if (row.inputs.empty() || row.outputs.empty())
    builder.fail("{0} needs at least one input and one output", function.getName());
  if (failed(builder.report()))
    return failure();
  auto summary = function->getAttrOfType<StringAttr>(kSummaryAttr);
  row.names = {function.getName()};
  row.summary = keep((summary ? summary.str() + "; " : "") + llvm::join(shownInputs, ", ") + " → " +
                     llvm::join(shownOutputs, ", "));
  return row;
}

} // namespace

LogicalResult UserOps::define(func::FuncOp function) {
  StringRef name = function.getName();
  if (findOp(name, OpKind::Composite))
    return function.emitError() << name << " is a built-in op; give the function another name";
  if (auto [other, isNew] = definitions.try_emplace(name, function); !isNew)
    return function.emitError()
           << name << " is defined in "
           << cast<FileLineColLoc>(other->second.getLoc()).getFilename().getValue() << " too";
  FailureOr<OpRow> row = RowReader(function).read();
  if (failed(row))
    return failure();
  row->expand = [this, function, position = table.size()](OpCall &op) {
    return callUserOp(op, table[position], function, table);
  };
  table.push_back(std::move(*row));
  return success();
}

LogicalResult UserOps::add(StringRef file, StringRef text, MLIRContext *context) {
  OwningOpRef<ModuleOp> &module = modules.emplace_back(parseMlir(text, file, context));
  if (!module || failed(checkAttributes(*module)) || failed(checkRoles(*module)))
    return failure();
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
