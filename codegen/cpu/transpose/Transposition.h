// Transposes a matrix in memory, by shuffles wherever its shape allows.

#ifndef OPWELD_CODEGEN_CPU_TRANSPOSE_TRANSPOSITION_H
#define OPWELD_CODEGEN_CPU_TRANSPOSE_TRANSPOSITION_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// Lines of contiguous elements. `start` gives the address of each.
struct Lines {
  Int count;
  llvm::function_ref<Pointer(Int)> start;
  /// What `count` is known to reach.
  int64_t minCount = 0;
  /// How far each line starts from the last, or 0 if that is not always the same.
  Int stride;
  /// Whether a run-time `count` of up to 4 is worth code of its own.
  bool mayBeFew = false;
};

struct Transposition {
  /// Element j of line k of `from` becomes element k of line j of `to`.
  Lines from, to;
  /// Whether the lines of `to` ascend, and the vector after each one's start may be overwritten.
  bool mayOverrun = false;
  /// Whether `to` has room for 16 lines, however few it has.
  bool hasSpareLines = false;
  /// If given, emits work to be done beside moving `count` elements, after `position` others.
  llvm::function_ref<void(const Int &position, int64_t count)> progress;
  /// Then the lines of `from` push each other out of the first cache, and are read a whole cache
  /// line at a time.
  bool linesShareCacheSets = false;
  /// Then a few lines of `to` are finished before the next are begun, since they are further away
  /// than those of `from`. It does not go with `progress`.
  bool finishesLines = false;
};

void emitTransposition(Emitter &e, const Transposition &transposition);

/// Shuffles are cheapest within this many bytes of a register, a *piece*.
constexpr int64_t kShuffleBytes = 16;

/// `width` elements from `offset` on in each line become a vector for each of them. Where that is
/// one piece, the loads put the pieces where they belong, and no shuffle leaves one. Any other
/// width needs at least a piece of lines.
Values transposeBlock(Emitter &e, llvm::ArrayRef<Pointer> lines, const Int &offset, int64_t width);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_TRANSPOSE_TRANSPOSITION_H
