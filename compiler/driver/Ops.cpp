// What the compiler says about the ops that it has.

#include "compiler/driver/Compiler.h"
#include "compiler/driver/Pipeline.h"
#include "expanders/OpReference.h"
#include "expanders/OpTable.h"

using namespace mlir;

namespace opweld {
namespace {

using expanders::OpRow;

/// Asks `question` about the users' ops, or about none if they cannot be read.
template <typename Question>
auto withUserOps(const CompileOptions &options, Question question) {
  if (options.ops.empty())
    return question({});
  Source none;
  Pipeline pipeline(none, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  return question(rows ? *rows : ArrayRef<OpRow>());
}

} // namespace

Status checkOps(const CompileOptions &options) {
  Source none;
  Result<ArrayRef<OpRow>> rows = Pipeline(none, options).userOps();
  return rows ? Status(Success()) : rows.error();
}

bool hasOp(const std::string &name, const CompileOptions &options) {
  return withUserOps(options, [&](ArrayRef<OpRow> rows) {
    return expanders::findOp(name, expanders::OpKind::Composite, rows) != nullptr;
  });
}

std::vector<std::string> expandableOps(const CompileOptions &options) {
  return withUserOps(options, expanders::expandableNames);
}

std::string listOps(const CompileOptions &options) {
  return withUserOps(options, expanders::listOps);
}

std::string opReference(const CompileOptions &options) {
  return withUserOps(options, expanders::opReference);
}

Result<std::string> describeOp(const std::string &name, const CompileOptions &options) {
  Source none;
  Pipeline pipeline(none, options);
  Result<ArrayRef<OpRow>> rows = pipeline.userOps();
  if (!rows)
    return rows.error();
  std::string text = expanders::describeOp(name, *rows);
  if (text.empty())
    return Error{expanders::whyUnsupported(name, *rows), Error::Kind::Unsupported};
  return text;
}

} // namespace opweld
