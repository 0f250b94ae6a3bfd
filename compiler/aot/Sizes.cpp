#include "compiler/aot/Sizes.h"

#include "compiler/driver/Formatting.h"
#include "runtime/TensorLimit.h"

namespace opweld::object {
namespace {

using Op = SizeExpr::Op;

/// From the first element to the end of the last.
Value *bytesOf(Routine &r, Sizes &sizes, const Parameter &parameter) {
  Value *isEmpty = r.getFalse();
  for (const SizeExpr &size : parameter.tensor->shape)
    isEmpty = r.CreateOr(isEmpty, r.CreateIsNull(sizes.countOf(size)));
  // The other sizes of an empty tensor cannot overflow.
  auto unlessEmpty = [&](Value *value) { return r.CreateSelect(isEmpty, r.getInt64(0), value); };
  Value *element = unlessEmpty(r.getInt64(byteSize(parameter.tensor->type)));
  Value *dense = element;
  Value *isTooLarge = r.getFalse();
  for (const SizeExpr &size : parameter.tensor->shape) {
    Value *product =
        r.CreateBinaryIntrinsic(llvm::Intrinsic::smul_with_overflow, dense, sizes.valueOf(size));
    dense = r.CreateExtractValue(product, 0);
    isTooLarge = r.CreateOr({isTooLarge, r.CreateExtractValue(product, 1),
                             r.CreateICmpSGT(dense, r.getInt64(kMaxTensorBytes))});
  }
  if (!llvm::all_of(parameter.tensor->shape, asConstant)) {
    sizes.refuseIfBad();
    r.refuse(isTooLarge, parameter.description + ": shape " + sizesText(parameter.tensor->shape) +
                             " " + kTensorTooLarge);
  }
  if (parameter.strides.empty())
    return dense;
  Value *spanned = r.getInt64(1);
  for (auto [size, stride] : llvm::zip(parameter.tensor->shape, parameter.strides)) {
    Value *steps = unlessEmpty(r.CreateSub(sizes.valueOf(size), r.getInt64(1)));
    spanned = sizes.add(spanned, sizes.multiply(steps, sizes.countOf(stride)));
  }
  return sizes.multiply(spanned, element);
}

} // namespace

Value *Sizes::checked(llvm::Intrinsic::ID operation, Value *a, Value *b) {
  Value *pair = r.CreateBinaryIntrinsic(operation, a, b);
  isBad = r.CreateOr(isBad, r.CreateExtractValue(pair, 1));
  return r.CreateExtractValue(pair, 0);
}

Value *Sizes::add(Value *a, Value *b) { return checked(llvm::Intrinsic::sadd_with_overflow, a, b); }

Value *Sizes::multiply(Value *a, Value *b) {
  return checked(llvm::Intrinsic::smul_with_overflow, a, b);
}

Value *Sizes::aligned(Value *bytes) {
  return r.CreateAnd(add(bytes, r.getInt64(kBufferAlignment - 1)), -kBufferAlignment);
}

Value *Sizes::combine(Op op, Value *a, Value *b) {
  if (op == Op::Add || op == Op::Mul)
    return op == Op::Add ? add(a, b) : multiply(a, b);
  if (op == Op::Min || op == Op::Max)
    return op == Op::Min ? r.min(a, b) : r.max(a, b);
  // Dividing by 0 or -1 can trap, and is the same as multiplying by it.
  Value *isFactor = r.CreateOr(r.CreateIsNull(b), r.CreateICmpEQ(b, r.getInt64(-1)));
  Value *divisor = r.CreateSelect(isFactor, r.getInt64(1), b);
  Value *roundedUp = r.CreateAnd(r.CreateIsNotNull(r.CreateSRem(a, divisor)),
                                 r.CreateIsNeg(r.CreateXor(a, divisor)));
  Value *floor = r.CreateSub(r.CreateSDiv(a, divisor), r.CreateZExt(roundedUp, r.getInt64Ty()));
  return multiply(floor, r.CreateSelect(isFactor, b, r.getInt64(1)));
}

Value *Sizes::valueOf(const SizeExpr &size) {
  Value *&value = known[toString(size)];
  if (value)
    return value;
  llvm::SmallVector<Value *> stack;
  for (auto [op, operand] : size.steps) {
    if (op == Op::Constant) {
      stack.push_back(r.getInt64(operand));
    } else if (op == Op::Symbol) {
      stack.push_back(r.get(Routine::Word, symbols, operand));
    } else {
      Value *right = stack.pop_back_val();
      stack.back() = combine(op, stack.back(), right);
    }
  }
  return value = stack.back();
}

Value *Sizes::countOf(const SizeExpr &size) {
  Value *count = valueOf(size);
  isBad = r.CreateOr(isBad, r.CreateIsNeg(count));
  return count;
}

void Sizes::refuseIfBad() {
  r.refuse(std::exchange(isBad, r.getFalse()),
           "with these run-time sizes, a size is negative or does not fit in 64 bits");
}

ShapeWords::ShapeWords(const Interface &interface) {
  for (const Parameter &parameter : interface.parameters) {
    starts.push_back(count);
    count += 1 + parameter.tensor->shape.size();
  }
}

llvm::Function *addMeasure(llvm::Module &module, const Interface &interface) {
  using enum Routine::Type;
  Routine r(module, ".measure", Pointer, {Pointer, Pointer, Pointer});
  Sizes sizes(r, r.argument(0));
  const Signature &signature = interface.image.signature;
  for (uint32_t number = 0; number < signature.symbolCount; ++number)
    r.refuse(r.CreateIsNeg(sizes.valueOf(SizeExpr::symbol(number))),
             "s" + llvm::Twine(number) + " is negative");
  for (const Signature::Equality &equality : signature.equalities) {
    Value *left = sizes.valueOf(equality.left);
    Value *differ = r.CreateICmpNE(left, sizes.valueOf(equality.right));
    sizes.refuseIfBad();
    r.refuse(differ, refusalText(equality));
  }

  ShapeWords words(interface);
  for (auto [parameter, start] : llvm::zip(interface.parameters, words.starts)) {
    r.set(r.argument(1), start, bytesOf(r, sizes, parameter));
    for (auto [axis, size] : llvm::enumerate(parameter.tensor->shape))
      r.set(r.argument(1), start + 1 + axis, sizes.valueOf(size));
  }
  Value *workspace = r.getInt64(0);
  Value *scratch = r.getInt64(0);
  for (const Program &program : interface.image.programs) {
    workspace = r.max(workspace, sizes.countOf(program.workspaceBytes));
    for (const Launch &launch : program.launches)
      for (const Call &call : launch.calls) {
        // A call without tasks may be meant for other sizes, and ask for far too much at these.
        Value *isIdle = r.CreateIsNull(sizes.valueOf(call.tasks));
        scratch = r.CreateSelect(isIdle, scratch, r.max(scratch, sizes.valueOf(call.scratchBytes)));
      }
  }
  r.set(r.argument(2), MemoryWorkspace, sizes.aligned(workspace));
  r.set(r.argument(2), MemoryScratch, sizes.aligned(scratch));
  sizes.refuseIfBad();
  r.CreateRet(r.null());
  return r.function();
}

} // namespace opweld::object
