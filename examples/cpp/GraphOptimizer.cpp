// A framework's graph optimizer that hands subgraphs to opweld.
//
// It asks which ops opweld has, and compiles each run of them once, for any number of rows. The
// framework keeps its own tensors, workspace and threads, and runs the other ops itself.

#include "ToyFramework.h"

#include <cstdio>
#include <optional>
#include <opweld/opweld.hpp>
#include <random>
#include <set>

namespace {

constexpr int64_t kWidth = 768;

/// Consecutive nodes, and the module that takes their place if opweld has them.
struct Step {
  std::vector<toy::Node> nodes;
  std::optional<opweld::Module> module;
  /// From the last run. It serves until the shapes change.
  std::optional<opweld::Binding> binding;
};

void append(std::string &list, const std::string &item) {
  list += (list.empty() ? "" : ", ") + item;
}

/// Tensors that share the name "rows" have the same size there, whatever it is at run time.
std::string describeTensor(const std::string &name, int64_t width = kWidth) {
  std::string last = std::to_string(width);
  bool isParameter = name == "gamma" || name == "beta";
  return R"({"tensor_name": ")" + name + R"(", "data_type": "float32", "shape": )" +
         (isParameter ? "[" + last + "]}"
                      : "[-1, " + last + R"(], "symbolic_shape": ["rows", ")" + last + "\"]}");
}

std::string describeNode(const toy::Node &node) {
  std::string operands;
  for (const std::string &name : node.operands)
    append(operands, "[" + describeTensor(name) + "]");
  std::string results = describeTensor(node.name);
  std::string attrs;
  if (node.op == "LayerNorm") {
    append(results, describeTensor(node.name + ".mean", 1));
    append(results, describeTensor(node.name + ".variance", 1));
    attrs = R"({"name": "begin_norm_axis", "value": 1}, {"name": "begin_params_axis", "value": 1},
               {"name": "epsilon", "value": 1e-5})";
  }
  return R"({"name": ")" + node.op + R"(", "attr": [)" + attrs + R"(], "input_desc": [)" +
         operands + R"(], "output_desc": [)" + results + "]}";
}

/// The nodes [begin, end) as a fused graph. Its outputs are the results that are needed later.
opweld::Source describe(const toy::Graph &graph, size_t begin, size_t end) {
  std::set<std::string> needed{graph.result};
  for (size_t i = end; i < graph.nodes.size(); ++i)
    needed.insert(graph.nodes[i].operands.begin(), graph.nodes[i].operands.end());
  std::set<std::string> known;
  std::string inputs, ops, outputs;
  for (size_t i = begin; i < end; ++i) {
    const toy::Node &node = graph.nodes[i];
    for (const std::string &name : node.operands)
      if (known.insert(name).second)
        append(inputs, "[" + describeTensor(name) + "]");
    append(ops, describeNode(node));
    known.insert(node.name);
    if (needed.count(node.name) != 0)
      append(outputs, describeTensor(node.name));
  }
  std::string name = graph.nodes[end - 1].name;
  return {name, R"({"op": ")" + name + R"(", "input_desc": [)" + inputs + R"(], "op_desc": [)" +
                    ops + R"(], "output_desc": [)" + outputs + "]}"};
}

/// `hasOp` is the quick question. `check` also looks at the types, shapes and attrs.
bool isSupported(const toy::Graph &graph, size_t node) {
  return opweld::hasOp(graph.nodes[node].op) && opweld::check(describe(graph, node, node + 1));
}

std::vector<Step> optimise(const toy::Graph &graph) {
  std::vector<Step> steps;
  for (size_t begin = 0, end = 0; begin < graph.nodes.size(); begin = end) {
    while (end < graph.nodes.size() && isSupported(graph, end))
      ++end;
    Step &step = steps.emplace_back();
    if (end == begin)
      ++end;
    else
      step.module = opweld::compile(describe(graph, begin, end)).value();
    step.nodes.assign(graph.nodes.begin() + begin, graph.nodes.begin() + end);
  }
  return steps;
}

