// The loops that the axis analysis picks, and the indices that a body derives in them.

#include "ir/Graph.h"
#include "ir/kernel/Body.h"
#include "test/Catch.h"

#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace opweld::gk;

namespace {

/// All computations of a graph as one body, which stores what the graph returns.
class OneKernel {
public:
  explicit OneKernel(StringRef text) : context(MLIRContext::Threading::DISABLED) {
    context.loadDialect<GkDialect, func::FuncDialect>();
    module = parseSourceString<ModuleOp>(text, &context);
    REQUIRE(module);
    func::FuncOp graph = *module->getOps<func::FuncOp>().begin();
    SmallVector<Operation *> computations;
    for (Operation &op : graph.front())
      if (isComputation(&op))
        computations.push_back(&op);
    llvm::Expected<Body> built =
        buildBody(computations, llvm::to_vector(returnOf(graph).getOperands()));
    if (built)
      body = std::move(*built);
    else
      refusal = llvm::toString(built.takeError());
  }

  std::string extents(ArrayRef<Axis> axes) const {
    return toString(llvm::map_to_vector(axes, [&](Axis axis) { return body.extents[axis]; }));
  }

  /// For each load, its stride along each axis. A * marks an index that is not linear.
  std::string loads() const {
    std::string text;
    for (const Node &node : body.nodes)
      if (const auto *load = node.as<LoadNode>()) {
        Shape strides;
        for (Axis axis = 0; axis < body.extents.size(); ++axis)
          strides.push_back(load->index.strideOf(axis));
        text += toString(strides) + (load->index.nodes.empty() ? "" : "*");
      }
    return text;
  }

  Body body;
  std::string refusal;

private:
  MLIRContext context;
  OwningOpRef<ModuleOp> module;
};

} // namespace

TEST_CASE("an elementwise op has one axis whatever its rank") {
  OneKernel kernel(R"(
    !x = tensor<?x3x4xf32, #gk.sizes<s0>>
    func.func @f(%x: !x) -> !x {
      %y = gk.map mul %x, %x : !x
      return %y : !x
    })");
  CHECK(toString(kernel.body.extents) == "[s0 * 12]");
  CHECK(kernel.loads() == "[1]");
}

TEST_CASE("a reshape between broadcasts splits the axes and stays linear") {
  OneKernel kernel(R"(
    func.func @f(%a: tensor<6x1xf32>, %b: tensor<5xf32>) -> tensor<24x5xf32> {
      %0 = gk.broadcast %a : tensor<6x1xf32> to tensor<6x20xf32>
      %1 = gk.reshape %0 : tensor<6x20xf32> to tensor<24x5xf32>
      %2 = gk.broadcast %b : tensor<5xf32> to tensor<24x5xf32>
      %y = gk.map add %1, %2 : tensor<24x5xf32>
      return %y : tensor<24x5xf32>
    })");
  CHECK(toString(kernel.body.extents) == "[6, 4, 5]");
  CHECK(kernel.loads() == "[1, 0, 0][0, 0, 1]");
}

TEST_CASE("a reshape without common factors indexes by remainder") {
  OneKernel kernel(R"(
    func.func @f(%a: tensor<4xf32>, %b: tensor<6xf32>) -> tensor<4x6xf32> {
      %0 = gk.broadcast %a : tensor<4xf32> to tensor<6x4xf32>
      %1 = gk.reshape %0 : tensor<6x4xf32> to tensor<4x6xf32>
      %2 = gk.broadcast %b : tensor<6xf32> to tensor<4x6xf32>
      %y = gk.map add %1, %2 : tensor<4x6xf32>
      return %y : tensor<4x6xf32>
    })");
  CHECK(toString(kernel.body.extents) == "[6, 4]");
  CHECK(kernel.loads() == "[0, 1][0, 0]*");
}

TEST_CASE("a square plus its transpose loads it twice") {
  OneKernel kernel(R"(
    !x = tensor<8x8xf32>
    func.func @f(%x: !x) -> !x {
      %t = gk.transpose %x [1, 0] : !x to !x
      %y = gk.map add %x, %t : !x
      return %y : !x
    })");
  CHECK(kernel.loads() == "[8, 1][1, 8]");
}

TEST_CASE("a computed value cannot meet its own transpose") {
  OneKernel kernel(R"(
    !x = tensor<8x8xf32>
    func.func @f(%x: !x) -> !x {
      %e = gk.map exp %x : !x
      %t = gk.transpose %e [1, 0] : !x to !x
      %y = gk.map add %e, %t : !x
      return %y : !x
    })");
  CHECK(kernel.refusal == "a computed value is used both as it is and transposed");
}

TEST_CASE("declared strides become the strides of the load") {
  OneKernel kernel(R"(
    !x = tensor<3x5xf32>
    func.func @f(%x: !x {gk.strides = #gk.sizes<s0, 2>}) -> !x {
      %y = gk.map neg %x : !x
      return %y : !x
    })");
  CHECK(kernel.loads() == "[s0, 2]");
}

TEST_CASE("reduced axes may lie on both sides of a kept one, and siblings share a load") {
  OneKernel kernel(R"(
    !x = tensor<2x3x4x5xf32>
    func.func @f(%x: !x) -> (tensor<1x3x1x1xf32>, !x) {
      %s = gk.reduce sum %x over [0, 2, 3] : !x to tensor<1x3x1x1xf32>
      %y = gk.map neg %x : !x
      return %s, %y : tensor<1x3x1x1xf32>, !x
    })");
  REQUIRE(kernel.body.reductions().size() == 1);
  const ReductionAxes &axes = kernel.body.axesOfReduction(kernel.body.reductions().front());
  CHECK(kernel.extents(axes.kept) == "[3]");
  CHECK(kernel.extents(axes.reduced) == "[2, 20]");
  CHECK(kernel.extents(axes.run) == "[20]");
  CHECK(kernel.loads() == "[60, 20, 1]");
}

TEST_CASE("one loop serves a reduced axis and an unrelated one of its size") {
  OneKernel kernel(R"(
    !x = tensor<3x7xf32>
    func.func @f(%x: !x, %z: !x) -> !x {
      %s = gk.reduce sum %x over [1] : !x to tensor<3x1xf32>
      %b = gk.broadcast %s : tensor<3x1xf32> to !x
      %y = gk.map mul %z, %b : !x
      return %y : !x
    })");
  CHECK(toString(kernel.body.extents) == "[3, 7]");
}
