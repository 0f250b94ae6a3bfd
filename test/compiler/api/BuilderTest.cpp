#include "test/compiler/api/Graphs.h"

#include <cfenv>
#include <cmath>
#include <thread>

namespace opweld::test {
namespace {

using Sizes = std::vector<opweld_size>;
using Floats = std::vector<float>;

struct Building {
  opweld_value input(const std::string &name, Sizes shape, opweld_dtype dtype = OPWELD_FLOAT32) {
    return builder.input({name, dtype, std::move(shape)}).value();
  }
  opweld_value op(const Op &step) { return builder.op(step).value().front(); }
  opweld_value number(const Literal &value) { return builder.number(value).value(); }
  Sizes shapeOf(opweld_value value) const {
    const opweld_tensor *tensor = builder.tensor(value);
    return {tensor->shape, tensor->shape + tensor->rank};
  }
  Graph finish(opweld_value value) { return builder.finish({{value}}).value(); }

  /// The one result, which the module that is compiled from the graph's source must give too.
  static Floats run(const Graph &graph, const Sizes &symbols,
                    const std::vector<const void *> &inputs) {
    std::vector<Floats> results;
    for (const Module &module :
         {compileGraph(graph, uncached()).value(), compile(graph.source(), uncached()).value()}) {
      Binding binding = module.bindSymbols(symbols).value();
      Floats &y = results.emplace_back(binding.outputs()[0].bytes / sizeof(float));
      binding.launch(inputs, {y.data()}).value();
    }
    CHECK(results[0] == results[1]);
    return results[0];
  }

