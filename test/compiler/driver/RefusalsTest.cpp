// Where, and with which kind of error, the pipeline refuses JSON, MLIR and users' ops.

#include "compiler/driver/Compiler.h"
#include "test/Catch.h"

#include <fmt/format.h>

using namespace opweld;
using namespace std::string_literals;

namespace {

constexpr Error::Kind kUnsupported = Error::Kind::Unsupported;
constexpr Error::Kind kInvalid = Error::Kind::Invalid;

void checkRefused(const std::string &text, Error::Kind kind, const std::string &start,
                  const std::string &ops = "") {
  CompileOptions options;
  if (!ops.empty())
    options.ops.push_back({"ops", ops});
  Result<std::string> result = emit({"g", text}, options, Stage::Fused);
  INFO(text.substr(0, 2000));
  REQUIRE(!result);
  CHECK(result.error().message.substr(0, start.size()) == start);
  CHECK(result.error().kind == kind);
}

/// `body` starts on line 3, and defines %y.
std::string function(const std::string &body, const std::string &type = "tensor<4xf32>",
                     const std::string &name = "f") {
  return fmt::format("!t = {}\nfunc.func @{}(%x: !t) -> !t {{\n{}\nreturn %y : !t\n}}", type, name,
                     body);
}

std::string reduction(const std::string &step) {
  return function(R"(%s = tensor.empty() : tensor<f32>
%r = linalg.reduce ins(%x : !t) outs(%s : tensor<f32>) dimensions = [0] (%a: f32, %sum: f32) {
)" + step + R"(
linalg.yield %n : f32 }
%y = linalg.broadcast ins(%r : tensor<f32>) outs(%x : !t) dimensions = [0])",
                  "tensor<?xf32>");
}

std::string singleOp(const std::string &name, const std::string &tensor,
                     const std::string &attr = "") {
  return fmt::format(
      R"({{"name": "{0}", "attr": [{2}], "input_desc": [{{{1}}}], "output_desc": [{{{1}}}]}})",
      name, tensor, attr);
}

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0)
    all += text;
  return all;
}

/// Lines that each define number {1} from number {0}.
std::string chain(std::string_view line, int count) {
  std::string all;
  for (int k = 0; k < count; ++k)
    all += fmt::format(fmt::runtime(line), k, k + 1) + "\n";
  return all;
}

void checkPastLimit(const std::string &text, const std::string &words,
                    Error::Kind kind = kUnsupported) {
  Result<std::string> result = emit({"g", text}, {}, Stage::Fused);
  INFO(text.substr(0, 2000));
  REQUIRE(!result);
  INFO(result.error().message);
  CHECK(result.error().message.find(words) != std::string::npos);
  CHECK(result.error().kind == kind);
}

constexpr const char *kVector = R"("shape": [4], "data_type": "float32")";

} // namespace

TEST_CASE("JSON that is not covered is unsupported, and wrong JSON is invalid") {
  checkRefused(singleOp("Frobnicate", kVector), kUnsupported, "g: unknown op");
  checkRefused(singleOp("GeLU", R"("shape": [4], "data_type": "float8")"), kUnsupported, "g: GeLU");
  checkRefused(singleOp("GeLU", R"("shape": [4], "data_type": "int32")"), kUnsupported, "g: GeLU");
  checkRefused(singleOp("Softmax", std::string(kVector) + R"(, "format": "NC1HWC0")"), kUnsupported,
               "g: Softmax: input 0 (x) has format");
  checkRefused(singleOp("Softmax", kVector, R"({"name": "axis", "value": 3})"), kInvalid,
               "g: Softmax: axis holds 3");
  checkRefused("{\n]", kInvalid, "g:2:1: invalid JSON");
}

TEST_CASE("text that only resembles JSON is refused with what was found") {
  for (const auto &[text, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {" \n", "2:1: invalid JSON: the text is empty"},
           {"// saved\r\n{}", R"(1:1: invalid JSON: unexpected text "// saved")"},
           {R"({"a": NaN, "b": nil})", R"(1:18: invalid JSON: unexpected text "nil}")"},
           {"{'a': 1}", R"(1:2: invalid JSON: unexpected text "'a': 1}")"},
           {{"{\0}\0", 4},
            "1:2: invalid JSON: found a NUL byte, as in a binary file or in UTF-16"}})
    checkRefused(text, kInvalid, "g:" + cause);
}

