#include "compiler/cache/Key.h"

#include "compiler/cache/BuildId.h"
#include "compiler/driver/Signature.h"
#include "ir/Graph.h"
#include "runtime/cpu/Features.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/DataExtractor.h"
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

std::string hashOf(StringRef bytes) {
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)), true);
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
  void texts(ArrayRef<std::string> values) {
    number(values.size());
    for (const std::string &value : values)
      text(value);
  }
  /// All that code depends on besides the graph.
  void circumstances(const CompileOptions &options);
  void operation(Operation *op);
  StringRef spelling() const { return bytes; }
  std::string hash() const { return hashOf(bytes); }

private:
  /// Numbers things in the order in which they first appear.
  bool isNew(const void *thing) {
    auto [entry, isFirst] = numbers.try_emplace(thing, numbers.size());
    number(entry->second);
    return isFirst;
  }
  void printed(auto thing) {
    std::string form;
    llvm::raw_string_ostream(form) << thing;
    text(form);
  }
  void type(Type type);
  void attribute(Attribute value);
  void attributes(ArrayRef<NamedAttribute> list);

  SmallString<1024> bytes;
  llvm::raw_svector_ostream stream{bytes};
  DenseMap<const void *, uint64_t> numbers;
};

void Speller::circumstances(const CompileOptions &options) {
  text(buildId());
  text(hostCpu());
  // Users who share a folder do not share entries.
  number(geteuid());
  // A new field stops this from compiling until someone has decided whether it counts.
  const auto &[target, archs, fuse, ops, cache, printsOrigins] = options;
  number(static_cast<uint64_t>(target));
  number(fuse);
  texts(archs);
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

Key keyOf(func::FuncOp graph, const CompileOptions &options) {
  Speller speller;
  speller.circumstances(options);
  speller.operation(graph);
  Key key{.places = placesOf(graph, speller)};
  key.hash = speller.hash();
  Signature signature = signatureOf(graph);
  for (std::string *name : namesIn(signature))
    key.names.push_back(std::move(*name));
  return key;
}

std::string hashOfText(const Source &source, const CompileOptions &options) {
  Speller speller;
  speller.circumstances(options);
  // A place may name its file.
  speller.text(source.name);
  for (const Source &definitions : options.ops)
    speller.text(definitions.name);
  speller.text(source.text);
  return speller.hash();
}

std::vector<std::string *> namesIn(Signature &signature) {
  std::vector<std::string *> names{&signature.name};
  for (InputSpec &input : signature.inputs)
    names.push_back(&input.name);
  for (OutputSpec &output : signature.outputs)
    names.push_back(&output.name);
  return names;
}

std::string serializeKey(const Key &key, std::string_view textHash) {
  Speller speller;
  speller.text(textHash);
  speller.text(key.hash);
  speller.texts(key.names);
  speller.texts(key.places);
  return speller.hash() + speller.spelling().str();
}

std::optional<Key> parseKey(std::string_view bytes, std::string_view textHash) {
  StringRef spelling = StringRef(bytes).substr(textHash.size());
  if (!bytes.starts_with(hashOf(spelling)))
    return std::nullopt;
  llvm::DataExtractor reader(spelling, true, 8);
  uint64_t offset = 0;
  auto text = [&] { return reader.getBytes(&offset, reader.getULEB128(&offset)).str(); };
  if (text() != textHash)
    return std::nullopt;
  Key key{text()};
  for (std::vector<std::string> *list : {&key.names, &key.places})
    std::generate_n(std::back_inserter(*list), reader.getULEB128(&offset), text);
  return key;
}

} // namespace opweld::cache
