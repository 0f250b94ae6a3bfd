#include "runtime/launcher/Bind.h"

#include "runtime/TensorLimit.h"

namespace opweld::launcher {
namespace {

/// Puts the result in `left`. False if it overflows.
bool apply(SizeStep::Op op, int64_t &left, int64_t right) {
  switch (op) {
  case SizeStep::Op::Add:
    return !__builtin_add_overflow(left, right, &left);
  case SizeStep::Op::FloorDiv:
    if (right != 0 && right != -1) {
      bool isRoundedUp = left % right != 0 && (left < 0) != (right < 0);
      left = left / right - (isRoundedUp ? 1 : 0);
      return true;
    }
    // Dividing by 0 or -1 can trap, and is the same as multiplying by it.
    [[fallthrough]];
  case SizeStep::Op::Mul:
    return !__builtin_mul_overflow(left, right, &left);
  default:
    if (op == SizeStep::Op::Min ? right < left : right > left)
      left = right;
    return true;
  }
}

/// After the first failure, which it remembers, its numbers are meaningless but harmless.
class Binder {
public:
  Binder(const Plan &plan, void *memory, Binding &binding)
      : plan(plan), binding(binding), unused(static_cast<char *>(memory)) {}

  Failure run(const int64_t *symbols) {
    binding = {&plan, take<int64_t>(plan.sizes.size), take<int64_t>(plan.tensors.size)};
    binding.launches.data = take<BoundLaunch>(plan.launches.size);
    binding.buffers.data = take<BoundBuffer>(plan.bufferCount);
    nextCall = take<BoundCall>(plan.callCount);
    nextParameter = take<int64_t>(plan.parameterCount);
    evaluateSizes(symbols);
    for (SizeId symbol = 0; symbol < plan.symbolCount; ++symbol)
      count(symbol);
    for (size_t i = 0; i < plan.equalities.size; ++i)
      if (auto [left, right] = plan[plan.equalities][i]; value(left) != value(right))
        fail({Failure::BrokenEquality, i});
    for (size_t i = 0; i < plan.tensors.size; ++i)
      binding.tensorBytes[i] = measureTensor(i);
    binding.workspaceBytes = count(plan.workspaceBytes);
    Span<const Check> checks = plan[plan.checks];
    for (size_t number = 0, first = 0, end = 0; number < plan.launches.size;
         ++number, first = end) {
      while (end < checks.size && checks[end].launch == number)
        ++end;
      bindLaunch(plan[plan[plan.launches][number]], {checks.data + first, end - first});
    }
    return failure;
  }

private:
  template <typename T>
  T *take(size_t elements) {
    auto *first = reinterpret_cast<T *>(unused);
    unused += elements * sizeof(T);
    return first;
  }

  int64_t fail(Failure found) {
    if (!failure)
      failure = found;
    return 0;
  }

  int64_t add(int64_t a, int64_t b) {
    return __builtin_add_overflow(a, b, &a) ? fail(Failure::Overflow) : a;
  }
  int64_t mul(int64_t a, int64_t b) {
    return __builtin_mul_overflow(a, b, &a) ? fail(Failure::Overflow) : a;
  }
  int64_t value(SizeId id) { return hasValue[id] ? binding.sizes[id] : fail(Failure::Overflow); }
  int64_t count(SizeId id) {
    int64_t result = value(id);
    return result < 0 ? fail({Failure::NegativeSize, id}) : result;
  }

  /// An overflow fails only where the size is used: a call without tasks is meant for other sizes.
  void evaluateSizes(const int64_t *symbols) {
    auto *stack = take<int64_t>(plan.maxSteps);
    hasValue = take<bool>(plan.sizes.size);
    for (SizeId id = 0; id < plan.sizes.size; ++id) {
      hasValue[id] = evaluate(plan[plan[plan.sizes][id]], symbols, stack);
      binding.sizes[id] = stack[0];
    }
  }

  int64_t measureTensor(size_t number) {
    const Tensor &tensor = plan[plan.tensors][number];
    Span<const SizeId> shape = plan[tensor.shape];
    Span<const SizeId> strides = plan[tensor.strides];
    int64_t bytes = tensor.elementBytes;
    bool isEmpty = false;
    bool isTooLarge = false;
    for (SizeId id : shape) {
      int64_t size = count(id);
      isEmpty |= size == 0;
      isTooLarge |= __builtin_mul_overflow(bytes, size, &bytes) || bytes > kMaxTensorBytes;
    }
    for (SizeId id : strides)
      count(id);
    if (isEmpty)
      return 0;
    if (isTooLarge)
      return fail({Failure::TooLarge, number});
    if (strides.size == 0)
      return bytes;
    int64_t spanned = 1;
    for (size_t axis = 0; axis < shape.size; ++axis)
      spanned = add(spanned, mul(count(shape[axis]) - 1, count(strides[axis])));
    bytes = mul(spanned, tensor.elementBytes);
    if (!failure && tensor.access == Tensor::Access::Write && mayOverlapItself(shape, strides))
      fail({Failure::InternalOverlap, number});
    return bytes;
  }

