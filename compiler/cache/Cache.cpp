// A code entry is a module without names. In place of the source it has its own hash, and in place
// of each equality's origin, a position in `Key::places`.
//
// A text entry is the key of one exact text. It spares the import, which for a long description
// takes a quarter as long as a compile.

#include "compiler/cache/Cache.h"

#include "compiler/cache/BuildId.h"
#include "compiler/cache/Folder.h"
#include "compiler/cache/Key.h"
#include "compiler/driver/Pipeline.h"
#include "runtime/ModuleFormat.h"

namespace opweld::cache {
namespace {

/// A shorter text is imported in 0.4 ms, so its renamed copies are not worth a file each.
constexpr size_t kLongText = 8192;

std::optional<std::string> entryOf(ModuleImage image, const Key &key) {
  for (std::string *name : namesIn(image.signature))
    name->clear();
  for (Signature::Equality &equality : image.signature.equalities) {
    auto place = llvm::find(key.places, equality.origin);
    if (place == key.places.end())
      return std::nullopt;
    equality.origin = std::to_string(place - key.places.begin());
  }
  image.source = key.hash;
  return serializeModule(image);
}

std::optional<ModuleImage> find(const Folder &folder, const Key &key) {
  Result<ModuleImage> image = parseModule(folder.read(Folder::Code, key.hash).value_or(""));
  if (!image || std::exchange(image->source, {}) != key.hash)
    return std::nullopt;
  for (auto [place, name] : llvm::zip(namesIn(image->signature), key.names))
    *place = name;
  for (Signature::Equality &equality : image->signature.equalities) {
    size_t position = 0;
    if (llvm::StringRef(equality.origin).getAsInteger(10, position) ||
        position >= key.places.size())
      return std::nullopt;
    equality.origin = key.places[position];
  }
  return std::move(*image);
}

Result<ModuleImage> findOrGenerate(const Source &source, const CompileOptions &options) {
  Result<std::optional<Folder>> chosen = Folder::choose(options.cache);
  if (!chosen)
    return chosen.error();
  if (!*chosen || buildId().empty()) {
    Pipeline pipeline(source, options);
    return generateCode(pipeline, source, options);
  }
  const Folder &folder = **chosen;
  std::string textHash = hashOfText(source, options);
  std::optional<std::string> textEntry = folder.read(Folder::Text, textHash);
  if (std::optional<Key> key = parseKey(textEntry.value_or(""), textHash))
    if (std::optional<ModuleImage> image = find(folder, *key))
      return std::move(*image);

  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(Stage::Gk); !status)
    return status.error();
  Key key = keyOf(pipeline.graph(), options);
  if (std::optional<ModuleImage> image = find(folder, key)) {
    // A text entry that exists and led nowhere is damaged.
    if (textEntry || source.text.size() >= kLongText)
      folder.write(Folder::Text, textHash, serializeKey(key, textHash));
    return std::move(*image);
  }
  Result<ModuleImage> image = generateCode(pipeline, source, options);
  if (std::optional<std::string> entry = image ? entryOf(*image, key) : std::nullopt) {
    folder.write(Folder::Text, textHash, serializeKey(key, textHash));
    folder.write(Folder::Code, key.hash, *entry);
  }
  return image;
}

} // namespace

Result<ModuleImage> compile(const Source &source, const CompileOptions &options) {
  return withSource(findOrGenerate(source, options), source, options);
}

} // namespace opweld::cache
