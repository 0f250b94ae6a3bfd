// The compiler as its clients see it: text in, a module or a report out. No LLVM type crosses it.

#ifndef OPWELD_COMPILER_DRIVER_COMPILER_H
#define OPWELD_COMPILER_DRIVER_COMPILER_H

#include "runtime/ModuleImage.h"
#include "runtime/Result.h"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace opweld {

struct Weights;

/// A JSON description in either form, or MLIR text. The content decides which.
struct Source {
  /// Starts every error message.
  std::string name;
  std::string text;
  /// For a graph from a builder, its IR as MLIR bytecode. The text then only goes into the module.
  std::string ir;
  /// The values of its parameters, or null. No code depends on them.
  std::shared_ptr<const Weights> weights;
};

struct CompileOptions {
  TargetKind target = TargetKind::Cpu;
  /// Empty means the target's default.
  std::vector<std::string> archs;
  bool fuse = true;
  /// Whether fusion may make kernels of several stages.
  bool stages = true;
  /// MLIR texts whose functions define further composite ops.
  std::vector<Source> ops;
  /// The cache folder, or "off". Empty means `OPWELD_CACHE`, or else the user's cache folder.
  std::string cache;
  /// In the IR that `emit` prints, each op has the source op that it came from as its location.
  bool printsOrigins = false;
};

/// In the order of `opweld_stage`. `Ptx` is for the CUDA targets, where `Asm` means the same.
/// `Kernels` shows what `Fused` has decided as loops.
enum class Stage : uint8_t { Gk, Expanded, Fused, Llvm, Asm, Ptx, Kernels };

/// Whether `arch` names an architecture of `target`; the error lists those that do.
Status checkArch(TargetKind target, const std::string &arch);

/// Without the cache, which `cache::compile` adds.
Result<ModuleImage> compile(const Source &source, const CompileOptions &options);

/// The graph as text, after `stage`.
Result<std::string> emit(const Source &source, const CompileOptions &options, Stage stage);

/// In the order of `opweld_op_list`.
enum class OpList : uint8_t { Table, Expandable, Reference, Json };

/// Whether there is an op of this name, whatever its operands.
Result<bool> hasOp(const std::string &name, const CompileOptions &options);
Result<std::string> listOps(OpList form, const CompileOptions &options);
/// One op's operands, attrs, types and formats, or why there is no such op.
Result<std::string> describeOp(const std::string &name, const CompileOptions &options);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_COMPILER_H
