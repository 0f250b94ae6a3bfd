#include "compiler/import/json/JsonReader.h"

#include "expanders/Passes.h"
#include "ir/Graph.h"
#include "test/Catch.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

#include <nlohmann/json.hpp>
#include <random>

using namespace mlir;
using namespace opweld;
using Json = nlohmann::json;

namespace {

constexpr const char *kGraph = R"({"op": "größe",
"input_desc": [
 [{"tensor_name": "x", "shape": [-1, 6], "symbolic_shape": ["n", "6"], "data_type": "float16"}],
 [{"tensor_name": "g", "shape": [6], "data_type": "float16", "format": "DefaultFormat"}]],
"op_desc": [
 {"name": "LayerNorm",
  "attr": [{"name": "begin_norm_axis", "value": 1}, {"name": "begin_params_axis", "value": -1},
           {"name": "epsilon", "value": 0.5}],
  "input_desc": [[{"tensor_name": "x", "shape": [-1, 6], "data_type": "float16"}],
                 [{"tensor_name": "g", "shape": [6], "data_type": "float16"}],
                 [{"shape": [6], "data_type": "float16", "value": 2}]],
  "output_desc": [{"tensor_name": "y", "shape": [-1, 6], "data_type": "float16"}]},
 {"name": "ReduceSum", "attr": [{"name": "keep_dims", "value": false}],
  "input_desc": [[{"tensor_name": "y", "shape": [-1, 6], "data_type": "float16"}],
                 [{"shape": [1], "data_type": "int64", "value": [0]}]],
  "output_desc": [{"tensor_name": "s", "shape": [6], "data_type": "float16"}]},
 {"name": "Assign", "attr": [{"name": "fake_output", "value": true}],
  "input_desc": [[{"tensor_name": "g", "shape": [6], "data_type": "float16"},
                  {"tensor_name": "s", "shape": [6], "data_type": "float16"}]],
  "output_desc": [{"tensor_name": "a", "shape": [6], "data_type": "float16"}]},
 {"name": "Reshape", "attr": null,
  "input_desc": [[{"tensor_name": "y", "shape": [-1, 6], "data_type": "float16"}]],
  "output_desc": [{"tensor_name": "r", "shape": [-1, 4], "data_type": "float16"}]}],
"output_desc": [{"tensor_name": "r", "shape": [-1, 4], "data_type": "float16"},
                {"tensor_name": "a", "shape": [6], "data_type": "float16"}]})";

class Reader {
public:
  Reader() {
    context.loadDialect<gk::GkDialect, func::FuncDialect>();
    context.getDiagEngine().registerHandler([&](Diagnostic &e) { errors.push_back(e.str()); });
  }

  /// The expanded graph as text, or nothing after exactly one error. No third outcome passes.
  std::string read(StringRef text) {
    errors.clear();
    OwningOpRef<ModuleOp> module = readJson(text, &context);
    if (!module) {
      REQUIRE(errors.size() == 1);
      return "";
    }
    PassManager passes(&context);
    passes.addNestedPass<func::FuncOp>(createExpandPass());
    bool isSound = succeeded(verify(*module)) && succeeded(passes.run(*module)) &&
                   succeeded(gk::verifyGraph(*module->getOps<func::FuncOp>().begin()));
    CAPTURE(errors);
    REQUIRE(errors.empty());
    REQUIRE(isSound);
    std::string printed;
    llvm::raw_string_ostream(printed) << *module;
    return printed;
  }

  std::vector<std::string> errors;

private:
  MLIRContext context{MLIRContext::Threading::DISABLED};
};

/// `text` has only characters below U+0100.
std::string toUtf16(StringRef text, bool isBigEndian) {
  std::string bytes = isBigEndian ? "\xFE\xFF" : "\xFF\xFE";
  for (size_t k = 0; k < text.size(); ++k) {
    char low = text[k] == '\xC3' ? char(text[++k] | 0x40) : text[k];
    bytes += isBigEndian ? std::string{'\0', low} : std::string{low, '\0'};
  }
  return bytes;
}

std::vector<Json *> nodesOf(Json &root) {
  std::vector<Json *> nodes = {&root};
  for (size_t k = 0; k < nodes.size(); ++k)
    if (nodes[k]->is_structured())
      for (Json &child : *nodes[k])
        nodes.push_back(&child);
  return nodes;
}

