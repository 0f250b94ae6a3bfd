#include "codegen/common/Int.h"

#include "ir/Size.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opweld::codegen {

Value Int::get(Builder &b, Type type) const {
  return value ? value : arith::ConstantOp::create(b, b.getIntegerAttr(type, constant));
}

template <typename Op>
Int Int::emit(const Int &x, const Int &y) {
  Builder &b = x.value ? *x.builder : *y.builder;
  Type type = (x.value ? x.value : y.value).getType();
  Value left = x.get(b, type);
  return {b, Op::create(b, left, y.get(b, type))};
}

Int operator+(const Int &x, const Int &y) {
  if (x.is(0) || y.is(0))
    return x.is(0) ? y : x;
  return x.value || y.value ? Int::emit<arith::AddIOp>(x, y) : x.constant + y.constant;
}

Int operator-(const Int &x, const Int &y) {
  if (y.is(0))
    return x;
  return x.value || y.value ? Int::emit<arith::SubIOp>(x, y) : x.constant - y.constant;
}

Int operator*(const Int &x, const Int &y) {
  if (x.is(0) || y.is(1))
    return x;
  if (y.is(0) || x.is(1))
    return y;
  return x.value || y.value ? Int::emit<arith::MulIOp>(x, y) : x.constant * y.constant;
}

Int operator/(const Int &x, const Int &y) {
  if (x.is(0))
    return 0;
  Int divisor = max(y, 1);
  if (divisor.is(1))
    return x;
  return x.value || y.value ? Int::emit<arith::DivUIOp>(x, divisor) : x.constant / divisor.constant;
}

Int operator%(const Int &x, const Int &y) {
  Int divisor = x.is(0) ? 1 : max(y, 1);
  if (divisor.is(1))
    return 0;
  return x.value || y.value ? Int::emit<arith::RemUIOp>(x, divisor) : x.constant % divisor.constant;
}

Int min(const Int &x, const Int &y) {
  return x.value || y.value ? Int::emit<arith::MinSIOp>(x, y) : std::min(x.constant, y.constant);
}

Int max(const Int &x, const Int &y) {
  return x.value || y.value ? Int::emit<arith::MaxSIOp>(x, y) : std::max(x.constant, y.constant);
}

Int floorDiv(const Int &x, const Int &y) {
  if (!x.value && !y.value)
    return gk::floorDiv(x.constant, y.constant).constant();
  Int sign = max(min(y, 1), -1);
  Int dividend = x * sign;
  Int divisor = y * sign;
  return max(dividend, 0) / divisor - ceilDiv(max(0 - dividend, 0), max(divisor, 1));
}

Range Range::piece(const Int &number, const Int &size, const Int &length) {
  if (size.known() && length.known() && *length.known() <= *size.known())
    return {0, length};
  Int begin = number * size;
  return {begin, min(begin + size, length)};
}

Values forRange(Builder &b, const Range &range, int64_t step, ValueRange carried,
                llvm::function_ref<Values(Int, ValueRange)> body) {
  std::optional<int64_t> begin = range.begin.known();
  std::optional<int64_t> end = range.end.known();
  if (begin && end && *end - *begin <= step)
    return *end > *begin ? body(range.begin, carried) : Values(carried);
  Value upper = range.end.get(b);
  Value lower = range.begin.get(b, upper.getType());
  auto loop = scf::ForOp::create(b, lower, upper, Int(step).get(b, upper.getType()), carried,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, body(Int(b, loop.getInductionVar()), loop.getRegionIterArgs()));
  return loop.getResults();
}

void forRange(Builder &b, const Range &range, int64_t step, llvm::function_ref<void(Int)> body) {
  forRange(b, range, step, {}, [&](const Int &counter, ValueRange) {
    body(counter);
    return Values();
  });
}

Values forHotRange(Builder &b, const Range &range, int64_t step, ValueRange carried,
                   llvm::function_ref<Values(Int, ValueRange)> body) {
  Values initial{range.begin.get(b)};
  llvm::append_range(initial, carried);
  auto test = [&](OpBuilder &, Location, ValueRange values) {
    Value goesOn = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, values[0], range.end.get(b));
    Value yes = arith::ConstantOp::create(b, b.getBoolAttr(true));
    scf::ConditionOp::create(b, LLVM::ExpectOp::create(b, goesOn, yes), values);
  };
  auto advance = [&](OpBuilder &, Location, ValueRange values) {
    Int counter(b, values.front());
    Values next = body(counter, values.drop_front());
    next.insert(next.begin(), (counter + step).get(b));
    scf::YieldOp::create(b, next);
  };
  auto loop = scf::WhileOp::create(b, ValueRange(initial).getTypes(), initial, test, advance);
  return Values(loop.getResults().drop_front());
}

Values either(Builder &b, const Int &count, llvm::function_ref<Values()> chosen,
              llvm::function_ref<Values()> other) {
  if (std::optional<int64_t> known = count.known())
    return *known > 0 ? chosen() : other();
  Value condition =
      arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, count.get(b), Int(0).get(b));
  return scf::IfOp::create(
             b, condition, [&](OpBuilder &, Location) { scf::YieldOp::create(b, chosen()); },
             [&](OpBuilder &, Location) { scf::YieldOp::create(b, other()); })
      .getResults();
}

Values ifPositive(Builder &b, const Int &count, ValueRange carried,
                  llvm::function_ref<Values()> body) {
  return either(b, count, body, [&] { return Values(carried); });
}

void ifPositive(Builder &b, const Int &count, llvm::function_ref<void()> body,
                llvm::function_ref<void()> otherwise) {
  if (std::optional<int64_t> known = count.known()) {
    if (auto taken = *known > 0 ? body : otherwise)
      taken();
    return;
  }
  Value condition =
      arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, count.get(b), Int(0).get(b));
  auto branch = scf::IfOp::create(b, condition, /*withElseRegion=*/static_cast<bool>(otherwise));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  body();
  if (!otherwise)
    return;
  b.setInsertionPointToStart(branch.elseBlock());
  otherwise();
}

} // namespace opweld::codegen
