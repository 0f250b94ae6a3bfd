// The launcher binds a program's run-time sizes, checks a call's buffers and runs its kernels, for
// modules and object files alike. The runtime library compiles it in, and the compiler copies it
// into each object. So this folder is freestanding: no C++ library, no exceptions, and all memory
// comes from the caller. It even declares the few functions of 64-bit Linux's C library that it
// calls, so that any host can compile it for any architecture.
//
// It reads a *plan*: a signature and one program's launches, flattened into one block of bytes.
// The block holds no pointers, so the same bytes serve on the heap and in an object's read-only
// data. Each distinct size expression stands once, and all else refers to it by number. For
// y = 2·x on [s0, 768]:
//
//     sizes     0: s0   1: 768   2: 0   3: s0·6144
//     tensors   0: x, shape {0, 1}, read   1: y, shape {0, 1}, written
//     call      tasks 0, work 3, buffers {region 0 + size 2, region 1 + size 2}

#ifndef OPWELD_RUNTIME_LAUNCHER_PLAN_H
#define OPWELD_RUNTIME_LAUNCHER_PLAN_H

#include "runtime/launcher/Abi.h"

namespace opweld::launcher {

template <typename T>
struct Span {
  T *data = nullptr;
  size_t size = 0;

  T *begin() const { return data; }
  T *end() const { return data + size; }
  T &operator[](size_t index) const { return data[index]; }
};

/// Elements within a plan, at `offset` bytes from its start. `plan[array]` gives them.
template <typename T>
struct Array {
  size_t offset = 0;
  size_t size = 0;
};

/// A position in `Plan::sizes`.
using SizeId = size_t;

struct Tensor {
  /// `None` is for a tensor without memory of its own.
  enum class Access : uint64_t { None, Read, Write };

  Array<SizeId> shape;
  /// In elements. Empty means row-major.
  Array<SizeId> strides;
  int64_t elementBytes = 0;
  int64_t alignment = 1;
  Access access = Access::None;
};

struct Equality {
  SizeId left, right;
};

/// A kernel's argument. The *regions* are the tensors, the workspace, the constants, the weights
/// and what has been prepared from those.
struct Buffer {
  size_t region;
  SizeId offset;
};

struct Call {
  size_t function;
  size_t codeOffset;
  Array<Buffer> buffers;
  Array<SizeId> parameters;
  SizeId tasks, work, scratchBytes;
  size_t kernel;
};

/// After launch `launch`, the run ends unless the byte at `offset` in the workspace is 0.
struct Check {
  size_t launch;
  size_t number;
  SizeId offset;
};

struct Plan {
  template <typename T>
  Span<const T> operator[](Array<T> array) const {
    const char *start = reinterpret_cast<const char *>(this);
    return {reinterpret_cast<const T *>(start + array.offset), array.size};
  }
  size_t workspaceRegion() const { return tensors.size; }
  size_t constantsRegion() const { return tensors.size + 1; }
  size_t weightsRegion() const { return tensors.size + 2; }
  size_t preparedRegion() const { return tensors.size + 3; }
  size_t regionCount() const { return tensors.size + 4; }
  int64_t alignmentOf(size_t region) const {
    return region < tensors.size ? (*this)[tensors][region].alignment : kBufferAlignment;
  }

  /// The symbols come first, in order.
  Array<Array<SizeStep>> sizes;
  Array<Equality> equalities;
  /// The inputs, then the outputs.
  Array<Tensor> tensors;
  Array<Array<Call>> launches;
  /// In the order of their launches. Each counts as a buffer.
  Array<Check> checks;
  SizeId workspaceBytes = 0;
  int64_t constantBytes = 0, weightBytes = 0, preparedBytes = 0;
  size_t symbolCount = 0;
  size_t inputCount = 0;
  /// Totals over all launches.
  size_t callCount = 0, bufferCount = 0, parameterCount = 0;
  /// The steps of the longest size.
  size_t maxSteps = 0;
};

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_LAUNCHER_PLAN_H
