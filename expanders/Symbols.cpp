#include "expanders/Symbols.h"

#include "expanders/ElementTypes.h"
#include "runtime/SymbolText.h"

#include "mlir/IR/AttrTypeSubElements.h"

#include <set>

using namespace mlir;

namespace opweld::expanders {
namespace {

SmallVector<unsigned> symbolsIn(const Size &size) {
  SmallVector<unsigned> numbers;
  size.substitute([&](unsigned number) {
    if (!llvm::is_contained(numbers, number))
      numbers.push_back(number);
    return Size(1);
  });
  return numbers;
}

Size replace(const Size &size, unsigned number, const Size &value) {
  return size.substitute([&](unsigned k) { return k == number ? value : Size::symbol(k); });
}

/// The value of the symbol `number` that makes `difference` zero, if it is linear in that symbol.
std::optional<Size> rootOf(const Size &difference, unsigned number) {
  Size rest = replace(difference, number, 0);
  std::optional<Size> slope = (difference - rest).exactDiv(Size::symbol(number));
  if (!slope || !slope->isConstant())
    return std::nullopt;
  std::optional<Size> root = (0 - rest).exactDiv(*slope);
  return root && root->isNonNegative() ? root : std::nullopt;
}

/// True only if `difference` is zero for no values of the symbols.
bool isNeverZero(const Size &difference) {
  if (difference.isConstant())
    return difference != 0;
  if ((difference - 1).isNonNegative() || (-1 - difference).isNonNegative())
    return true;
  // slope·s + c, with a c that the slope does not divide.
  Size symbol = Size::symbol(symbolsIn(difference).front());
  std::optional<Size> slope = (difference - difference.constant()).exactDiv(symbol);
  return slope && slope->isConstant() && difference.constant() % slope->constant() != 0;
}

/// What `attrs`, those of an argument, say about its strides.
ArrayRef<Size> stridesIn(Attribute attrs) {
  auto strides = cast<DictionaryAttr>(attrs).getAs<gk::SizesAttr>(gk::kStridesAttr);
  return strides ? strides.getValues() : ArrayRef<Size>();
}

} // namespace

bool hasSensibleSize(ArrayRef<Size> shape, Type element) {
  Size bytes = gk::byteWidth(partOf(element)) * (isComplex(element) ? 2 : 1);
  for (const Size &size : shape)
    bytes *= std::max<int64_t>(1, size.substitute([](unsigned) { return Size(2); }).constant());
  return bytes.constant() <= kMaxBytes;
}

Size Symbols::fresh() {
  auto number = static_cast<unsigned>(symbols.size());
  symbols.push_back({Size::symbol(number), {number}});
  return symbols.back().value;
}

Size Symbols::resolve(const Size &size) const {
  if (size.isConstant() || symbols.empty())
    return size;
  return size.substitute([&](unsigned number) { return symbols[number].value; });
}

Shape Symbols::resolve(ArrayRef<Size> shape) const {
  Shape resolved;
  for (const Size &size : shape)
    resolved.push_back(resolve(size));
  return resolved;
}

bool Symbols::unify(const Size &a, const Size &b, Location location) {
  if (a == b)
    return true;
  Size difference = resolve(a) - resolve(b);
  if (isNeverZero(difference))
    return false;
  // Each layer of a model asks for the same few again, and a builder copies the list at each step.
  constexpr size_t kRecentChecks = 64;
  auto isSame = [&](const Check &check) { return check.left == a && check.right == b; };
  if (difference != 0 && !solve(difference) &&
      llvm::none_of(ArrayRef(checks).take_back(kRecentChecks), isSame))
    checks.push_back({a, b, location});
  return true;
}

void Symbols::setMessageFrom(size_t first, const std::string &message) {
  for (Check &check : llvm::drop_begin(checks, first))
    check.message = message;
}

bool Symbols::solve(const Size &difference) {
  if (symbols.empty())
    return false;
  // As in union-find, binding the symbol with the fewest dependents keeps the work near-linear.
  SmallVector<unsigned> numbers = symbolsIn(difference);
  llvm::sort(numbers, [&](unsigned a, unsigned b) {
    return std::pair(symbols[a].dependents.size(), b) < std::pair(symbols[b].dependents.size(), a);
  });
  for (unsigned number : numbers) {
    std::optional<Size> root = rootOf(difference, number);
    // Products are not nested, since their degree could double with each op.
    if (root && (root->isConstant() || root->asSymbol() || !symbols[number].isFactor)) {
      bind(number, *root);
      return true;
    }
  }
  return false;
}

void Symbols::bind(unsigned number, const Size &value) {
  std::vector<unsigned> dependents = std::exchange(symbols[number].dependents, {});
  for (unsigned dependent : dependents)
    symbols[dependent].value = replace(symbols[dependent].value, number, value);
  for (unsigned free : symbolsIn(value)) {
    llvm::append_range(symbols[free].dependents, dependents);
    symbols[free].isFactor |= symbols[number].isFactor || !value.asSymbol();
  }
}

void Symbols::renumber(func::FuncOp graph) {
  Shape given;
  for (Value argument : graph.getArguments())
    llvm::append_range(given, gk::shapeOf(argument));
  for (Attribute attrs : graph.getArgAttrs().value_or(Builder(graph).getArrayAttr({})))
    llvm::append_range(given, stridesIn(attrs));
  DenseMap<unsigned, unsigned> numbers;
  auto renumbered = [&](unsigned k) {
    return Size::symbol(numbers.try_emplace(k, numbers.size()).first->second);
  };
  for (const Size &size : resolve(given))
    if (std::optional<unsigned> number = size.asSymbol())
      renumbered(*number);
  // A symbol that no argument gives a value comes last, and `verifyGraph` refuses any use of it.
  for (Symbol &symbol : symbols)
    symbol.value = symbol.value.substitute(renumbered);
}

LogicalResult Symbols::retype(Value value) const {
  if (cast<ShapedType>(value.getType()).hasStaticShape())
    return success();
  Shape shape = resolve(gk::shapeOf(value));
  bool isNegative = llvm::any_of(
      shape, [](const Size &size) { return size.isConstant() && size.constant() < 0; });
  if (isNegative || !hasSensibleSize(shape, gk::elementOf(value)))
    return emitError(value.getLoc())
           << "a tensor of shape " << gk::toString(shape) << " "
           << (isNegative ? "has a negative size, given the sizes that later ops fix"
                          : kTensorTooLarge);
  value.setType(gk::tensorType(shape, gk::elementOf(value)));
  return success();
}

LogicalResult Symbols::applyTo(func::FuncOp graph) {
  if (symbols.empty())
    return success();
  renumber(graph);
  for (Check &check : checks) {
    check.left = resolve(check.left);
    check.right = resolve(check.right);
    check.message = replaceSymbols(check.message, [&](unsigned number) {
      Size size = resolve(Size::symbol(number));
      return size.isConstant() || size.asSymbol() ? size.str() : "(" + size.str() + ")";
    });
    if (isNeverZero(check.left - check.right))
      return emitError(check.location)
             << (check.message.empty() ? "the shapes do not fit: it needs " + check.left.str() +
                                             " to equal " + check.right.str()
                                       : check.message)
             << ", given the sizes that later ops fix";
  }
  auto resolveAll = [&](ArrayRef<Size> sizes) {
    return gk::SizesAttr::get(graph.getContext(), resolve(sizes));
  };
  if (auto pairs = graph->getAttrOfType<gk::SizesAttr>(gk::kEqualAttr))
    graph->setAttr(gk::kEqualAttr, resolveAll(pairs.getValues()));
  if (ArrayAttr all = graph.getArgAttrsAttr()) {
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](gk::SizesAttr strides) { return resolveAll(strides.getValues()); });
    graph.setArgAttrsAttr(cast<ArrayAttr>(replacer.replace(all)));
  }
  SmallVector<Value> values(graph.getArguments());
  for (Operation &op : graph.front()) {
    llvm::append_range(values, op.getResults());
    if (auto size = dyn_cast<gk::SizeOp>(op))
      size.setValueAttr(gk::SizeAttr::get(op.getContext(), resolve(size.getValue().getValue())));
    if (auto update = dyn_cast<gk::UpdateOp>(op); update && update.getLengthAttr())
      update.setLengthAttr(
          gk::SizeAttr::get(op.getContext(), resolve(update.getLengthAttr().getValue())));
    for (NamedAttribute attr : op.getAttrDictionary())
      if (auto sizes = dyn_cast<gk::SizesAttr>(attr.getValue()))
        op.setAttr(attr.getName(), resolveAll(sizes.getValues()));
  }
  for (Value value : values)
    if (failed(retype(value)))
      return failure();
  symbols.clear();
  recordChecks(graph);
  return success();
}

