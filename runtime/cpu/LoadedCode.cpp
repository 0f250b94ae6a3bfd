#include "runtime/cpu/LoadedCode.h"

#include "runtime/cpu/Features.h"

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>

namespace opweld {
namespace {

void appendToPerfMap(const Program &program, const std::string &graphName, const uint8_t *code) {
  const char *wanted = std::getenv("OPWELD_PERF_MAP");
  if (!wanted || std::string_view(wanted) != "1")
    return;
  std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0644);
  if (file < 0)
    return;
  for (const Function &function : program.functions) {
    std::string name = graphName + ":" + function.name;
    std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, ' ');
    dprintf(file, "%" PRIxPTR " %" PRIx64 " %s\n",
            reinterpret_cast<uintptr_t>(code + function.offset), function.size, name.c_str());
  }
  close(file);
}

Error mappingError() {
  return {"cannot be made executable: " + std::generic_category().message(errno)};
}

} // namespace

void LoadedCode::Unmap::operator()(uint8_t *start) const { munmap(start, bytes); }

Result<LoadedCode> LoadedCode::load(const Program &program, const std::string &graphName) {
  std::string missing;
  for (const std::string &feature : program.features)
    if (!hostHasCpuFeature(feature))
      missing += (missing.empty() ? "" : ", ") + feature;
  if (!missing.empty())
    return Error{"needs " + missing + ", which the CPU lacks"};
  LoadedCode loaded;
  size_t bytes = program.code.size();
  if (bytes == 0)
    return loaded;
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return mappingError();
  loaded.pages = {static_cast<uint8_t *>(start), Unmap{bytes}};
  std::ranges::copy(program.code, loaded.pages.get());
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0)
    return mappingError();
  // Arm fetches instructions past the data cache.
  __builtin___clear_cache(static_cast<char *>(start), static_cast<char *>(start) + bytes);
  appendToPerfMap(program, graphName, loaded.pages.get());
  return loaded;
}

} // namespace opweld
