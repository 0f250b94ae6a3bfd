// Takes a program's functions through LLVM piece by piece, so that a large graph's LLVM IR never
// exists all at once, and so that several CPUs can share the work.

#ifndef OPWELD_COMPILER_DRIVER_PIECES_H
#define OPWELD_COMPILER_DRIVER_PIECES_H

#include "compiler/driver/SideThread.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class Module;
} // namespace llvm

namespace opweld {

class Pieces {
public:
  /// Serves one piece, and returns its object file or PTX.
  using Compile = std::function<std::string(llvm::Module &)>;
  /// Side threads call it, so it owns all that it touches.
  using SetUp = std::function<Compile()>;

  explicit Pieces(SetUp setUp) : setUp(std::move(setUp)) {}

  /// Sets LLVM up for the first piece on a side thread, if there is a CPU for that. A small graph
  /// takes about as long to get there.
  void setUpAhead();
  /// Erases the functions of `code`, and returns what became of each piece. That does not depend on
  /// the number of CPUs.
  std::vector<std::string> compile(mlir::ModuleOp code);

private:
  Compile takeWhatIsSetUp();

  SetUp setUp;
  std::shared_ptr<Compile> ahead = std::make_shared<Compile>();
  std::optional<SideThread> settingUp;
};

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_PIECES_H
