#include "compiler/driver/cache/Key.h"

#include "compiler/driver/cache/BuildId.h"
#include "compiler/ir/Graph.h"
#include "runtime/cpu/Features.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/LEB128.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

using namespace mlir;

namespace opweld::cache {
namespace {

/// Asked once, as CPUID is slow in a virtual machine.
const std::string &hostCpu() {
  static const auto *text =
      new std::string(llvm::sys::getHostCPUName().str() + ' ' + llvm::join(hostCpuFeatures(), " "));
  return *text;
}

/// Spells a graph without its names and locations. Every list and text starts with its length, so
/// different graphs have different spellings.
class Speller {
public:
  void number(uint64_t value) { llvm::encodeULEB128(value, stream); }
  void text(StringRef value) {
    number(value.size());
    stream << value;
  }
  void options(const CompileOptions &options);
  void operation(Operation *op);
  std::string hash() const {
    return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)), true);
  }

private:
  /// Numbers things in the order in which they first appear.
  bool isNew(const void *thing) {
    auto [entry, isFirst] = numbers.try_emplace(thing, numbers.size());
    number(entry->second);
    return isFirst;
  }
  void printed(auto thing) {
    std::string spelling;
    llvm::raw_string_ostream(spelling) << thing;
    text(spelling);
  }
  void type(Type type);
  void attribute(Attribute value);
  void attributes(ArrayRef<NamedAttribute> list);

  SmallString<1024> bytes;
  llvm::raw_svector_ostream stream{bytes};
  DenseMap<const void *, uint64_t> numbers;
};

void Speller::options(const CompileOptions &options) {
  // A new field stops this from compiling until someone has decided whether it counts.
  const auto &[target, archs, fuse, ops, cache] = options;
  number(static_cast<uint64_t>(target));
  number(fuse);
  number(archs.size());
  for (const std::string &arch : archs)
    text(arch);
  number(ops.size());
  for (const Source &definitions : ops)
    text(definitions.text);
}

void Speller::type(Type type) {
  if (isNew(type.getAsOpaquePointer()))
    printed(type);
}

void Speller::attribute(Attribute value) {
  if (auto dictionary = dyn_cast<DictionaryAttr>(value)) {
    stream << 'd';
    attributes(dictionary.getValue());
  } else if (auto list = dyn_cast<ArrayAttr>(value)) {
    stream << 'l';
    number(list.size());
    for (Attribute element : list)
      attribute(element);
  } else if (auto string = dyn_cast<StringAttr>(value)) {
    stream << 's';
    text(string);
  } else if (auto elements = dyn_cast<DenseIntOrFPElementsAttr>(value)) {
    stream << 'e';
    type(elements.getType());
    text({elements.getRawData().data(), elements.getRawData().size()});
  } else if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    stream << 'r';
    type(resource.getType());
    text({resource.getData().data(), resource.getData().size()});
  } else {
    stream << 'p';
    if (isNew(value.getAsOpaquePointer()))
      printed(value);
  }
}

void Speller::attributes(ArrayRef<NamedAttribute> list) {
  for (NamedAttribute entry : list)
    if (entry.getName() != gk::kNameAttr && entry.getName() != gk::kEqualForAttr &&
        entry.getName() != SymbolTable::getSymbolAttrName()) {
      text(entry.getName());
      attribute(entry.getValue());
    }
  text("");
}

void Speller::operation(Operation *op) {
  text(op->getName().getStringRef());
  attributes(op->getAttrDictionary().getValue());
  for (ValueRange values : {ValueRange(op->getOperands()), ValueRange(op->getResults())}) {
    number(values.size());
    for (Value value : values)
      if (isNew(value.getAsOpaquePointer()))
        type(value.getType());
  }
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      number(block.getNumArguments() + 1);
      for (Value argument : block.getArguments())
        if (isNew(argument.getAsOpaquePointer()))
          type(argument.getType());
      number(block.getOperations().size());
      for (Operation &nested : block)
        operation(&nested);
    }
  number(0);
}

/// Also spells which ops share a place.
std::vector<std::string> placesOf(func::FuncOp graph, Speller &speller) {
  std::vector<std::string> places;
  llvm::StringMap<size_t> positions;
  auto add = [&](StringRef place) {
    auto [entry, isNew] = positions.try_emplace(place, places.size());
    if (isNew)
      places.emplace_back(place);
    speller.number(entry->second);
  };
  add("");
  if (auto pairs = graph->getAttrOfType<gk::SizesAttr>(gk::kEqualAttr))
    for (size_t number = 0; number < pairs.getValues().size() / 2; ++number)
      add(gk::originOfEquality(graph, number));
  // Only run-time sizes give rise to further equalities.
  if (gk::symbolCount(graph) > 0)
    for (Operation &op : graph.front()) {
      std::optional<gk::Origin> origin = gk::Origin::of(op.getLoc());
      add(origin ? origin->str() : "");
    }
  return places;
}

} // namespace

std::optional<Key> keyOf(func::FuncOp graph, const CompileOptions &options) {
  if (buildId().empty())
    return std::nullopt;
  Speller speller;
  speller.text(buildId());
  speller.text(hostCpu());
  // Users who share a folder do not share entries.
  speller.number(geteuid());
  speller.options(options);
  speller.operation(graph);
  std::vector<std::string> places = placesOf(graph, speller);
  return Key{speller.hash(), std::move(places)};
}

} // namespace opweld::cache
