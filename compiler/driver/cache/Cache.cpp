// An entry is a module without names. In place of the source it has its own key, and in place of
// each equality's origin, a position in `Key::places`.

#include "compiler/driver/cache/Cache.h"

#include "compiler/driver/Signature.h"
#include "compiler/driver/cache/Folder.h"
#include "compiler/driver/cache/Key.h"
#include "runtime/ModuleFormat.h"

namespace opweld::cache {
namespace {

std::optional<std::string> entryOf(ModuleImage image, const Key &key) {
  Signature &signature = image.signature;
  signature.name.clear();
  for (InputSpec &input : signature.inputs)
    input.name.clear();
  for (OutputSpec &output : signature.outputs)
    output.name.clear();
  for (Signature::Equality &equality : signature.equalities) {
    auto place = llvm::find(key.places, equality.origin);
    if (place == key.places.end())
      return std::nullopt;
    equality.origin = std::to_string(place - key.places.begin());
  }
  image.source = key.hash;
  return serializeModule(image);
}

std::optional<ModuleImage> imageOf(std::string_view entry, const Key &key, const Signature &names) {
  Result<ModuleImage> image = parseModule(entry);
  if (!image || std::exchange(image->source, {}) != key.hash)
    return std::nullopt;
  Signature &signature = image->signature;
  signature.name = names.name;
  for (auto [input, named] : llvm::zip(signature.inputs, names.inputs))
    input.name = named.name;
  for (auto [output, named] : llvm::zip(signature.outputs, names.outputs))
    output.name = named.name;
  for (Signature::Equality &equality : signature.equalities) {
    size_t position = 0;
    if (llvm::StringRef(equality.origin).getAsInteger(10, position) ||
        position >= key.places.size())
      return std::nullopt;
    equality.origin = key.places[position];
  }
  return std::move(*image);
}

} // namespace

Result<ModuleImage> findOrCompile(const Source &source, const CompileOptions &options,
                                  llvm::function_ref<Result<ModuleImage>(Pipeline &)> compile) {
  Result<std::optional<Folder>> chosen = Folder::choose(options.cache);
  if (!chosen)
    return chosen.error();
  const std::optional<Folder> &folder = *chosen;
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(Stage::Gk); !status)
    return status.error();
  std::optional<Key> key = folder ? keyOf(pipeline.graph(), options) : std::nullopt;
  if (!key)
    return compile(pipeline);

  if (std::optional<std::string> entry = folder->read(key->hash))
    if (std::optional<ModuleImage> image = imageOf(*entry, *key, signatureOf(pipeline.graph())))
      return std::move(*image);
  Result<ModuleImage> image = compile(pipeline);
  if (std::optional<std::string> entry = image ? entryOf(*image, *key) : std::nullopt)
    folder->write(key->hash, *entry);
  return image;
}

} // namespace opweld::cache