  Builder builder = Builder::create("built").value();
  opweld_size rows = builder.symbol("rows").value();
};

TEST_CASE_METHOD(Building, "a graph's source brings the values of its parameters") {
  Floats values{1, 2};
  opweld_value w = builder.parameter({"w", OPWELD_FLOAT32, {{2}}}, values.data(), 8).value();
  checkRefused(builder.parameter({"v", OPWELD_FLOAT32, {{3}}}, values.data(), 8), OPWELD_INVALID,
               "a parameter of float32 [3] cannot be made of 8 bytes");
  values = {10, 20};
  Graph graph = finish(op({"Add", {input("x", {2}), op({"Neg", {w}})}}));
  CHECK(run(graph, {}, {values.data()}) == Floats{9, 18});
  checkRefused(Module::load(graph.source().text), OPWELD_INVALID, "no code; compile it first");
}

TEST_CASE_METHOD(Building, "a builder infers an op's outputs, and names their run-time sizes") {
  opweld_value x = input("x", {rows, OPWELD_DYNAMIC, 8}, OPWELD_FLOAT16);
  opweld_value gamma = input("gamma", {8}, OPWELD_FLOAT16);
  std::vector<opweld_value> outputs = builder.op({"RmsNorm", {x, gamma}}).value();
  REQUIRE(outputs.size() == 2);
  CHECK(shapeOf(outputs[0]) == shapeOf(x));
  CHECK(builder.tensor(outputs[1])->dtype == OPWELD_FLOAT32);

  opweld_value flat = op({"Reshape", {x}, {}, {{"flat", {}, Sizes{OPWELD_DYNAMIC, 8}}}});
  CHECK(builder.tensor(flat)->name == std::string("flat"));
  CHECK(builder.sizeName(shapeOf(flat)[0]) == std::string("rows * x.shape[1]"));
  CHECK(shapeOf(flat)[0] == builder.formula(OPWELD_SIZE_MUL, shapeOf(x)[1], rows).value());
  CHECK(builder.tensor(op({"Mul", {flat, number(0.5)}}))->dtype == OPWELD_FLOAT16);
}

TEST_CASE_METHOD(Building, "a built graph gives the module of its description") {
  opweld_value x = input("x", {rows, 40});
  Graph graph = finish(op({"Softmax", {x}, {{"axis", Sizes{-1}}}}));
  CHECK(graph.source().text.starts_with("{"));
  Module module = compileGraph(graph, uncached()).value();
  CHECK(givesSoftmax(module, 3, 40));
  CHECK(module.bytes() == compile(graph.source(), uncached()).value().bytes());
  CHECK(explain({"saved", std::string(module.bytes())}).value().find("Softmax") !=
        std::string::npos);
}

TEST_CASE_METHOD(Building, "a refused op leaves no trace, not even of the sizes that it tied") {
  opweld_value x = input("x", {rows, 2});
  opweld_value y = input("y", {builder.symbol("other").value(), 3});
  std::string before = finish(x).source().text;
  checkRefused(builder.op({"Add", {x, y}}), OPWELD_INVALID, "built: op_desc[0] (Add): the shapes");
  checkRefused(builder.op({"Rotate", {x}}), OPWELD_UNSUPPORTED, "unknown op \"Rotate\"");
  checkRefused(builder.op({"Exp", {x}, {{"base", 2}}}), OPWELD_INVALID, "no attr \"base\"");
  checkRefused(builder.op({"Assign", {x, x}, {}, {{"y"}}}), OPWELD_INVALID, "defined twice");
  checkRefused(builder.op({"Neg", {x}, {}, {{"z", {}, Sizes{4, 3}}}}), OPWELD_INVALID, "declared");
  checkRefused(builder.op({"gk.map", {x, y}, {{"kind", "add"}}}), OPWELD_INVALID, "its operands");
  checkRefused(builder.input({"x", OPWELD_BOOL, Sizes{OPWELD_DYNAMIC}}), OPWELD_INVALID, "twice");
  CHECK(finish(x).source().text == before);

  Floats a{1, 2, 3, 4}, b(9);
  CHECK(run(finish(op({"Neg", {x}, {}, {{"z"}}})), {2, 3}, {a.data(), b.data()}) ==
        Floats{-1, -2, -3, -4});
  CHECK(compileGraph(finish(x), uncached()).value().inputs()[0].role == OPWELD_READ);
}

TEST_CASE_METHOD(Building, "primitives take strides and formulas, beside the ops of the table") {
  opweld_value x =
      builder.input({"x", OPWELD_FLOAT32, Sizes{rows, 2}, {OPWELD_DYNAMIC, 1}}).value();
  opweld_size fewer = builder.formula(OPWELD_SIZE_SUB, rows, 1).value();
  opweld_value tail = op({"gk.slice",
                          {x},
                          {{"offsets", Sizes{1, 0}}, {"axes", Sizes{0, 1}}, {"steps", Sizes{1, 1}}},
                          {{"", {}, Sizes{fewer, 2}}}});
  opweld_value both = op({"gk.concat", {tail, x}, {{"axis", 0}}});
  opweld_value turned = op({"gk.transpose", {both}, {{"permutation", Sizes{1, 0}}}});
  CHECK(builder.sizeName(shapeOf(turned)[1]) == std::string("rows * 2 - 1"));
  opweld_value sums =
      op({"gk.reduce", {turned}, {{"kind", "sum"}, {"axes", Sizes{1}}}, {}, {}, "my_sum"});
  CHECK(shapeOf(sums) == Sizes{2, 1});
  opweld_value count =
      op({"Cast", {op({"gk.size", {}, {{"value", rows}}})}, {}, {{"", OPWELD_FLOAT32}}});
  Graph graph = finish(op({"Mul", {sums, count}}));

  Floats data{1, 2, 0, 3, 4, 0, 5, 6};
  CHECK(run(graph, {3, 3}, {data.data()}) == Floats{(9 + 8) * 3, (12 + 10) * 3});
  CHECK(explain(graph.source()).value().find("my_sum") != std::string::npos);
}

TEST_CASE_METHOD(Building, "strides that no graph could have are refused at their step") {
  opweld_value x = builder.input({"x", OPWELD_FLOAT32, Sizes{2}, {2}}).value();
  opweld_value y = op({"Neg", {x}});
  checkRefused(builder.op({"Assign", {x, y}}), OPWELD_UNSUPPORTED, "\"x\" has strides");
  checkRefused(builder.input({"z", OPWELD_COMPLEX64, Sizes{2}, {2}}), OPWELD_UNSUPPORTED,
               "complex");
  opweld_size back = builder.formula(OPWELD_SIZE_SUB, 0, 1).value();
  checkRefused(builder.input({"z", OPWELD_FLOAT32, Sizes{2}, {back}}), OPWELD_INVALID, "negative");
  Floats data{1, 2, 3};
  CHECK(run(finish(y), {}, {data.data()}) == Floats{-1, -3});
}

TEST_CASE_METHOD(Building, "a primitive's reshape is checked in each call, and keeps the symbols") {
  opweld_size half = builder.symbol("half").value();
  opweld_value x = input("x", {rows});
  input("carrier", {half, 0});
  Graph graph = finish(op({"gk.reshape", {x}, {}, {{"", {}, Sizes{half, 2}}}}));
  Floats data{1, 2, 3, 4};
  CHECK(run(graph, {4, 2}, {data.data(), nullptr}) == data);
  CHECK_FALSE(compileGraph(graph, uncached()).value().bindSymbols({4, 3}));
}

TEST_CASE_METHOD(Building,
                 "a call is refused if a primitive's slice or pad would leave its tensor") {
  opweld_value x = input("x", {rows});
  auto accepts = [&](opweld_value y, int64_t length) {
    return bool(compileGraph(finish(y), uncached()).value().bindSymbols({length}));
  };
  opweld_value part = op({"gk.slice",
                          {x},
                          {{"offsets", Sizes{2}}, {"axes", Sizes{0}}, {"steps", Sizes{1}}},
                          {{"", {}, Sizes{3}}}});
  CHECK(accepts(part, 5));
  CHECK_FALSE(accepts(part, 4));
  opweld_value padded =
      op({"gk.pad", {x}, {{"offsets", Sizes{1}}, {"fill", 0}}, {{"", {}, Sizes{8}}}});
  CHECK(accepts(padded, 7));
  CHECK_FALSE(accepts(padded, 8));
}

TEST_CASE_METHOD(Building, "a pad refuses a fill that its integers cannot hold") {
  opweld_value x = input("x", {2}, OPWELD_UINT8);
  auto padWith = [&](const Literal &fill) {
    return builder.op(
        {"gk.pad", {x}, {{"offsets", Sizes{1}}, {"fill", fill}}, {{"", {}, Sizes{4}}}});
  };
  for (const Literal &fill : {Literal(255), Literal(255.0), Literal(-0.0), Literal(true)})
    CHECK(padWith(fill));
  for (const Literal &fill : {Literal(300), Literal(-1), Literal(0.5), Literal(std::nan(""))})
    checkRefused(padWith(fill), OPWELD_INVALID, "the fill is no number of type uint8");
}

TEST_CASE_METHOD(Building, "the description ties the sizes that a declared output ties") {
  opweld_size half = builder.symbol("half").value();
  opweld_value x = input("x", {6});
  input("y", {half});
  builder
      .add(R"({"name": "Neg", "input_desc": [{"tensor_name": "y", "shape": [-1],
                                              "data_type": "float32"}],
               "output_desc": [{"tensor_name": "z", "shape": [-1], "symbolic_shape": ["own"]}]})")
      .value();
  input("w", {builder.symbol("own").value()});
  opweld_value pairs = op({"Reshape", {x}, {}, {{"", {}, Sizes{half, 2}}}});
  CHECK(shapeOf(pairs) == Sizes{3, 2});
  Graph graph = finish(pairs);
  CHECK(graph.source().text.starts_with("{"));
  Module module = compile(graph.source(), uncached()).value();
  CHECK(module.bindSymbols());
  CHECK(module.bytes() == compileGraph(graph, uncached()).value().bytes());
}