template <typename List>
auto pick(const List &list, std::mt19937 &random) {
  return list[random() % std::size(list)];
}

/// One op of two inputs, with types and shapes that may or may not suit it.
Json randomOp(std::mt19937 &random) {
  static const Json kNames = Json::parse(R"(["Add", "Pow", "Atan2", "FloorMod", "Less", "AddN",
    "LogicalOr", "Maximum", "Assign", "Cast", "Reshape", "BroadcastTo", "Transpose", "ReduceSum",
    "ReduceAny", "GeLUGrad", "RmsNorm", "BiasAdd", "SoftmaxCrossEntropyWithLogits"])");
  static const Json kTypes = {"float32", "float16", "bfloat16", "float64", "bool",
                              "int8",    "int64",   "uint8",    "uint64"};
  static const Json kShapes =
      Json::parse("[[], [1], [0], [2], [-1], [1, 1], [2, 2], [-1, 2], [2, -1], [-1, -1]]");
  Json usual = pick(kTypes, random);
  auto tensor = [&] {
    return Json{{"shape", pick(kShapes, random)},
                {"data_type", random() % 3 == 0 ? pick(kTypes, random) : usual}};
  };
  return {{"name", pick(kNames, random)},
          {"attr", Json::parse(R"([{"name": "axis", "value": 0},
                                   {"name": "perm", "value": [1, 0]}])")},
          {"input_desc", Json::array({Json::array({tensor(), tensor()})})},
          {"output_desc", Json::array({tensor()})}};
}

} // namespace

TEST_CASE("a file reads the same however it was saved") {
  Reader reader;
  std::string clean = reader.read(kGraph);
  REQUIRE(!clean.empty());
  std::string crlf;
  for (char c : StringRef(kGraph))
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
  CHECK(reader.read(crlf) == clean);
  CHECK(reader.read("\xEF\xBB\xBF" + crlf) == clean);
  CHECK(reader.read(toUtf16(kGraph, false)) == clean);
  CHECK(reader.read(toUtf16(kGraph, true)) == clean);
  CHECK(reader.read(Json::parse(kGraph).dump(-1, ' ', /*ensure_ascii=*/true)) == clean);
}

TEST_CASE("text that is cut short or followed by more is refused") {
  Reader reader;
  StringRef text = kGraph;
  for (size_t length = 0; length < text.size(); length += 7)
    CHECK(reader.read(text.take_front(length)).empty());
  CHECK(reader.read(text.str() + '\0' + "more").empty());
  CHECK(reader.read(toUtf16(text, false) + 'x').empty());
}

TEST_CASE("deep nesting is ignored under an unknown key and refused elsewhere") {
  Reader reader;
  std::string deep = std::string(990, '[') + std::string(990, ']');
  auto with = [&](StringRef from, const std::string &to) {
    std::string text = kGraph;
    return text.replace(text.find(from), from.size(), to);
  };
  CHECK(!reader.read(with("\"op\":", "\"other\": " + deep + ", \"op\":")).empty());
  CHECK(reader.read(with("\"value\": 2", "\"value\": " + deep)).empty());
  CHECK(reader.read(with("\"value\": 0.5", "\"value\": " + deep)).empty());
  CHECK(reader.read(with("\"value\": true", "\"value\": " + deep)).empty());
}

TEST_CASE("any value in any place gives a sound graph or one error") {
  Reader reader;
  const Json strangers = Json::parse(R"([null, true, 0, 1, -1, -2, 1.5, 9223372036854775807,
    18446744073709551615, -9223372036854775808, "", "x", "bool", [], [[]], [-1], {}])");
  Json graph = Json::parse(kGraph);
  for (Json *node : nodesOf(graph)) {
    Json original = std::move(*node);
    for (const Json &stranger : strangers) {
      *node = stranger;
      std::string text = graph.dump();
      INFO(text);
      reader.read(text);
    }
    *node = std::move(original);
  }
}

TEST_CASE("operands of any type and shape give a sound graph or one error") {
  Reader reader;
  std::mt19937 random(1);
  int accepted = 0;
  for (int k = 0; k < 4000; ++k) {
    std::string text = randomOp(random).dump();
    INFO(text);
    accepted += !reader.read(text).empty();
  }
  CHECK(accepted > 400);
}
