// A program's machine code in executable memory.

#ifndef OPWELD_RUNTIME_CPU_LOADEDCODE_H
#define OPWELD_RUNTIME_CPU_LOADEDCODE_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

#include <memory>

namespace opweld {

class LoadedCode {
public:
  /// Fails, naming the features, if the program needs any that the host lacks.
  ///
  /// The pages are never writable and executable at once. If `OPWELD_PERF_MAP` is 1, the functions
  /// are added to `/tmp/perf-PID.map` as `graphName:function`, where profilers look them up.
  static Result<LoadedCode> load(const Program &program, const std::string &graphName);

  /// A function lies at its offset from here.
  uint8_t *data() const { return pages.get(); }

private:
  struct Unmap {
    size_t bytes;
    void operator()(uint8_t *start) const;
  };

  std::unique_ptr<uint8_t, Unmap> pages;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_LOADEDCODE_H
