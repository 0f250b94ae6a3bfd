// One LSTM step, backwards. The gates lie side by side in the order i, j, f, o.

#include "expanders/BlockedFormats.h"
#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/MatrixProduct.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// Whether the first `count` inputs are matrices. The op is refused otherwise.
bool hasMatrices(const OpCall &op, size_t count) {
  for (auto [position, x] : llvm::enumerate(op.inputs().take_front(count)))
    if (x.rank() != 2)
      op.refuse("input {0} has shape {1}, but must have rank 2", position, x.str());
  return !op.builder.failed();
}

/// Between c and dc′ come one or two gradients of the hidden state.
Results cStateGrad(OpCall &op) {
  if (!hasMatrices(op, 1))
    return {};
  Tensor c = op.input(0);
  Tensor dh = addAll(op.inputs().drop_front().drop_back(6));
  auto [dcNext, i, j, f, o, t] = op.inputs<6>(op.inputs().size() - 6);
  Tensor e = dcNext + dh * o * (1 - square(t));
  Tensor dgate = concat(
      {e * j * i * (1 - i), e * i * (1 - square(j)), e * c * f * (1 - f), dh * t * o * (1 - o)}, 1);
  return {dgate, e * f};
}

/// The first bits of `mask`, lowest first, as bools of `shape`.
Tensor unpackBits(Tensor mask, ArrayRef<Size> shape) {
  TensorBuilder &builder = mask.builder();
  Size count = gk::product(shape);
  if (!mask.element().isUnsignedInteger(8))
    return builder.fail("input 2 (mask) is {0}, but must be uint8", nameOf(mask.element()));
  if (!Requirement(builder)
           .atMost(count, mask.count() * 8)
           .orRefuse("mask has shape {0}, but needs a bit for each of the {1} elements of dx",
                     mask.str(), count.str()))
    return builder.poison();
  // The product wraps, which leaves the wanted bit on top.
  constexpr uint8_t kShifts[] = {128, 64, 32, 16, 8, 4, 2, 1};
  Tensor factors = builder.constant(
      DenseElementsAttr::get(gk::tensorType({8}, mask.element()), ArrayRef(kShifts)));
  Tensor bits = 127 < reshape(mask, {mask.count(), 1}) * factors;
  return reshape(sliceAlong(reshape(bits, {bits.count()}), 0, 0, count), shape);
}

Results inputGrad(OpCall &op) {
  if (!hasMatrices(op, 2))
    return {};
  auto [dgate, w] = op.inputs<2>();
  Size hidden = gk::floorDiv(dgate.count(1), 4);
  if (!Requirement(op.builder)
           .multipleOf(4, dgate.count(1))
           .atMost(hidden, w.count(0))
           .orRefuse("dgate has shape {0} and W has shape {1}, but they must be [B, 4H] and "
                     "[I + H, 4H]",
                     dgate.str(), w.str()))
    return {};
  StringRef format = op.format(0);
  Size features = w.count(0) - hidden;
  Tensor both = matrixProduct(dgate, transposed(w), format);
  Tensor dx = sliceAlong(both, 1, 0, features);
  if (op.inputs().size() > 2) {
    double keep = op.probability("keep_prob");
    Tensor stored = toStored(dx, format, "dx");
    stored = select(unpackBits(op.input(2), stored.shape()), stored / keep, 0);
    dx = toLogical(stored, format, "dx");
  }
  return {dx, sliceAlong(both, 1, features, hidden)};
}

Results weightGrad(OpCall &op) {
  if (!hasMatrices(op, 3))
    return {};
  auto [x, h, dgate] = op.inputs<3>();
  h = expectShape(h, {x.count(0), h.count(1)}, "h", "the batch of x " + x.str());
  dgate = expectShape(dgate, {x.count(0), h.count(1) * 4}, "dgate", "h " + h.str());
  return {matrixProduct(transposed(concat({x, h}, 1)), dgate, op.format(0)),
          dropAxes(sum(dgate, 0), 0)};
}

constexpr unsigned kEitherFloat = Operand::OrFloat16 | Operand::OrFloat32;

OpRow stateGrad(StringRef name, ArrayRef<StringRef> inputs, StringRef summary) {
  OpRow row{.names = {name},
            .outputs = {{"dgate", kEitherFloat}, {"dc", kEitherFloat}},
            .formats = {kDefaultFormat, kFractalNz},
            .expand = cStateGrad,
            .summary = summary};
  for (StringRef input : inputs)
    row.inputs.push_back({input, Operand::SameShape});
  return row;
}

} // namespace

OpRows lstmOps() {
  using enum Operand::Trait;
  return {
      stateGrad("BasicLSTMCellCStateGrad", {"c", "dh", "dc_next", "i", "j", "f", "o", "tanh_c"},
                "The gradients of an LSTM step's gates [B, 4H] and of its old cell state"),
      stateGrad("BasicLSTMCellCStateGradV2",
                {"c", "dy", "dh", "dc_next", "i", "j", "f", "o", "tanh_c"},
                "BasicLSTMCellCStateGrad with dy + dh for dh"),
      {.names = {"BasicLSTMCellInputGrad"},
       .inputs = {{"dgate"}, {"W"}, {"mask", Optional | OwnType | Plain}},
       .attrs = {{"keep_prob", AttrType::Real, 1.0}},
       .outputs = {{"dx", kEitherFloat}, {"dh", kEitherFloat}},
       .formats = {kDefaultFormat, kFractalNz},
       .expand = inputGrad,
       .summary = "The first I and last H columns of dgate·Wᵀ; the bits of mask drop out dx",
       .fusion = Fusion::Contraction,
       .isExpandable = false},
      {.names = {"BasicLSTMCellWeightGrad"},
       .inputs = {{"x"}, {"h"}, {"dgate"}},
       .outputs = {{"dW", kEitherFloat}, {"db", kEitherFloat | Plain}},
       .formats = {kDefaultFormat, kFractalNz},
       .expand = weightGrad,
       .summary = "[x, h]ᵀ·dgate, and the column sums of dgate",
       .fusion = Fusion::Contraction,
       .isExpandable = false},
  };
}

} // namespace opweld::expanders
