#include "compiler/driver/Context.h"
#include "runtime/ModuleFormat.h"
#include "test/Catch.h"

#include <fmt/format.h>

using namespace opweld;

namespace {

Source description(std::string_view op) {
  constexpr std::string_view kTensor = R"({"shape": [5, 37], "data_type": "float32"})";
  return {"g", fmt::format(R"({{"name": "{0}", "input_desc": [{1}], "output_desc": [{1}]}})", op,
                           kTensor)};
}

std::string moduleOf(const Source &source, TargetKind target = TargetKind::Cpu) {
  Result<ModuleImage> image = compile(source, {.target = target});
  REQUIRE((image ? "" : image.error().message).empty());
  return serializeModule(*image);
}

void dropKeptContext() { Context taken(description("Exp"), {}); }

bool hasMadeCode(const Context &context) { return context.get()->getLoadedDialect("llvm"); }

} // namespace

TEST_CASE("a module does not depend on what was compiled before") {
  dropKeptContext();
  std::string first = moduleOf(description("Exp"));
  moduleOf(description("Tanh"), TargetKind::Cuda);
  CHECK(moduleOf(description("Exp")) == first);
}

TEST_CASE("a context is kept for one taker, who reads no MLIR text") {
  Source json = description("Exp");
  dropKeptContext();
  moduleOf(json);
  CHECK(!hasMadeCode(Context({"g.mlir", "func.func @f() { return }"}, {})));
  CHECK(!hasMadeCode(Context(json, {.ops = {{"ops", ""}}})));
  Context taken(json, {});
  CHECK(hasMadeCode(taken));
  CHECK(!hasMadeCode(Context(json, {})));
}

TEST_CASE("a context is not kept after a failure or much text") {
  Source json = description("Exp");
  moduleOf(json);
  REQUIRE(!compile(description("NoSuchOp"), {}));
  CHECK(!hasMadeCode(Context(json, {})));
  moduleOf({"g", json.text + std::string(1 << 20, ' ')});
  CHECK(!hasMadeCode(Context(json, {})));
}
