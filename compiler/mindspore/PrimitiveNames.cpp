#include "compiler/mindspore/PrimitiveNames.h"

#include "expanders/ElementTypes.h"

using namespace mlir;

namespace opweld::mindspore {
namespace {

using namespace expanders;
using gk::MapKind;

/// In the order of `MapKind`. A function without a name is written with others.
constexpr StringLiteral kMapNames[] = {"Reshape",
                                       "Cast",
                                       "Select",
                                       "Add",
                                       "Sub",
                                       "Mul",
                                       "RealDiv",
                                       "FloorDiv",
                                       "FloorMod",
                                       "Mod",
                                       "Maximum",
                                       "Minimum",
                                       "Pow",
                                       "Neg",
                                       "Abs",
                                       "Sign",
                                       "",
                                       "Atan2",
                                       "Floor",
                                       "Round",
                                       "Sqrt",
                                       "Rsqrt",
                                       "Exp",
                                       "Expm1",
                                       "Log",
                                       "",
                                       "Tanh",
                                       "Erf",
                                       "Sin",
                                       "Cos",
                                       "Asin",
                                       "ACos",
                                       "Atan",
                                       "Asinh",
                                       "Acosh",
                                       "Equal",
                                       "NotEqual",
                                       "Less",
                                       "LessEqual",
                                       "Greater",
                                       "GreaterEqual",
                                       "IsNan",
                                       "IsInf",
                                       "IsFinite",
                                       "BitwiseAnd",
                                       "BitwiseOr",
                                       "Invert",
                                       "",
                                       "",
                                       "",
                                       "",
                                       "BitwiseXor",
                                       "LeftShift",
                                       "RightShift",
                                       "Bitcast"};
static_assert(std::size(kMapNames) == gk::getMaxEnumValForMapKind() + 1);

/// Other compilers of the format have the logical ops, but not all have the bitwise ones.
constexpr std::pair<MapKind, StringLiteral> kNamesOnBools[] = {{MapKind::And, "LogicalAnd"},
                                                               {MapKind::Or, "LogicalOr"},
                                                               {MapKind::Not, "LogicalNot"},
                                                               {MapKind::Xor, "NotEqual"}};

} // namespace

StringRef primitiveOf(gk::MapOp op) {
  for (auto [kind, name] : kNamesOnBools)
    if (kind == op.getKind() && isBool(gk::elementOf(op)))
      return name;
  return kMapNames[llvm::to_underlying(op.getKind())];
}

StringRef primitiveOf(gk::ReduceOp op) {
  if (isBool(gk::elementOf(op)))
    return op.getKind() == gk::ReduceKind::Max ? "ReduceAny" : "ReduceAll";
  constexpr StringLiteral kNames[] = {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"};
  return kNames[llvm::to_underlying(op.getKind())];
}

/// A tensor without a name. The format has no rank 0.
} // namespace opweld::mindspore
