#include "codegen/common/math/Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace opweld::codegen {

template <typename Op, typename... Args>
static Lanes emit(Lanes model, Args... args) {
  return model.with(Op::create(model.builder(), args...).getResult());
}

//===--- Types and constants ---===//

NativeMath Lanes::native() const {
  auto type = dyn_cast<VectorType>(ssa.getType());
  bool suits = type && element().isF32() && type.getNumElements() % b->native.registerLanes == 0;
  return suits ? b->native : NativeMath();
}

Type Lanes::element() const { return getElementTypeOrSelf(ssa.getType()); }

Type Lanes::typeWith(Type target) const {
  auto vector = dyn_cast<VectorType>(ssa.getType());
  return vector ? VectorType::get(vector.getShape(), target) : target;
}

Lanes Lanes::splat(TypedAttr number) const {
  if (auto vector = dyn_cast<VectorType>(ssa.getType()))
    number = cast<TypedAttr>(DenseElementsAttr::get(vector, Attribute(number)));
  return emit<arith::ConstantOp>(*this, number);
}

Lanes Lanes::constant(double number) const { return splat(FloatAttr::get(element(), number)); }

Lanes Lanes::integer(int64_t number) const {
  if (isFloat())
    return constant(static_cast<double>(number));
  return splat(IntegerAttr::get(element(), APInt(64, number).trunc(width())));
}

Attribute Lanes::knownConstant() const {
  Value source = ssa;
  if (auto broadcast = source.getDefiningOp<vector::BroadcastOp>())
    source = broadcast.getSource();
  Attribute number;
  if (!matchPattern(source, m_Constant(&number)))
    return {};
  if (auto elements = dyn_cast<SplatElementsAttr>(number))
    return elements.getSplatValue<Attribute>();
  return isa<FloatAttr, IntegerAttr>(number) ? number : Attribute();
}

Lanes Lanes::bits() const {
  return emit<arith::BitcastOp>(asUnsigned(false), typeWith(b->getIntegerType(width())), ssa);
}

Lanes Lanes::asFloat() const {
  Type real = width() == 64 ? Type(b->getF64Type()) : Type(b->getF32Type());
  return emit<arith::BitcastOp>(asUnsigned(false), typeWith(real), ssa);
}

Lanes Lanes::to(Type target) const {
  if (target == element())
    return *this;
  Type type = typeWith(target);
  bool widens = target.getIntOrFloatBitWidth() > width();
  if (isFloat() && isa<FloatType>(target))
    return widens ? emit<arith::ExtFOp>(*this, type, ssa) : emit<arith::TruncFOp>(*this, type, ssa);
  if (isFloat())
    return emit<arith::FPToSIOp>(asUnsigned(false), type, ssa);
  if (isa<FloatType>(target))
    return isUnsigned() ? emit<arith::UIToFPOp>(*this, type, ssa)
                        : emit<arith::SIToFPOp>(*this, type, ssa);
  if (!widens)
    return emit<arith::TruncIOp>(*this, type, ssa);
  return isUnsigned() ? emit<arith::ExtUIOp>(*this, type, ssa)
                      : emit<arith::ExtSIOp>(*this, type, ssa);
}

Lanes Operand::typed(const Operand &x, const Operand &y) {
  return std::get<Lanes>(std::holds_alternative<Lanes>(x.content) ? x.content : y.content);
}

Lanes Operand::like(Lanes model) const {
  if (const auto *real = std::get_if<double>(&content))
    return model.constant(*real);
  if (const auto *whole = std::get_if<int64_t>(&content))
    return model.integer(*whole);
  return std::get<Lanes>(content);
}

//===--- Operators ---===//

template <typename FloatOp, typename SignedOp = FloatOp, typename UnsignedOp = SignedOp>
static Lanes binary(const Operand &x, const Operand &y) {
  Lanes model = Operand::typed(x, y);
  Value left = x.like(model).value();
  Value right = y.like(model).value();
  if (model.isFloat())
    return emit<FloatOp>(model, left, right);
  return model.isUnsigned() ? emit<UnsignedOp>(model, left, right)
                            : emit<SignedOp>(model, left, right);
}

Lanes operator+(Operand x, Operand y) { return binary<arith::AddFOp, arith::AddIOp>(x, y); }
Lanes operator-(Operand x, Operand y) { return binary<arith::SubFOp, arith::SubIOp>(x, y); }
Lanes operator*(Operand x, Operand y) { return binary<arith::MulFOp, arith::MulIOp>(x, y); }
Lanes operator/(Operand x, Operand y) {
  return binary<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(x, y);
}
Lanes operator-(Lanes x) { return x.isFloat() ? emit<arith::NegFOp>(x, x.value()) : 0 - x; }

Lanes operator&(Operand x, Operand y) { return binary<arith::AndIOp>(x, y); }
Lanes operator|(Operand x, Operand y) { return binary<arith::OrIOp>(x, y); }
Lanes operator^(Operand x, Operand y) { return binary<arith::XOrIOp>(x, y); }
Lanes operator~(Lanes x) { return x ^ -1; }
Lanes operator<<(Lanes x, Operand count) { return binary<arith::ShLIOp>(x, count); }
Lanes operator>>(Lanes x, Operand count) {
  return x.isUnsigned() ? binary<arith::ShRUIOp>(x, count) : binary<arith::ShRSIOp>(x, count);
}

