// Ops that keep some elements and overwrite the others.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// Farther out than any tensor reaches, and exact as a literal.
constexpr int64_t kMaxDiagonal = int64_t(1) << 53;

Results maskedFill(OpCall &op) {
  auto [x, mask, value] = op.inputs<3>();
  if (!isBool(mask.element()))
    return op.refuse("input 1 (mask) is {0}, but must be bool", nameOf(mask.element()));
  return {select(mask, value, x)};
}

/// Keeps the elements for which `Keeps` holds between column − row and the diagonal.
template <gk::MapKind Keeps>
Results triangle(OpCall &op) {
  Tensor x = op.input(0);
  if (x.rank() < 2)
    return op.refuse("x has shape {0}, but must have rank 2 or more", x.str());
  int64_t diagonal = std::clamp(op.integer("diagonal"), -kMaxDiagonal, kMaxDiagonal);
  // Arithmetic before the broadcast would be a matrix of its own, with a kernel to store it.
  Tensor row = broadcast(iota(op.builder, x.count(x.rank() - 2), 1), x.shape());
  Tensor column = broadcast(iota(op.builder, x.count(x.rank() - 1)), x.shape());
  return {select(map(Keeps, {column - row, static_cast<double>(diagonal)}), x, 0)};
}

OpRow triangleRow(StringRef name, Results (*expand)(OpCall &), StringRef summary) {
  using enum Operand::Trait;
  return {.names = {name},
          .inputs = {{"x", OwnType | ByParts}, {"diagonal", Setting}},
          .attrs = {{"diagonal", AttrType::Integer, int64_t(0)}},
          .types = gk::Domain::Any,
          .formats = {kDefaultFormat},
          .expand = expand,
          .summary = summary};
}

} // namespace

OpRows maskOps() {
  using enum Operand::Trait;
  return {
      {.names = {"MaskedFill"},
       .inputs = {{"x", ByParts}, {"mask", OwnType}, {"value", ByParts}},
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = maskedFill,
       .summary = "value where the bool mask is true, else x"},
      triangleRow("Tril", triangle<gk::MapKind::LessEqual>,
                  "x[..., i, j] where j − i ≤ diagonal, else 0"),
      triangleRow("Triu", triangle<gk::MapKind::GreaterEqual>,
                  "x[..., i, j] where j − i ≥ diagonal, else 0"),
  };
}

} // namespace opweld::expanders
