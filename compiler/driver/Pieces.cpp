#include "compiler/driver/Pieces.h"

#include "codegen/common/LlvmIr.h"
#include "runtime/cpu/CpuCount.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <list>
#include <mutex>

using namespace mlir;

namespace opweld {
namespace {

/// Setting LLVM up for a piece takes as long as compiling about 30 ops.
constexpr int64_t kMinPieceOps = 100;
constexpr int64_t kMaxPieceOps = 3000;
/// A program of a size in between has about this many pieces.
constexpr int64_t kUsualPieces = 8;
/// Each holds a piece in memory, and has two more waiting.
constexpr int kMaxSideThreads = 4;

struct Piece {
  /// Its objects live in this frame, so work that is abandoned never destroys them.
  void compile() {
    std::unique_ptr<llvm::LLVMContext> ownContext = std::move(context);
    std::unique_ptr<llvm::Module> ownModule = std::move(module);
    Pieces::Compile own = ready ? std::exchange(ready, nullptr) : setUp();
    output = own(*ownModule);
  }

  Pieces::SetUp setUp;
  /// Null unless it was set up ahead.
  Pieces::Compile ready;
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module;
  std::string output;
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

struct Share {
  SmallVector<LLVM::LLVMFuncOp> functions;
  int64_t ops = 0;
};

/// The largest come first, so that the threads end together. There is at least one.
std::vector<Share> divide(ModuleOp code) {
  std::vector<std::pair<int64_t, size_t>> sizes;
  SmallVector<LLVM::LLVMFuncOp> functions(code.getOps<LLVM::LLVMFuncOp>());
  int64_t total = 0;
  for (auto [number, function] : llvm::enumerate(functions)) {
    int64_t ops = 0;
    function.walk([&](Operation *) { ++ops; });
    sizes.emplace_back(-ops, number);
    total += ops;
  }
  llvm::sort(sizes);
  int64_t enough = std::clamp(total / kUsualPieces, kMinPieceOps, kMaxPieceOps);
  std::vector<Share> shares(1);
  for (auto [minusOps, number] : sizes) {
    if (shares.back().ops >= enough)
      shares.emplace_back();
    shares.back().functions.push_back(functions[number]);
    shares.back().ops -= minusOps;
  }
  return shares;
}

bool hasIdleCpu(std::list<SideThread> &threads) {
  threads.remove_if([](SideThread &thread) { return thread.hasEnded() && (thread.join(), true); });
  return std::ssize(threads) < std::min(availableCpus() - 1, kMaxSideThreads);
}

} // namespace

void Pieces::setUpAhead() {
  if (availableCpus() > 1)
    settingUp.emplace([setUp = setUp, ahead = ahead] { *ahead = setUp(); });
}

Pieces::Compile Pieces::takeWhatIsSetUp() {
  if (settingUp)
    settingUp->join();
  settingUp.reset();
  return std::exchange(*ahead, nullptr);
}

std::vector<std::string> Pieces::compile(ModuleOp code) {
  std::vector<std::shared_ptr<Piece>> pieces;
  auto backlog = std::make_shared<Backlog>();
  std::list<SideThread> threads;
  std::vector<Share> shares = divide(code);
  for (const Share &share : shares) {
    std::shared_ptr<Piece> piece = pieces.emplace_back(std::make_shared<Piece>(Piece{setUp}));
    piece->context->setDiscardValueNames(true);
    piece->module = codegen::toLlvmIr(share.functions, *piece->context);
    piece->ready = takeWhatIsSetUp();
    backlog->add(piece);
    if (&share != &shares.back() && hasIdleCpu(threads))
      threads.emplace_back([backlog] { backlog->workDownTo(0); });
    for (LLVM::LLVMFuncOp function : share.functions)
      function.erase();
    // The other threads must find work while this one is busy with a piece.
    backlog->workDownTo(2 * threads.size());
  }
  backlog->workDownTo(0);
  for (SideThread &thread : threads)
    thread.join();
  std::vector<std::string> outputs;
  outputs.reserve(pieces.size());
  for (const std::shared_ptr<Piece> &piece : pieces)
    outputs.push_back(std::move(piece->output));
  return outputs;
}

} // namespace opweld
