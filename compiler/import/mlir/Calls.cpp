#include "compiler/import/mlir/Calls.h"

#include "ir/Limits.h"
#include "ir/Ops.h"
#include "ir/Unsupported.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::imports {
namespace {

constexpr size_t kMaxCallDepth = 32;

class CallChecker {
public:
  explicit CallChecker(const llvm::StringMap<func::FuncOp> &definitions)
      : definitions(definitions) {}

  /// What a function comes to once its calls are inlined.
  struct Extent {
    int64_t ops = 0;
    size_t depth = 0;
  };
  FailureOr<Extent> measure(func::FuncOp function);

private:
  func::FuncOp calleeOf(Operation *op);
  LogicalResult addCall(Operation *op, func::FuncOp callee, Extent &extent);

  const llvm::StringMap<func::FuncOp> &definitions;
  SymbolTableCollection tables;
  SmallVector<func::FuncOp> path;
  DenseMap<Operation *, Extent> measured;
};

func::FuncOp CallChecker::calleeOf(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return tables.lookupNearestSymbolFrom<func::FuncOp>(op, call.getCalleeAttr());
  auto composite = dyn_cast<gk::CompositeOp>(op);
  return composite ? definitions.lookup(composite.getCallee()) : nullptr;
}

LogicalResult CallChecker::addCall(Operation *op, func::FuncOp callee, Extent &extent) {
  if (auto *start = llvm::find(path, callee); start != path.end()) {
    auto names = llvm::map_range(llvm::make_range(start, path.end()),
                                 [](func::FuncOp function) { return function.getName(); });
    return op->emitError() << "a function may not call itself: " << llvm::join(names, " -> ")
                           << " -> " << callee.getName();
  }
  FailureOr<Extent> inner = path.size() > kMaxCallDepth ? Extent() : measure(callee);
  if (failed(inner))
    return failure();
  extent = {extent.ops + inner->ops, std::max(extent.depth, inner->depth + 1)};
  if (path.size() + inner->depth > kMaxCallDepth)
    return gk::emitUnsupported(op->getLoc())
           << "calls are nested more than " << kMaxCallDepth << " deep";
  if (extent.ops > gk::kMaxOps)
    return gk::emitUnsupported(op->getLoc())
           << "the calls come to more than " << gk::kMaxOps << " ops";
  return success();
}

FailureOr<CallChecker::Extent> CallChecker::measure(func::FuncOp function) {
  if (auto found = measured.find(function); found != measured.end())
    return found->second;
  path.push_back(function);
  Extent extent;
  WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
    ++extent.ops;
    func::FuncOp callee = calleeOf(op);
    return callee ? addCall(op, callee, extent) : success();
  });
  path.pop_back();
  if (walk.wasInterrupted())
    return failure();
  return measured[function] = extent;
}

} // namespace

LogicalResult checkCalls(ArrayRef<func::FuncOp> functions,
                         const llvm::StringMap<func::FuncOp> &definitions) {
  CallChecker checker(definitions);
  return success(llvm::all_of(
      functions, [&](func::FuncOp function) { return succeeded(checker.measure(function)); }));
}

} // namespace opweld::imports