static Lanes compare(const Operand &x, const Operand &y, CmpFPredicate ofFloats,
                     CmpIPredicate ofSigned, CmpIPredicate ofUnsigned) {
  Lanes model = Operand::typed(x, y);
  Value left = x.like(model).value();
  Value right = y.like(model).value();
  if (model.isFloat())
    return emit<arith::CmpFOp>(model, ofFloats, left, right);
  return emit<arith::CmpIOp>(model, model.isUnsigned() ? ofUnsigned : ofSigned, left, right);
}

Lanes operator==(Operand x, Operand y) {
  return compare(x, y, CmpFPredicate::OEQ, CmpIPredicate::eq, CmpIPredicate::eq);
}
Lanes operator!=(Operand x, Operand y) {
  return compare(x, y, CmpFPredicate::UNE, CmpIPredicate::ne, CmpIPredicate::ne);
}
Lanes operator<(Operand x, Operand y) {
  return compare(x, y, CmpFPredicate::OLT, CmpIPredicate::slt, CmpIPredicate::ult);
}
Lanes operator<=(Operand x, Operand y) {
  return compare(x, y, CmpFPredicate::OLE, CmpIPredicate::sle, CmpIPredicate::ule);
}
Lanes operator>(Operand x, Operand y) { return y < x; }
Lanes operator>=(Operand x, Operand y) { return y <= x; }

Lanes isEitherNan(Lanes x, Lanes y) {
  return emit<arith::CmpFOp>(x, CmpFPredicate::UNO, x.value(), y.value());
}

//===--- Single instructions ---===//

Lanes select(Lanes condition, Operand x, Operand y) {
  Lanes model = Operand::typed(x, y);
  Value chosen = x.like(model).value();
  return emit<arith::SelectOp>(model, condition.value(), chosen, y.like(model).value());
}

Lanes atLeast(Lanes x, Operand low) {
  Lanes bound = low.like(x);
  return select(x < bound, bound, x);
}

Lanes atMost(Lanes x, Operand high) {
  Lanes bound = high.like(x);
  return select(x > bound, bound, x);
}

Lanes fma(Lanes x, Operand y, Operand z) {
  Value factor = y.like(x).value();
  return emit<math::FmaOp>(x, x.value(), factor, z.like(x).value());
}

Lanes abs(Lanes x) {
  if (x.isFloat())
    return emit<math::AbsFOp>(x, x.value());
  return x.isUnsigned() ? x : atLeast(x, -x);
}

Lanes sqrt(Lanes x) { return emit<math::SqrtOp>(x, x.value()); }
Lanes floor(Lanes x) { return emit<math::FloorOp>(x, x.value()); }
Lanes roundEven(Lanes x) { return emit<math::RoundEvenOp>(x, x.value()); }
Lanes copySign(Operand magnitude, Lanes sign) { return binary<math::CopySignOp>(magnitude, sign); }

//===--- Control flow ---===//

static Value anyLane(Lanes condition) {
  if (!isa<VectorType>(condition.value().getType()))
    return condition.value();
  return vector::ReductionOp::create(condition.builder(), vector::CombiningKind::OR,
                                     condition.value());
}

static SmallVector<Value> valuesOf(const LanesList &list) {
  return llvm::map_to_vector(list, [](Lanes lanes) { return lanes.value(); });
}

static LanesList like(const LanesList &models, ValueRange values) {
  LanesList list;
  for (auto [model, value] : llvm::zip_equal(models, values))
    list.push_back(model.with(value));
  return list;
}

LanesList selectRarely(Lanes condition, function_ref<LanesList()> rare, const LanesList &usual) {
  Builder &b = condition.builder();
  SmallVector<Value> values = valuesOf(usual);
  Value never = arith::ConstantIntOp::create(b, 0, 1);
  Value isNeeded = LLVM::ExpectOp::create(b, anyLane(condition), never);
  auto branch =
      scf::IfOp::create(b, ValueRange(values).getTypes(), isNeeded, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, values);

  b.setInsertionPointToStart(branch.thenBlock());
  LanesList merged = rare();
  for (auto [lanes, other] : llvm::zip_equal(merged, usual))
    lanes = select(condition, lanes, other);
  scf::YieldOp::create(b, valuesOf(merged));
  return like(usual, branch.getResults());
}

LanesList repeatWhile(const LanesList &state, function_ref<Lanes(const LanesList &)> unfinished,
                      function_ref<LanesList(const LanesList &)> step) {
  Builder &b = state.front().builder();
  SmallVector<Value> values = valuesOf(state);
  SmallVector<Type> types(ValueRange(values).getTypes());
  SmallVector<Location> locations(types.size(), b.getLoc());
  auto loop = scf::WhileOp::create(b, types, values);
  OpBuilder::InsertionGuard guard(b);

  ValueRange tested = b.createBlock(&loop.getBefore(), {}, types, locations)->getArguments();
  scf::ConditionOp::create(b, anyLane(unfinished(like(state, tested))), tested);

  ValueRange current = b.createBlock(&loop.getAfter(), {}, types, locations)->getArguments();
  scf::YieldOp::create(b, valuesOf(step(like(state, current))));
  return like(state, loop.getResults());
}

} // namespace opweld::codegen
