#include "compiler/import/mlir/MlirAttributes.h"

#include "compiler/import/mlir/UserOps.h"
#include "expanders/TensorBuilder.h"
#include "ir/Graph.h"
#include "ir/Images.h"

using namespace mlir;

namespace opweld::imports {
namespace {

enum Place : uint8_t { OnFunction = 1, OnArgument = 2, OnResult = 4, OnOp = 8 };

struct Kind {
  const char *description;
  bool (*fits)(Attribute value);
};

constexpr Kind kAnything = {"", [](Attribute) { return true; }};
constexpr Kind kText = {"a string", [](Attribute value) { return isa<StringAttr>(value); }};
constexpr Kind kList = {"a list", [](Attribute value) { return isa<ArrayAttr>(value); }};
constexpr Kind kSize = {"a #gk.size", [](Attribute value) { return isa<gk::SizeAttr>(value); }};
constexpr Kind kSizes = {"#gk.sizes", [](Attribute value) { return isa<gk::SizesAttr>(value); }};
constexpr Kind kNumber = {"the number of an argument", [](Attribute value) {
                            return isa<IntegerAttr>(value) && !isa<BoolAttr>(value);
                          }};
/// It counts wherever it is present, so `false` would be taken for true.
constexpr Kind kMark = {"no value", [](Attribute value) {
                          auto flag = dyn_cast<BoolAttr>(value);
                          return flag ? flag.getValue() : isa<UnitAttr>(value);
                        }};

struct Known {
  StringLiteral name;
  unsigned places;
  Kind kind;
};

constexpr Known kKnown[] = {
    {gk::kNameAttr, OnFunction | OnArgument | OnResult, kText},
    {gk::kStridesAttr, OnArgument, kSizes},
    {gk::kComplexAttr, OnArgument | OnResult, kMark},
    {gk::kParameterAttr, OnArgument, kMark},
    {gk::kPreparedAttr, OnArgument, kMark},
    {gk::kUpdatesAttr, OnResult, kNumber},
    {gk::kFailsAttr, OnResult, kText},
    {gk::kSizeAttr, OnArgument, kMark},
    {gk::kAliasAttr, OnResult, kNumber},
    {gk::kEqualAttr, OnFunction, kSizes},
    {gk::kEqualForAttr, OnFunction, kList},
    {gk::kEqualMessagesAttr, OnFunction, kList},
    {gk::kWorkspaceAttr, OnFunction, kSize},
    {gk::kTargetAttr, OnFunction, kText},
    {gk::kImageAttr, OnOp, kMark},
    {gk::kReordersAttr, OnOp, kMark},
    {gk::kFiltersAttr, OnOp, kMark},
    {kSummaryAttr, OnFunction, kText},
    {kTypesAttr, OnFunction, kList},
    {kAttrAttr, OnArgument, kAnything},
    {kBatchAttr, OnArgument | OnResult, kMark},
};

std::string describePlaces(unsigned places) {
  SmallVector<StringRef> names;
  for (auto [place, name] : {std::pair(OnFunction, "a function"),
                             {OnArgument, "an argument"},
                             {OnResult, "a function's result"},
                             {OnOp, "a primitive"}})
    if (places & place)
      names.push_back(name);
  return llvm::join(names, " or ");
}

/// `owner` is such as "result 0".
LogicalResult checkGkAttributes(DictionaryAttr attrs, Place place, const Twine &owner,
                                Location location) {
  for (NamedAttribute attr : attrs ? attrs.getValue() : ArrayRef<NamedAttribute>()) {
    StringRef name = attr.getName();
    if (!name.starts_with_insensitive("gk."))
      continue;
    auto distance = [&](const Known &known) { return known.name.edit_distance_insensitive(name); };
    const Known &nearest = *std::ranges::min_element(kKnown, {}, distance);
    if (nearest.name != name)
      return emitError(location) << owner << " has the unknown attribute " << expanders::quote(name)
                                 << "; did you mean " << nearest.name << "?";
    if (!(nearest.places & place))
      return emitError(location) << owner << " has " << name << ", which belongs on "
                                 << describePlaces(nearest.places);
    if (!nearest.kind.fits(attr.getValue()))
      return emitError(location) << owner << " has " << name << " = " << attr.getValue()
                                 << ", but it takes " << nearest.kind.description;
  }
  return success();
}

LogicalResult checkSignature(func::FuncOp function) {
  for (unsigned k = 0; k < function.getNumArguments(); ++k)
    if (failed(checkGkAttributes(function.getArgAttrDict(k), OnArgument, "argument " + Twine(k),
                                 function.getLoc())))
      return failure();
  for (unsigned k = 0; k < function.getNumResults(); ++k)
    if (failed(checkGkAttributes(function.getResultAttrDict(k), OnResult, "result " + Twine(k),
                                 function.getLoc())))
      return failure();
  return success();
}

/// Whether `op` has an attribute that the parser cannot have filled in.
bool wasWritten(Operation *op, StringRef name) {
  // Linalg's parsers compute default maps.
  if (!op->getAttr(name) || name == "indexing_maps")
    return false;
  OwningOpRef<Operation *> bare(Operation::create(OperationState(op->getLoc(), op->getName())));
  return op->getAttr(name) != bare.get()->getAttr(name);
}

LogicalResult checkOp(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  DictionaryAttr attrs = op->getRawDictionaryAttrs();
  if (failed(checkGkAttributes(attrs, function ? OnFunction : OnOp, op->getName().getStringRef(),
                               op->getLoc())))
    return failure();
  if (auto composite = dyn_cast<gk::CompositeOp>(op);
      composite && failed(checkGkAttributes(composite.getSettingsAttr(), OnOp,
                                            composite.getCallee(), op->getLoc())))
    return failure();
  auto isGiven = [&](StringRef name) { return wasWritten(op, name); };
  for (NamedAttribute attr : attrs)
    if (std::string fault = attributeFault(op->getName(), attr.getName(), isGiven); !fault.empty())
      return emitError(op->getLoc(), fault);
  return function ? checkSignature(function) : success();
}

/// What a function is to its module. A user's op may be called too.
struct Roles {
  bool isGraph;
  bool isUserOp;
  bool isCalled;
};

/// Why `name` would have no effect in the signature of such a function. Empty if it has one.
StringRef whyWithoutEffect(StringRef name, Roles roles) {
  if (name == kBatchAttr || name == kAttrAttr || name == kTypesAttr)
    return roles.isUserOp ? "" : "belongs on a public function in a file of ops";
  if (name == gk::kNameAttr || !name.starts_with("gk.") || roles.isGraph)
    return "";
  if (roles.isCalled)
    return "a func.call does not honour; it belongs on the caller";
  bool isOfGraphs = name == gk::kAliasAttr || name == gk::kFailsAttr || name == gk::kSizeAttr;
  return roles.isUserOp && isOfGraphs ? "a definition does not support" : "";
}

LogicalResult checkRole(func::FuncOp function, Roles roles) {
  if (function->hasAttr(kTypesAttr) && !roles.isUserOp)
    return emitError(function.getLoc()) << function.getName() << " has " << kTypesAttr << ", which "
                                        << whyWithoutEffect(kTypesAttr, roles);
  for (auto [noun, all] : {std::pair("argument ", function.getArgAttrsAttr()),
                           {"result ", function.getResAttrsAttr()}})
    for (size_t k = 0; all && k < all.size(); ++k)
      for (NamedAttribute attr : cast<DictionaryAttr>(all[k]))
        if (StringRef why = whyWithoutEffect(attr.getName(), roles); !why.empty())
          return emitError(function.getLoc())
                 << noun << k << " of " << function.getName() << " has " << attr.getName().strref()
                 << ", which " << why;
  return success();
}

/// Whether `name` differs from `known` only by letter case, or by a slip for every three letters
/// after the first, up to two.
bool isCloseTo(StringRef name, StringRef known) {
  return known.edit_distance_insensitive(name) <= std::min<size_t>((known.size() - 1) / 3, 2);
}

} // namespace

std::string attributeFault(OperationName op, StringRef name,
                           function_ref<bool(StringRef)> isGiven) {
  ArrayRef<StringAttr> declared = op.getAttributeNames();
  // A name with a dialect is another tool's. MLIR itself still reads `operand_segment_sizes`.
  if (name.contains('.') || name.ends_with("_segment_sizes") || llvm::is_contained(declared, name))
    return {};
  auto unknown = [&](const Twine &advice) {
    return (op.getStringRef() + " has the unknown attribute " + expanders::quote(name) + "; " +
            advice)
        .str();
  };
  for (StringAttr known : declared)
    if (isCloseTo(name, known) && !isGiven(known))
      return unknown("did you mean " + known.getValue() + "?");
  if (op.getStringRef() == gk::CompositeOp::getOperationName())
    return unknown("the attrs of a composite go after `with`");
  // torch-mlir adds attributes that change a result, on a schedule of its own.
  if (op.getDialectNamespace() == "tm_tensor")
    return unknown("it may change the result, so it cannot be ignored");
  return {};
}

LogicalResult checkRoles(ModuleOp module, func::FuncOp graph) {
  DenseSet<StringRef> called;
  module.walk([&](func::CallOp call) { called.insert(call.getCallee()); });
  auto check = [&](func::FuncOp function) {
    Roles roles{.isGraph = function == graph,
                .isUserOp = !graph && function.isPublic(),
                .isCalled = called.contains(function.getName())};
    bool isUsed = roles.isGraph || roles.isUserOp || roles.isCalled;
    return WalkResult(isUsed ? checkRole(function, roles) : success());
  };
  return failure(module.walk(check).wasInterrupted());
}

LogicalResult checkAttributes(ModuleOp module) {
  auto check = [](Operation *op) { return WalkResult(checkOp(op)); };
  return failure(module->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

} // namespace opweld::imports
