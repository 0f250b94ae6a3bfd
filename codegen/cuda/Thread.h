// What the code of one GPU thread can use: its place, its arguments, its warp and its block.

#ifndef OPWELD_CODEGEN_CUDA_THREAD_H
#define OPWELD_CODEGEN_CUDA_THREAD_H

#include "codegen/common/Int.h"
#include "ir/Size.h"

namespace opweld::codegen::cuda {

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;

constexpr int64_t kWarpThreads = 32;
/// The same for all kernels, so that any of them can share a grid.
constexpr int64_t kBlockThreads = 256;
/// The 64-bit words in the 4 kB of parameters that every device takes.
constexpr size_t kMaxWords = 512;

/// One step of a kernel as the code of one thread, ready to be copied into the entry of a grid.
struct Step {
  /// The arguments of `code`: its addresses and sizes in the entry's parameter, the number of the
  /// block within the step, and the block's static and dynamic shared memory.
  enum Argument : uint8_t { Buffers, Sizes, BlockNumber, Shared, SpareShared };

  std::string name;
  std::unique_ptr<mlir::Block> code = std::make_unique<mlir::Block>();
  gk::Size blocks;
  /// The host works out every run-time size that the code needs, so that no thread has to.
  gk::Shape sizes;
  int64_t sharedBytes = 0;
  /// The dynamic shared memory that it would like.
  gk::Size spareBytes;
};

/// An i1 value, or null for a condition that always holds.
using Condition = mlir::Value;

/// Fills a `Step`. Its `Int`s are of `indexType`.
class Thread {
public:
  Thread(Step &step, mlir::IntegerType indexType);

  /// Within the block.
  Int id();
  Int block();
  Int size(const gk::Size &size);
  /// `size` in a word of its own, even if it is fixed. Steps of a kernel that differ only in these
  /// have the same code, and share it if they have the same name.
  Int parameter(const gk::Size &size);
  /// The address in global memory that is word `slot` of the step's buffers.
  mlir::Value buffer(unsigned slot);
  /// The start of shared memory. Each use ends with a barrier, so all can start there.
  mlir::Value shared(int64_t bytes);
  /// More shared memory, which the code must be able to do without. A launch gets as much of
  /// `wanted` as its device has, and `spareSharedBytes` says how much that is.
  mlir::Value spareShared(const gk::Size &wanted);
  Int spareSharedBytes();
  /// An array of the thread's own.
  mlir::Value local(mlir::Type element, int64_t count);

  void barrier();
  void warpBarrier();
  /// An i32 with a bit for each thread of the warp, which is set if `condition` holds there.
  mlir::Value ballot(mlir::Value condition);
  /// The scalar `value` of the thread whose id differs by `mask`, which is below 32.
  mlir::Value shuffle(mlir::Value value, int64_t mask);

  mlir::Value get(const Int &number) { return number.get(b, indexType); }
  Condition isBelow(const Int &x, const Int &y);
  Condition isEqual(const Int &x, const Int &y);
  Condition both(Condition x, Condition y);
  mlir::Value select(Condition condition, mlir::Value chosen, mlir::Value otherwise);
  void when(Condition condition, llvm::function_ref<void()> body);
  /// Runs `body` in the launches for whose sizes `isTaken` is 1 and not 0.
  void inForm(const gk::Size &isTaken, llvm::function_ref<void()> body);
  Values branch(Condition condition, llvm::function_ref<Values()> chosen,
                llvm::function_ref<Values()> otherwise);
  /// Runs `body` in the first `count` threads of the step, and returns the blocks that they take.
  gk::Size forEachThread(const gk::Size &count, llvm::function_ref<void(Int)> body);
  /// Counts from 0 to below `count`, as `forRange` does.
  Values repeat(const Int &count, mlir::ValueRange carried,
                llvm::function_ref<Values(Int, mlir::ValueRange)> body);

  mlir::Value advance(mlir::Value address, mlir::Type element, const Int &offset);
  /// A scalar or a vector. An `alignment` of 0 stands for the size of an element.
  mlir::Value load(mlir::Value address, mlir::Type type, int64_t alignment = 0,
                   bool isReadOnly = false);
  void store(mlir::Value address, mlir::Value value, int64_t alignment = 0);

  Builder b;
  const mlir::IntegerType indexType;

private:
  Step &step;
  /// The numbers among the step's sizes of those that `size` may use again.
  llvm::SmallVector<int64_t> reusable;
};

/// Such as "tid.x", as an i32.
mlir::Value readSpecialRegister(Builder &b, llvm::StringRef name);
/// Truncates or sign-extends an integer.
mlir::Value resize(Builder &b, mlir::Value integer, mlir::Type type);
mlir::Value addressOfWord(Builder &b, mlir::Value words, const Int &number);
/// Word `number` of the entry's parameter from `words` on, as an integer of `type`.
Int loadWord(Builder &b, mlir::Value words, const Int &number, mlir::Type type);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_THREAD_H
