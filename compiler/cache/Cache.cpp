// An entry is a module with its own key in place of the source, which the caller has anyway.

#include "compiler/cache/Cache.h"

#include "compiler/cache/BuildId.h"
#include "compiler/cache/Folder.h"
#include "compiler/driver/Pipeline.h"
#include "runtime/ModuleFormat.h"
#include "runtime/cpu/Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/HashBuilder.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

namespace opweld::cache {
namespace {

/// Asked once, as CPUID is slow in a virtual machine.
const std::string &hostCpu() {
  static const auto *text =
      new std::string(llvm::sys::getHostCPUName().str() + ' ' + llvm::join(hostCpuFeatures(), " "));
  return *text;
}

/// A hash of all that the module depends on, in hexadecimal.
std::string keyOf(const Source &source, const CompileOptions &options) {
  llvm::HashBuilder<llvm::BLAKE3, llvm::endianness::native> hash;
  // Users who share a folder do not share entries.
  hash.add(llvm::StringRef(buildId()), hostCpu(), geteuid());
  // A new field stops this from compiling until someone has decided whether it counts.
  const auto &[target, archs, fuse, stages, ops, cache, printsOrigins] = options;
  hash.add(target, fuse, stages, llvm::ArrayRef(archs), ops.size());
  // A place in a module's messages may name a file of ops.
  for (const Source &definitions : ops)
    hash.add(definitions.name, definitions.text);
  // Of the graph's own name only the extension counts, which may decide how the text is read.
  hash.add(llvm::StringRef(source.name).rsplit('.').second, source.text, source.ir);
  return llvm::toHex(hash.final(), true);
}

Result<ModuleImage> findOrGenerate(const Source &source, const CompileOptions &options) {
  Result<std::optional<Folder>> chosen = Folder::choose(options.cache);
  if (!chosen)
    return chosen.error();
  std::optional<Folder> folder = buildId().empty() ? std::nullopt : *chosen;
  std::string key = folder ? keyOf(source, options) : "";
  if (std::optional<std::string> entry = folder ? folder->read(key) : std::nullopt)
    if (Result<ModuleImage> image = parseModule(*entry); image && image->source == key)
      return image;

  Result<ModuleImage> image = generateCode(source, options);
  if (image && folder) {
    image->source = key;
    folder->write(key, serializeModule(*image));
  }
  return image;
}

} // namespace

Result<ModuleImage> compile(const Source &source, const CompileOptions &options) {
  return withSource(findOrGenerate(source, options), source, options);
}

} // namespace opweld::cache
