// What the compiler hands to the runtime: the contents of a `.weld` file, as plain data.

#ifndef OPWELD_RUNTIME_MODULEIMAGE_H
#define OPWELD_RUNTIME_MODULEIMAGE_H

#include "runtime/DataType.h"
#include "runtime/SizeExpr.h"

#include <cstdint>
#include <string>
#include <vector>

namespace opweld {

struct TensorSpec {
  std::string name;
  DataType type = DataType::Float32;
  std::vector<SizeExpr> shape;
};

struct InputSpec : TensorSpec {
  /// In elements, one for each axis. Empty means row-major.
  std::vector<SizeExpr> strides;
  bool updated = false;
  /// It is a number and has no memory. That number is the one size of `shape`.
  bool isSize = false;
};

struct OutputSpec : TensorSpec {
  enum class Kind : uint8_t {
    Written,
    /// The new value of the updated input `input`; it has no memory of its own.
    Alias,
    /// Never written.
    Placeholder,
  };
  Kind kind = Kind::Written;
  uint32_t input = 0;
};

/// Each symbol is, on its own, a size or stride of some input, and takes its value from the first
/// such place. Every other size and stride, and every equality, is checked at each call.
struct Signature {
  struct Equality {
    SizeExpr left, right;
    /// The op that needs it, for the error message. May be empty.
    std::string origin;
    /// What is wrong if they differ, with sizes named s0, s1, ... May be empty.
    std::string message;
  };
  std::string name;
  uint32_t symbolCount = 0;
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  std::vector<Equality> equalities;
  /// For each check on the data, what a call that fails it is told.
  std::vector<std::string> checks;
};

struct BufferRef {
  enum class Kind : uint8_t { Input, Output, Workspace, Constant, Parameter, Prepared };
  Kind kind = Kind::Input;
  /// The number of an input, output or parameter. For the other kinds, a byte offset.
  SizeExpr position;
};

/// A GPU kernel takes one array of 64-bit words by value: a call's buffers, then its parameters.
constexpr size_t kMaxGpuArguments = 512;

/// One function applied to one set of buffers. On a GPU it is one grid, with a block for each task
/// and `scratchBytes` of dynamic shared memory.
struct Call {
  uint32_t function = 0;
  std::vector<BufferRef> buffers;
  std::vector<SizeExpr> parameters;
  SizeExpr tasks;
  /// The cost of all tasks together, as the bytes that a copy would move in the same time.
  SizeExpr work;
  /// Memory private to the running thread. Nothing in it outlives a task.
  SizeExpr scratchBytes;
  /// On the CPU, the position of its kernel in a report.
  uint32_t kernel = 0;
};

/// A byte that the calls of a launch leave in the workspace. Unless it is 0, the run ends there.
struct Check {
  /// A position in `Signature::checks`.
  uint32_t number = 0;
  SizeExpr offset;
};

/// Calls that may run at the same time. A launch starts when the one before it has ended.
struct Launch {
  std::vector<Call> calls;
  std::vector<Check> checks;
};

enum class TargetKind : uint8_t { Cpu, Cuda, CudaSim };

struct Function {
  std::string name;
  /// Where its machine code lies in `Program::code`.
  uint64_t offset = 0;
  uint64_t size = 0;
  /// The threads in each block of a GPU kernel.
  uint32_t threads = 0;
};

/// The graph compiled for one architecture.
struct Program {
  TargetKind target = TargetKind::Cpu;
  /// Such as "x86-64-v3".
  std::string arch;
  /// The CPU features that the code uses, by their LLVM names.
  std::vector<std::string> features;
  /// PTX text for `Cuda`. Otherwise machine code that is position-independent and without imports,
  /// and runs from any page boundary.
  std::vector<uint8_t> code;
  std::vector<Function> functions;
  std::vector<uint8_t> constants;
  std::vector<Launch> launches;
  SizeExpr workspaceBytes;
};

/// A tensor whose bytes were fixed when the module was made. Equal ones share their bytes.
struct ParameterSpec {
  std::string name;
  /// Where its row-major elements lie in the weights.
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// Describes the *weights*: the bytes of all parameters, with which a file ends.
struct WeightTable {
  std::vector<ParameterSpec> parameters;
  uint64_t bytes = 0;
  /// One for each block of the weights.
  std::vector<uint32_t> checksums;
};

struct ModuleImage {
  Signature signature;
  /// The loader takes the first that the machine can run, so the best comes first.
  std::vector<Program> programs;
  /// The description or IR that was compiled, as it was given.
  std::string source;
  /// The texts of the users' ops that it was compiled with.
  std::vector<std::string> ops;
  /// It has one kernel for each primitive, which a report on it has to know.
  bool isUnfused = false;
  WeightTable weights;
  /// Each runs once, before the program of the same architecture. It reads parameters, has no
  /// inputs, outputs or run-time sizes, and fills `preparedBytes` for that program to read.
  std::vector<Program> preparations;
  uint64_t preparedBytes = 0;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_MODULEIMAGE_H
