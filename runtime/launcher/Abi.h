// What the launcher and the code generators agree on.

#ifndef OPWELD_RUNTIME_LAUNCHER_ABI_H
#define OPWELD_RUNTIME_LAUNCHER_ABI_H

#include <stddef.h>
#include <stdint.h>

namespace opweld {

/// The workspace, the constants and each thread's scratch memory start on such a boundary.
constexpr int64_t kBufferAlignment = 64;

/// A CPU kernel runs the tasks [begin, end). Tasks are independent, and the results do not depend
/// on how they are divided among calls.
using CpuKernel = void (*)(void *const *buffers, const int64_t *parameters, int64_t begin,
                           int64_t end, void *scratch);

/// One instruction of a postfix size expression. FloorDiv by zero gives 0.
struct SizeStep {
  /// The numbers are part of the module format. It is this wide so that a step has no padding.
  enum class Op : uint64_t { Constant, Symbol, Add, Mul, FloorDiv, Min, Max };
  Op op = Op::Constant;
  /// The value of a Constant or the number of a Symbol.
  int64_t operand = 0;
  bool operator==(const SizeStep &) const = default;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_LAUNCHER_ABI_H