TEST_CASE_METHOD(Building, "a result can overwrite an input, and be an output of its own too") {
  opweld_value x = input("x", {2});
  opweld_value y = op({"Add", {x, number(1)}});
  Graph graph = builder.finish({{y, "copy"}, {y, nullptr, x}}).value();
  CHECK(compileGraph(graph, uncached()).value().outputs()[0].name == "copy");
  Floats data{1, 2};
  Binding binding = compileGraph(graph, uncached()).value().bindSymbols().value();
  Floats copy(2);
  binding.launch({data.data()}, {copy.data()}).value();
  CHECK((data == Floats{2, 3} && copy == data));
  checkRefused(builder.finish({{x, nullptr, y}}), OPWELD_INVALID, "is no input");
}

TEST_CASE_METHOD(Building, "an assignment that fixes its target at one element gives that target") {
  Graph graph = finish(op({"Assign", {input("x", {rows}), input("y", {1})}}));
  Module module = compile(graph.source(), uncached()).value();
  CHECK(module.outputs()[0].role == OPWELD_ALIAS);
  CHECK(module.bytes() == compileGraph(graph, uncached()).value().bytes());
}

TEST_CASE_METHOD(Building, "a constant keeps its bits in the graph's source") {
  uint32_t bits = GENERATE(0x80000000, 0x00000001, 0x7FC00000, 0xFFC00123);
  Graph graph = finish(builder.constant({"", OPWELD_FLOAT32, Sizes{1}}, &bits, 4).value());
  uint32_t found = 0;
  compile(graph.source(), uncached()).value().bindSymbols().value().launch({}, {&found}).value();
  CHECK(found == bits);
}