  /// No two indices share an address if each axis steps over all that the finer ones span.
  bool mayOverlapItself(Span<const SizeId> shape, Span<const SizeId> strides) const {
    const int64_t *sizes = binding.sizes;
    for (size_t axis = 0; axis < shape.size; ++axis) {
      int64_t spanned = 0;
      for (size_t finer = 0; finer < shape.size; ++finer)
        if (finer != axis && sizes[strides[finer]] <= sizes[strides[axis]])
          spanned += (sizes[shape[finer]] - 1) * sizes[strides[finer]];
      if (sizes[shape[axis]] > 1 && sizes[strides[axis]] <= spanned)
        return true;
    }
    return false;
  }

  void bindLaunch(Span<const Call> calls, Span<const Check> checks) {
    BoundLaunch launch{{nextCall}};
    for (const Call &call : calls) {
      int64_t tasks = count(call.tasks);
      if (tasks == 0)
        continue;
      int64_t work = count(call.work);
      work = work == 0 ? 1 : work;
      *nextCall++ = {&call, nextParameter, binding.buffers.size, tasks, work, launch.work};
      ++launch.calls.size;
      launch.tasks = add(launch.tasks, tasks);
      launch.work = add(launch.work, work);
      if (int64_t bytes = count(call.scratchBytes); bytes > binding.scratchBytes)
        binding.scratchBytes = bytes;
      for (Buffer buffer : plan[call.buffers])
        bindBuffer(buffer);
      for (SizeId id : plan[call.parameters])
        *nextParameter++ = value(id);
    }
    launch.checks = checks;
    launch.firstCheck = binding.buffers.size;
    for (const Check &check : checks) {
      if (count(check.offset) >= binding.workspaceBytes)
        fail({Failure::OutOfBounds, plan.workspaceRegion()});
      bindBuffer({plan.workspaceRegion(), check.offset});
    }
    // At these sizes, an earlier launch may have computed what this one checks.
    if (launch.calls.size != 0 || checks.size != 0)
      binding.launches[binding.launches.size++] = launch;
  }

  void bindBuffer(Buffer buffer) {
    // A tensor's buffer has the offset 0, which is within any bound.
    int64_t offset = count(buffer.offset);
    int64_t bound = buffer.region == plan.constantsRegion()  ? plan.constantBytes
                    : buffer.region == plan.weightsRegion()  ? plan.weightBytes
                    : buffer.region == plan.preparedRegion() ? plan.preparedBytes
                                                             : binding.workspaceBytes;
    if (offset > bound)
      fail({Failure::OutOfBounds, buffer.region});
    binding.buffers[binding.buffers.size++] = {buffer.region, offset};
  }

  const Plan &plan;
  Binding &binding;
  char *unused;
  bool *hasValue = nullptr;
  BoundCall *nextCall = nullptr;
  int64_t *nextParameter = nullptr;
  Failure failure;
};

} // namespace

bool evaluate(Span<const SizeStep> steps, const int64_t *symbols, int64_t *stack) {
  size_t depth = 0;
  for (auto [op, operand] : steps) {
    if (op == SizeStep::Op::Constant || op == SizeStep::Op::Symbol) {
      stack[depth++] = op == SizeStep::Op::Constant ? operand : symbols[operand];
      continue;
    }
    --depth;
    if (!apply(op, stack[depth - 1], stack[depth]))
      return false;
  }
  return true;
}

size_t bindingBytes(const Plan &plan) {
  size_t words = plan.sizes.size + plan.tensors.size + plan.parameterCount + plan.maxSteps;
  return words * sizeof(int64_t) + plan.launches.size * sizeof(BoundLaunch) +
         plan.callCount * sizeof(BoundCall) + plan.bufferCount * sizeof(BoundBuffer) +
         plan.sizes.size * sizeof(bool);
}

Failure bind(const Plan &plan, const int64_t *symbols, void *memory, Binding &binding) {
  return Binder(plan, memory, binding).run(symbols);
}

} // namespace opweld::launcher
