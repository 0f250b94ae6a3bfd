// A framework's graph optimizer that hands subgraphs to opweld.
//
// It offers each node to a builder, and compiles each run of accepted nodes once, for any number of
// rows. The framework keeps its own tensors, workspace and threads, and runs the other ops itself.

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

/// Consecutive nodes, as far as opweld accepts them.
class Cluster {
public:
  /// False if opweld refuses the node, for its op, types, shapes or attrs. The rest stays as it is.
  bool add(const toy::Node &node) {
    if (!opweld::hasOp(node.op))
      return false;
    opweld::Op op{node.op};
    for (const std::string &name : node.operands)
      op.operands.push_back(valueOf(name));
    if (node.op == "LayerNorm")
      op.attrs = {{"begin_norm_axis", 1}, {"begin_params_axis", 1}, {"epsilon", toy::kEpsilon}};
    // The builder infers the type and the shape, and LayerNorm's further outputs.
    op.outputs = {{node.name}};
    opweld::Result<std::vector<opweld_value>> outputs = builder.op(op);
    if (!outputs)
      return false;
    values[node.name] = outputs->front();
    nodes.push_back(node);
    return true;
  }

  /// The module's outputs are those of the nodes' results that are `needed`.
  Step compile(const std::set<std::string> &needed) {
    std::vector<opweld_result> results;
    for (const toy::Node &node : nodes)
      if (needed.count(node.name) != 0)
        results.push_back({values.at(node.name), nullptr, 0});
    return {nodes, opweld::compileGraph(builder.finish(results).value()).value(), {}};
  }

private:
  /// A tensor from outside becomes an input. All have the same rows, however many at run time.
  opweld_value valueOf(const std::string &name) {
    if (values.count(name) == 0) {
      std::vector<opweld_size> shape{kWidth};
      if (name != "gamma" && name != "beta")
        shape.insert(shape.begin(), builder.symbol("rows").value());
      values[name] = builder.input({name, OPWELD_FLOAT32, shape}).value();
    }
    return values.at(name);
  }

  opweld::Builder builder = opweld::Builder::create("cluster").value();
  std::map<std::string, opweld_value> values;
  std::vector<toy::Node> nodes;
};

/// The tensors that the nodes from `first` on, or the caller, read.
std::set<std::string> neededFrom(const toy::Graph &graph, size_t first) {
  std::set<std::string> needed{graph.result};
  for (size_t i = first; i < graph.nodes.size(); ++i)
    needed.insert(graph.nodes[i].operands.begin(), graph.nodes[i].operands.end());
  return needed;
}

std::vector<Step> optimise(const toy::Graph &graph) {
  std::vector<Step> steps;
  for (size_t begin = 0, end = 0; begin < graph.nodes.size(); begin = end) {
    Cluster cluster;
    while (end < graph.nodes.size() && cluster.add(graph.nodes[end]))
      ++end;
    if (end > begin)
      steps.push_back(cluster.compile(neededFrom(graph, end)));
    else
      steps.push_back({{graph.nodes[end++]}, {}, {}});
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
      ops += (ops.empty() ? "" : ", ") + node.op;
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