TEST_CASE_METHOD(Building, "a constant of bools is false where its byte is zero") {
  auto asFloats = [&](Sizes shape, std::string_view bytes) {
    opweld_value x = builder.constant({"", OPWELD_BOOL, shape}, bytes.data(), bytes.size()).value();
    return run(finish(op({"Cast", {x}, {}, {{"", OPWELD_FLOAT32}}})), {}, {});
  };
  CHECK(asFloats({}, {"\0", 1}) == Floats{0});
  CHECK(asFloats({2}, {"\0\1", 2}) == Floats{0, 1});
  CHECK(asFloats({3, 3}, {"\1\0\0\2\0\xff\0\1\0", 9}) == Floats{1, 0, 0, 1, 0, 1, 0, 1, 0});
}

TEST_CASE_METHOD(Building, "an attr that is a number means the same in the graph's source") {
  Literal epsilon = GENERATE(Literal(uint64_t{1} << 63), Literal(-std::nan("1")));
  opweld_value x = input("x", {2});
  Graph graph = finish(op({"RmsNorm", {x, x}, {{"epsilon", epsilon}}}));
  CHECK(compileGraph(graph, uncached()).value().bytes() ==
        compile(graph.source(), uncached()).value().bytes());
}

TEST_CASE_METHOD(Building, "a graph is refused if a later op makes one of its sizes negative") {
  opweld_value x = input("x", {rows, builder.formula(OPWELD_SIZE_SUB, rows, 2).value()});
  op({"Reshape", {input("y", {rows})}, {}, {{"", {}, Sizes{1}}}});
  checkRefused(builder.finish({{x}}), OPWELD_INVALID, "[1, -1] has a negative size");
}

TEST_CASE_METHOD(Building, "a size may be nested deeply") {
  opweld_value x = input("x", {rows});
  for (int k = 0; k < 70; ++k)
    x = op({"StridedSlice",
            {x},
            {{"begin", Sizes{1}}, {"end", Sizes{0}}, {"strides", Sizes{1}}, {"end_mask", 1}}});
  Floats data = ramp(71);
  CHECK(run(finish(x), {71}, {data.data()}) == Floats{data.back()});
}

TEST_CASE_METHOD(Building, "steps in JSON go on after a refusal, and make values too") {
  std::string x =
      builder.add(R"({"tensor_name": "x", "shape": [2], "data_type": "float32"})").value();
  auto step = [&](const std::string &name) {
    return builder.add(R"({"name": ")" + name + R"(", "output_desc": [{"tensor_name": "y"}],
                           "input_desc": [)" +
                       x + R"(, {"value": 3}]})");
  };
  checkRefused(step("Neg"), OPWELD_INVALID, "it takes 1 input");
  CHECK(step("Mul").value().find(R"("value": 3.0)") != std::string::npos);
  Floats data{1, 2};
  CHECK(run(finish(2), {}, {data.data()}) == Floats{3, 6});
}