class Executor {
public:
  void run(Step &step, toy::Tensors &tensors) {
    if (!step.module)
      return toy::interpret(step.nodes.front(), tensors);

    std::vector<opweld::Layout> layouts;
    std::vector<const void *> inputs;
    for (const opweld::TensorInfo &input : step.module->inputs()) {
      const toy::Tensor &tensor = tensors.at(std::string(input.name));
      layouts.push_back(opweld::layout(OPWELD_FLOAT32, tensor.shape));
      inputs.push_back(tensor.data.data());
    }
    if (!step.binding || !step.binding->fits(layouts))
      step.binding = step.module->bind(layouts).value();

    std::vector<void *> outputs;
    for (const opweld::TensorInfo &output : step.binding->outputs()) {
      toy::Tensor &tensor = tensors[std::string(output.name)];
      tensor.shape.assign(output.shape.begin(), output.shape.end());
      tensor.data.resize(output.bytes / sizeof(float));
      outputs.push_back(tensor.data.data());
    }
    step.binding->launch(inputs, outputs, optionsFor(*step.binding)).value();
  }

private:
  struct alignas(OPWELD_WORKSPACE_ALIGNMENT) Block {
    char bytes[OPWELD_WORKSPACE_ALIGNMENT];
  };

  opweld::LaunchOptions optionsFor(const opweld::Binding &binding) {
    workspace.resize(std::max(workspace.size(), binding.workspaceBytes() / sizeof(Block) + 1));
    opweld::LaunchOptions options;
    options.workspace = workspace.data();
    options.workspaceBytes = workspace.size() * sizeof(Block);
    options.threads = pool.size();
    options.usePool(pool);
    return options;
  }

  /// All steps share it, since they run one after the other.
  std::vector<Block> workspace;
  toy::ThreadPool pool{4};
};

toy::Tensors randomInputs(int64_t rows) {
  toy::Tensors tensors{{"x", {{rows, kWidth}, {}}},
                       {"residual", {{rows, kWidth}, {}}},
                       {"gamma", {{kWidth}, {}}},
                       {"beta", {{kWidth}, {}}}};
  std::mt19937 random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (auto &[name, tensor] : tensors) {
    tensor.data.resize(tensor.shape.size() == 1 ? kWidth : rows * kWidth);
    for (float &value : tensor.data)
      value = uniform(random);
  }
  return tensors;
}

bool agreesWithInterpreter(const toy::Graph &graph, std::vector<Step> &steps, Executor &executor,
                           int64_t rows) {
  toy::Tensors expected = randomInputs(rows);
  toy::Tensors found = expected;
  for (const toy::Node &node : graph.nodes)
    toy::interpret(node, expected);
  for (Step &step : steps)
    executor.run(step, found);
  const std::vector<float> &a = expected.at(graph.result).data;
  const std::vector<float> &b = found.at(graph.result).data;
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](float x, float y) { return std::abs(x - y) < 1e-5F; });
}

} // namespace

int main() try {
  toy::Graph graph{{{"sum", "Add", {"x", "residual"}},
                    {"normed", "LayerNorm", {"sum", "gamma", "beta"}},
                    {"rotated", "RotateRows", {"normed"}},
                    {"gate", "Tanh", {"rotated"}},
                    {"gated", "Mul", {"gate", "normed"}},
                    {"y", "Add", {"gated", "sum"}}},
                   "y"};
  std::vector<Step> steps = optimise(graph);
  for (const Step &step : steps) {
    std::string ops;
    for (const toy::Node &node : step.nodes)
      append(ops, node.op);
    std::printf("%-10s %s\n", step.module ? "opweld" : "framework", ops.c_str());
  }

  Executor executor;
  for (int64_t rows : {3, 512}) {
    bool agrees = agreesWithInterpreter(graph, steps, executor, rows);
    std::printf("%d rows: %s the interpreter\n", static_cast<int>(rows),
                agrees ? "agrees with" : "differs from");
    if (!agrees)
      return 1;
  }
  return 0;
} catch (const opweld::Exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
