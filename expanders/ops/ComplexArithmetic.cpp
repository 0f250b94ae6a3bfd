// The ops that are only about complex numbers.

#include "expanders/Complex.h"
#include "expanders/ElementTypes.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::MapKind;

Results build(OpCall &op) {
  Type element = op.declared().element;
  if (!isComplex(element))
    return op.refuse("the output is {0}, but must be complex64 or complex128", nameOf(element));
  Tensor real = castTo(op.input(0), partOf(element));
  return {makeComplex(real, castTo(op.input(1), partOf(element)))};
}

template <Tensor (*Part)(Tensor)>
Results takePart(OpCall &op) {
  return {Part(op.input(0))};
}

template <MapKind Kind>
Results arithmetic(OpCall &op) {
  auto [x, y] = op.inputs<2>();
  if ((!x.isComplex() && !y.isComplex()) || partOf(x.element()) != partOf(y.element()))
    return op.refuse("the inputs are {0} and {1}, but must be complex, or one complex and one "
                     "real, of one precision",
                     nameOf(x.element()), nameOf(y.element()));
  return {map(Kind, {x, y})};
}

Results magnitude(OpCall &op) {
  Tensor x = op.input(0);
  if (!x.isComplex())
    return op.refuse("input 0 (x) is {0}, but must be complex", nameOf(x.element()));
  return {abs(x)};
}

OpRow composite(std::vector<StringRef> names, ArrayRef<StringRef> inputs,
                Results (*expand)(OpCall &), StringRef summary) {
  OpRow row = {.names = std::move(names),
               .outputs = {{"result", Operand::OwnType}},
               .types = gk::Domain::Any,
               .formats = {kDefaultFormat},
               .expand = expand,
               .summary = summary};
  for (StringRef name : inputs)
    row.inputs.push_back({name, Operand::OwnType | Operand::OrComplex});
  return row;
}

} // namespace

OpRows complexOps() {
  using enum Operand::Trait;
  return {
      {.names = {"Complex"},
       .kind = OpKind::Primitive,
       .inputs = {{"real"}, {"imaginary"}},
       .outputs = {{"z", OrComplex}},
       .expand = build,
       .summary = "real + i·imaginary"},
      {.names = {"CReal"},
       .kind = OpKind::Primitive,
       .inputs = {{"z", OrComplex}},
       .expand = takePart<realPart>,
       .summary = "The real part"},
      {.names = {"CImag"},
       .kind = OpKind::Primitive,
       .inputs = {{"z", OrComplex}},
       .expand = takePart<imaginaryPart>,
       .summary = "The imaginary part"},
      composite({"CAdd"}, {"x", "y"}, arithmetic<MapKind::Add>,
                "x + y; complex, or one real of the same precision"),
      composite({"CSub"}, {"x", "y"}, arithmetic<MapKind::Sub>, "x − y, with the types of CAdd"),
      composite({"CMul"}, {"x", "y"}, arithmetic<MapKind::Mul>, "xy, with the types of CAdd"),
      composite({"CDiv", "CRealDiv"}, {"x", "y"}, arithmetic<MapKind::Div>,
                "x/y, with the types of CAdd"),
      composite({"CAbs"}, {"x"}, magnitude, "The real magnitude of a complex x"),
  };
}

} // namespace opweld::expanders