void Symbols::recordChecks(func::FuncOp graph) const {
  auto isBefore = [](const Size &a, const Size &b) { return a.compare(b) < 0; };
  std::set<Size, decltype(isBefore)> differences = {Size(0)};
  Shape pairs;
  SmallVector<std::string> origins;
  SmallVector<std::string> messages;
  auto add = [&](const Size &a, const Size &b, StringRef origin, StringRef message) {
    if (differences.contains(b - a) || !differences.insert(a - b).second)
      return;
    pairs.append({a, b});
    origins.emplace_back(origin);
    messages.emplace_back(message);
  };
  if (auto known = graph->getAttrOfType<gk::SizesAttr>(gk::kEqualAttr))
    for (size_t k = 0; k + 1 < known.getValues().size(); k += 2)
      add(known.getValues()[k], known.getValues()[k + 1], gk::originOfEquality(graph, k / 2),
          gk::messageOfEquality(graph, k / 2));
  for (const Check &check : checks) {
    std::optional<gk::Origin> origin = gk::Origin::of(check.location);
    add(check.left, check.right, origin ? origin->str() : "", check.message);
  }
  if (!pairs.empty())
    graph->setAttr(gk::kEqualAttr, gk::SizesAttr::get(graph.getContext(), pairs));
  auto setTexts = [&](StringRef name, ArrayRef<std::string> texts) {
    if (!llvm::all_of(texts, std::mem_fn(&std::string::empty)))
      graph->setAttr(name, Builder(graph).getStrArrayAttr(llvm::to_vector_of<StringRef>(texts)));
  };
  setTexts(gk::kEqualForAttr, origins);
  setTexts(gk::kEqualMessagesAttr, messages);
}

} // namespace opweld::expanders
