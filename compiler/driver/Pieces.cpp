#include "compiler/driver/Pieces.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/cpu/MachineCode.h"
#include "compiler/driver/SideThread.h"
#include "runtime/cpu/CpuCount.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <list>
#include <mutex>

using namespace mlir;

namespace opweld {
namespace {

using codegen::cpu::MachineCode;

/// About 50 ms of work, of which setting LLVM's passes up takes a few.
constexpr int64_t kPieceOps = 3000;
/// One thread makes the LLVM IR, and keeps no more busy.
constexpr int kMaxSideThreads = 4;

struct Piece {
  /// Its objects live in this frame, so work that is abandoned never destroys them.
  void compile() {
    std::unique_ptr<llvm::LLVMContext> ownContext = std::move(context);
    std::unique_ptr<llvm::Module> ownModule = std::move(module);
    MachineCode generator(architecture);
    generator.prepare(*ownModule);
    object = generator.objectFile(*ownModule);
  }

  codegen::cpu::Architecture architecture;
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module;
  std::string object;
};

/// The pieces that no thread has taken yet.
class Backlog {
public:
  void add(std::shared_ptr<Piece> piece) {
    // Memory must not run out under the lock.
    std::list<std::shared_ptr<Piece>> added{std::move(piece)};
    std::lock_guard lock(mutex);
    pieces.splice(pieces.end(), added);
  }

  /// Compiles them, the oldest first, until at most `count` are left.
  void workDownTo(size_t count) {
    while (std::shared_ptr<Piece> piece = takeBeyond(count))
      piece->compile();
  }

private:
  std::shared_ptr<Piece> takeBeyond(size_t count) {
    std::lock_guard lock(mutex);
    if (pieces.size() <= count)
      return nullptr;
    std::shared_ptr<Piece> oldest = std::move(pieces.front());
    pieces.pop_front();
    return oldest;
  }

  std::mutex mutex;
  std::list<std::shared_ptr<Piece>> pieces;
};

/// Moves functions from the front of `code` into a new module, until that is large enough.
OwningOpRef<ModuleOp> takeFunctions(ModuleOp code) {
  OwningOpRef<ModuleOp> taken = ModuleOp::create(code.getLoc());
  for (int64_t ops = 0; ops < kPieceOps && !code.getBody()->empty();) {
    Operation &function = code.getBody()->front();
    function.moveBefore(taken->getBody(), taken->getBody()->end());
    function.walk([&](Operation *) { ++ops; });
  }
  return taken;
}

bool hasIdleCpu(std::list<SideThread> &threads) {
  threads.remove_if([](SideThread &thread) { return thread.hasEnded() && (thread.join(), true); });
  return std::ssize(threads) < std::min(availableCpus() - 1, kMaxSideThreads);
}

} // namespace

Status compileInPieces(ModuleOp code, const codegen::cpu::Architecture &architecture,
                       Program &program) {
  std::vector<std::shared_ptr<Piece>> pieces;
  auto backlog = std::make_shared<Backlog>();
  std::list<SideThread> threads;
  do {
    std::shared_ptr<Piece> piece =
        pieces.emplace_back(std::make_shared<Piece>(Piece{architecture}));
    piece->module = codegen::toLlvmIr(*takeFunctions(code), *piece->context);
    if (!piece->module)
      return Error{"internal error: the generated code has no form in LLVM"};
    backlog->add(piece);
    if (!code.getBody()->empty() && hasIdleCpu(threads))
      threads.emplace_back([backlog] { backlog->workDownTo(0); });
    // The other threads must find work while this one is busy with a piece.
    backlog->workDownTo(2 * threads.size());
  } while (!code.getBody()->empty());
  backlog->workDownTo(0);
  for (SideThread &thread : threads)
    thread.join();
  for (const std::shared_ptr<Piece> &piece : pieces)
    if (Status status = codegen::cpu::link(*architecture.set, piece->object, program); !status)
      return status;
  return Success();
}

} // namespace opweld
