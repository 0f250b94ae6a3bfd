// What the compiler says about the ops that it has.

#include "compiler/driver/Compiler.h"
#include "compiler/driver/Pipeline.h"
#include "expanders/OpReference.h"
#include "expanders/OpTable.h"

using namespace mlir;

namespace opweld {
namespace {

using expanders::OpRow;

/// Asks `question` about the users' ops, unless they cannot be read.
template <typename T>
Result<T> withUserOps(const CompileOptions &options,
                      function_ref<Result<T>(ArrayRef<OpRow>, MLIRContext *)> question) {
  Source none;
  Pipeline pipeline(none, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  return rows ? question(*rows, pipeline.getContext()) : rows.error();
}

} // namespace

Result<bool> hasOp(const std::string &name, const CompileOptions &options) {
  return withUserOps<bool>(options, [&](ArrayRef<OpRow> rows, MLIRContext *) {
    return expanders::findOp(name, expanders::OpKind::Composite, rows) != nullptr;
  });
}

Result<std::string> listOps(OpList form, const CompileOptions &options) {
  return withUserOps<std::string>(options, [&](ArrayRef<OpRow> rows, MLIRContext *context) {
    switch (form) {
    case OpList::Table:
      return expanders::listOps(rows);
    case OpList::Expandable:
      return expanders::expandableNames(rows);
    case OpList::Reference:
      return expanders::opReference(rows);
    case OpList::Json:
      return expanders::opsAsJson(rows, context);
    }
    llvm_unreachable("unknown form of the op list");
  });
}

Result<std::string> describeOp(const std::string &name, const CompileOptions &options) {
  auto describe = [&](ArrayRef<OpRow> rows, MLIRContext *) -> Result<std::string> {
    std::string text = expanders::describeOp(name, rows);
    if (text.empty())
      return Error{expanders::whyUnsupported(name, rows), Error::Kind::Unsupported};
    return text;
  };
  return withUserOps<std::string>(options, describe);
}

} // namespace opweld