TEST_CASE("an op that is not covered is unsupported at its line and column") {
  checkRefused(function("%y = stablehlo.abs %x : !t"), kUnsupported,
               "g:3:6: stablehlo.abs: this op");
  checkRefused(function(R"(%y = "stablehlo.abs"(%x) : (!t) -> !t)"), kUnsupported,
               "g:3:6: stablehlo.abs: this op");
  checkRefused(function("%y = linalg.frobnicate %x"), kUnsupported, "g:3:6: linalg.frobnicate: ");
  checkRefused(function(R"(%y = scf.execute_region -> !t { scf.yield %x : !t } loc("m.py":90:1))"),
               kUnsupported, "g:3:6: scf.execute_region: this op");
  checkRefused(function(R"(%y = tosa.custom %x {operator_name = "a", domain_name = "b",
                                                implementation_attrs = ""} : (!t) -> !t)"),
               kUnsupported, "g:3:6: tosa.custom: this op");
  checkRefused(function(R"(%y = gk.composite "Frobnicate"(%x) : (!t) -> !t)"), kUnsupported,
               "g:3:6: unknown op");
  checkRefused(reduction("%n = arith.divf %sum, %a : f32"), kUnsupported,
               "g:4:6: linalg.reduce: result 0 is reduced in a way");
}

TEST_CASE("a type that is not covered is unsupported") {
  for (const char *type : {"memref<4xf32>", "tensor<*xf32>", "tensor<4xi4>",
                           "tensor<4xcomplex<f32>>", "!torch.vtensor<[4],f32>", "vector<4xf32>"})
    checkRefused(fmt::format("func.func @f(%x: {0}) -> {0} {{ return %x : {0} }}", type),
                 kUnsupported, "g:1:14: the type");
}

TEST_CASE("a size that depends on data is unsupported") {
  checkRefused(function(R"(%c0 = arith.constant 0 : index
%n = tensor.extract %x[%c0] : !t
%y = tensor.empty(%n) : !t)",
                        "tensor<?xindex>"),
               kUnsupported, "g:5:6: tensor.empty: a size depends on data");
}

TEST_CASE("wrong MLIR is invalid") {
  checkRefused(function("%y = arith.addf %x, %z : !t"), kInvalid, "g:3:21: use of undeclared");
  checkRefused(
      function(R"(%y = tensor.extract_slice %x[1] [4] [1] : !t to !t loc("model.py":90:1))"),
      kInvalid, "g:3:6: ");
  checkRefused(function(R"(%a = tensor.cast %x : !t to tensor<?xf32>
%b = tensor.cast %a : tensor<?xf32> to tensor<5xf32>
%y = tensor.extract_slice %b[0] [4] [1] : tensor<5xf32> to !t)"),
               kInvalid, "g:4:6: tensor.cast: the result has shape [4], but its type needs [5]");
  checkRefused(function("%y = call @f(%x) : (!t) -> !t"), kInvalid,
               "g:3:6: a function may not call itself: f -> f");
  checkRefused(function("%y = arith.constant dense_resource<__elided__> : !t"), kInvalid,
               "g:3:6: arith.constant: the resource");
}

TEST_CASE("texts that would crash MLIR's parser are refused first") {
  checkRefused(function("%y = linalg.transpose ins(%x : !t) outs(%x : !t) permutation = [?]"),
               kInvalid, "g:3:50: expected a list of integers");
  checkRefused("#a = array<index: 1>", kInvalid, "g:1:6: a dense array cannot hold index");
  std::string tanh = function("%y = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%x "
                              ": !t) outs(%x : !t) -> !t",
                              "tensor<4xi32>");
  checkRefused(tanh, kInvalid, "g:3:6: linalg.elementwise: ");
  CHECK(emit({"g", tanh.replace(tanh.find("i32"), 1, "f")}, {}, Stage::Gk));
}

TEST_CASE("an op that builds its body as it is parsed survives any types") {
  auto kind = [](const char *name) {
    return fmt::format("elementwise kind=#linalg.elementwise_kind<{}>", name);
  };
  auto text = [](const std::string &op, const char *type) {
    return fmt::format("!e\t= f32\n!u_1  = {}\n", type) +
           function("%y = linalg." + op + " ins (%x, %x : !t, !t) outs (%x : !t) -> !t", "!u_1");
  };
  for (const std::string &op : {"batch_matmul"s, "batch_reduce_matmul"s, kind("add")})
    for (const char *type : {"tensor<*xf32>", "vector<2xf32>", "tensor<2xindex>"})
      checkRefused(text(op, type), kInvalid, "g:5:6: ");
  for (const char *type : {"tensor<2xf32>", "tensor<2xi1>"})
    checkRefused(text(kind("max_unsigned"), type), kInvalid, "g:5:6: linalg.elementwise: ");
  for (const std::string &op : {"batch_matmul"s, kind("add")})
    CHECK(emit({"g", text(op, "tensor<2x2x2x!e>")}, {}, Stage::Gk));
}

TEST_CASE("deep nesting is refused before it overflows the stack") {
  checkRefused("#a = " + std::string(100000, '['), kUnsupported, "g:1:70: brackets are nested");
}

TEST_CASE("JSON past a limit is refused") {
  checkRefused(repeated("[", 100000), kUnsupported, "g:1:1001: lists and objects are nested more");
  checkPastLimit("[" + std::string(1 << 24, ','), "more than 16777216 values");
  checkPastLimit(R"({"op_desc": [0)" + repeated(",0", 1 << 18) + "]}",
                 "op_desc has 262145 ops; the limit is 262144");
}