TEST_CASE_METHOD(Building, "wrong steps are refused by name") {
  opweld_value x = input("x", {rows}, OPWELD_UINT8);
  auto refused = [&](const auto &result, std::string_view words) {
    checkRefused(result, OPWELD_INVALID, words);
  };
  refused(builder.op({"Neg", {99}}), "99 is no value");
  refused(builder.op({"Add", {x, number(300)}}), "300 does not fit in uint8");
  refused(builder.op({"gk.map", {x}, {{"kind", "exp"}}}), "takes floating-point");
  refused(builder.op({"gk.map", {x}, {{"kind", "plus"}}}), "no kind \"plus\"");
  refused(builder.op({"gk.map", {x, number(1)}, {{"kind", "add"}}}), "no bare number");
  refused(builder.op({"gk.broadcast", {x}}), "must be declared");
  for (const char *name : {"map", "concat", "reduce", "gather", "scan", "dot", "size", "pad"})
    refused(builder.op({std::string("gk.") + name, {}, {}, {{"", {}, Sizes{1}}}}), name);
  checkRefused(builder.op({"gk.kernel"}), OPWELD_UNSUPPORTED, "no such primitive");
  refused(builder.input({"y", OPWELD_BOOL, Sizes{-77}}), "-77 is no size");
  refused(builder.input({"y", OPWELD_BOOL, Sizes{builder.formula(OPWELD_SIZE_SUB, 1, 2).value()}}),
          "is negative");
  refused(builder.input({"y"}), "only an op's output");
  refused(builder.input({"\xff", OPWELD_BOOL, Sizes{}}), "UTF-8");
  refused(builder.constant({"", OPWELD_INT32, Sizes{2}}, "1234", 4), "of 4 bytes");
  refused(builder.number("one"), "a bare number is");
  refused(builder.finish({{0}}), "0 is no tensor");
  opweld_size unbound = builder.symbol("unbound").value();
  refused(builder.finish({{op({"gk.iota", {}, {}, {{"", {}, Sizes{unbound}}}})}}),
          "no argument has");

  opweld_value value = 1;
  checkRefused(opweld_builder_input(nullptr, nullptr, &value), "builder is a null pointer");
  CHECK((value == 0 && !builder.tensor(99) && !builder.sizeName(4)));
  size_t count = value = 1;
  checkRefused(opweld_builder_op(nullptr, nullptr, &value, &count), "op is a null pointer");
  CHECK((value == 0 && count == 0));
  value = 1;
  checkRefused(opweld_builder_constant(nullptr, nullptr, nullptr, 4, &value), "null pointer");
  CHECK(value == 0);
}

TEST_CASE_METHOD(Building, "the caller's rounding mode reaches no number of a step") {
  opweld_value x = input("x", {1});
  std::fesetround(FE_DOWNWARD);
  Graph graph = finish(op({"Mul", {x, number(int64_t{1} << 62 | ((int64_t{1} << 38) + 1023))}}));
  bool isBack = std::fegetround() == FE_DOWNWARD;
  std::fesetround(FE_TONEAREST);
  Floats one{1};
  CHECK((isBack && run(graph, {}, {one.data()}) == Floats{0x1.000002p62F}));
}

TEST_CASE_METHOD(Building, "a graph outlives its builder and an interrupted compile") {
  opweld_value x = input("x", {64, 64});
  for (int i = 0; i < 3000; ++i)
    x = op({std::array{"Tanh", "Sin", "Exp"}[i * i / 7 % 3], {x}});
  Graph graph = finish(x);
  builder = Builder::create("next").value();
  CompileOptions options = uncached();
  options.interrupted = [] { return true; };
  // A thread that was interrupted hands all later calls to another, which would slow other tests.
  std::thread([&] {
    checkRefused(compileGraph(graph, options), OPWELD_INTERRUPTED, "built");
  }).join();
  CHECK(emit(graph.source(), OPWELD_STAGE_GK));
}

TEST_CASE_METHOD(Building, "the cache serves a graph that is built again") {
  TemporaryFolder folder;
  auto build = [&](double factor) {
    builder = Builder::create("built").value();
    Graph graph = finish(op({"Mul", {input("x", {4}), number(factor)}}));
    return std::string(compileGraph(graph, {.cache = folder.path}).value().bytes());
  };
  CHECK(build(2) == build(2));
  CHECK(build(2) != build(3));
  CHECK(std::ranges::count_if(std::filesystem::directory_iterator(folder.path), [](auto &file) {
          return file.path().extension() == ".opweld-code";
        }) == 2);
}

} // namespace
} // namespace opweld::test