TEST_CASE("MLIR that would take the parser too long or too deep is refused") {
  checkPastLimit("module {" + repeated("%a=", (1 << 20) + 1), "more than 1048576 ops");
  checkPastLimit("#a = " + repeated("9", 100000), "a number has more than 2048 digits");
  checkPastLimit("#a0 = 1\n" + chain("#a{1} = [#a{0}]", 100), "nested more than 64 deep");
  checkPastLimit("#a0 = 1\n" + chain("#a{1} = [#a{0}, #a{0}]", 60), "the aliases in this one");
  checkPastLimit("#a = affine_map<(i) -> (" + repeated("-", 100000) + "i)>", "1024 operators");
  checkPastLimit("#a = affine_map<(i) -> (i" + repeated(" floordiv 2", 100000) + ")>",
                 "1024 operators");
  checkPastLimit(function("%y = gk.map neg %z#4000000000 : !t"), "a result's number is above");
}

TEST_CASE("a gk graph is held to the limits on tensors") {
  auto negating = [](const std::string &type) { return function("%y = gk.map neg %x : !t", type); };
  checkPastLimit(negating("tensor<" + repeated("1x", 33) + "f32>"), "rank 33; the limit is 32");
  for (const char *type : {"tensor<70368744177665xf32>", "tensor<4294967296x4294967296xf32>"})
    checkPastLimit(negating(type), "the limit is 2^48 bytes", kInvalid);
  std::string sum = "floordiv(s0 + s1 + s2 + s3 + s4 + s5, 1)";
  checkPastLimit(negating("tensor<?xf32, #gk.sizes<s0" + repeated(" * " + sum, 60) + ">>"),
                 "the size has more than 1024 operators", kInvalid);
}

TEST_CASE("calls that multiply are refused before they are inlined") {
  std::string calls = chain(R"(func.func private @f{1}(%x: !t) -> !t {{
%a = call @f{0}(%x) : (!t) -> !t
%y = call @f{0}(%a) : (!t) -> !t
return %y : !t }})",
                            30);
  checkPastLimit(function("%y = call @f30(%x) : (!t) -> !t") + calls +
                     "func.func private @f0(%x: !t) -> !t { %y = math.exp %x : !t return %y : !t }",
                 "the calls come to more than 1048576 ops");
}

TEST_CASE("an error is one short line, whatever it quotes") {
  std::string name = R"(a\0A\1B)" + repeated("z", 100000);
  Result<std::string> result = emit(
      {"g", function(fmt::format(R"(%y = call @"{}"(%x) : (!t) -> !t)", name))}, {}, Stage::Gk);
  REQUIRE(!result);
  CHECK(result.error().message.find_first_of("\n\x1b") == std::string::npos);
  CHECK(result.error().message.size() < 2100);
}

TEST_CASE("a use that does not fit a user's op names both places") {
  std::string ops = function("%y = gk.map neg %x : !t", "tensor<8xf32>", "Mine");
  checkRefused(
      singleOp("Mine", kVector), kInvalid,
      "g: Mine: input 0 (input_0) has shape [4], but the definition needs [8] (at ops:2:1)", ops);
  checkRefused(singleOp("Mine", R"("shape": [2, 4], "data_type": "float32")"), kInvalid,
               "g: Mine: input 0 (input_0) has shape [2, 4], but must have rank 1", ops);
  checkRefused(singleOp("Mine", R"("shape": [8], "data_type": "int32")"), kUnsupported,
               "g: Mine: input 0 (input_0) is int32, but must be float32", ops);
  checkRefused(singleOp("Mime", kVector), kUnsupported,
               "g: unknown op \"Mime\"; did you mean Mine?", ops);
  checkRefused(
      singleOp("Mine", kVector), kInvalid,
      "g: Mine: a slice of shape [1] from [4] does not lie inside the shape [4] (at ops:3:6)",
      function(R"(%s = gk.slice %x from <4> along [0] by [1] : !t to tensor<1xf32>
%y = gk.broadcast %s : tensor<1xf32> to !t)",
               "tensor<?xf32, #gk.sizes<s0>>", "Mine"));
}

TEST_CASE("wrong definitions are refused in their own file") {
  auto calling = [](const std::string &callee, const std::string &name) {
    return function(fmt::format(R"(%y = gk.composite "{}"(%x) : (!t) -> !t)", callee),
                    "tensor<4xf32>", name);
  };
  std::string use = singleOp("ReLU", kVector);
  checkRefused(use, kInvalid, "ops:3:6: a function may not call itself: Mine -> Mine",
               calling("Mine", "Mine"));
  checkRefused(use, kInvalid, "ops:2:1: GeLU is a built-in op", calling("ReLU", "GeLU"));
  checkRefused(use, kUnsupported, "ops:3:6: unknown op \"Other\"", calling("Other", "Mine"));
  checkRefused(use, kInvalid, "ops:1:1: found no op", "// nothing");
  checkRefused(use, kInvalid, "ops:1:1: Mine needs at least one input",
               "func.func @Mine() { return }");
}
