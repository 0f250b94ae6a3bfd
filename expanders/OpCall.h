// One use of an op, as its expander sees it.

#ifndef OPWELD_EXPANDERS_OPCALL_H
#define OPWELD_EXPANDERS_OPCALL_H

#include "expanders/OpRow.h"
#include "expanders/TensorBuilder.h"

#include <array>
#include <map>

namespace opweld::expanders {

/// What a description says about a tensor.
struct Declared {
  mlir::Type element;
  /// A size that it leaves open has no value.
  llvm::SmallVector<std::optional<Size>, 4> shape;
  /// Empty if it is not to be checked.
  llvm::StringRef format;

  /// The shape as text, with -1 for an open size.
  std::string str() const;
};

/// `x` in the declared shape, which it must have. `name` is for the message.
Tensor conform(Tensor x, const Declared &declared, const llvm::Twine &name);

/// An op as the user wrote it.
struct Request {
  llvm::SmallVector<Tensor, 4> inputs;
  /// One for each input.
  llvm::SmallVector<llvm::StringRef, 4> formats;
  /// The attrs, or null.
  mlir::DictionaryAttr settings;
  /// The first few results, at least one.
  llvm::SmallVector<Declared, 1> outputs;
  /// `outputs` may go on with the new values of the updated inputs, as in `gk.composite`.
  bool declaresUpdates = false;
};

/// A getter that cannot answer fails in the builder and gives a harmless value.
class OpCall {
public:
  /// `operands` are the request's inputs, checked and widened. Fails for an attr that is ill-typed,
  /// or that is missing beside a misspelling of its name.
  OpCall(TensorBuilder &builder, const OpRow &row, const Request &request,
         llvm::ArrayRef<Tensor> operands);

  llvm::ArrayRef<Tensor> inputs() const { return operands; }
  Tensor input(size_t position) const { return operands[position]; }
  /// `N` inputs from `first` on, for a structured binding.
  template <size_t N>
  std::array<Tensor, N> inputs(size_t first = 0) const {
    std::array<Tensor, N> some;
    llvm::copy(operands.slice(first, N), some.begin());
    return some;
  }
  llvm::StringRef format(size_t position) const { return request.formats[position]; }
  /// The first output. Only primitives, whose declared result decides, need it.
  const Declared &declared() const { return request.outputs.front(); }
  llvm::ArrayRef<Declared> declaredOutputs() const { return request.outputs; }
  /// The type of an input before it was widened.
  mlir::Type givenType(size_t position) const { return request.inputs[position].element(); }

  bool has(llvm::StringRef name) const;
  bool flag(llvm::StringRef name) const { return get<bool>(name); }
  int64_t integer(llvm::StringRef name) const { return get<int64_t>(name); }
  double real(llvm::StringRef name) const { return get<double>(name); }
  /// Refuses the op unless the number is above 0 and at most 1.
  double probability(llvm::StringRef name) const;
  llvm::StringRef text(llvm::StringRef name) const { return get<llvm::StringRef>(name); }
  /// With `normalise`, the list in the op's normal form, in which its aliases must agree.
  Integers integers(llvm::StringRef name,
                    llvm::function_ref<Integers(Integers)> normalise = nullptr) const;
  IntegerLists integerLists(llvm::StringRef name) const { return get<IntegerLists>(name); }
  Reals reals(llvm::StringRef name) const { return get<Reals>(name); }

  /// An attr that is an axis of `x`, counted from the front.
  int64_t axis(llvm::StringRef name, Tensor x) const { return axisOf(integer(name), name, x); }
  /// An attr that is a set of axes of `x`. The empty list means all.
  Axes axes(llvm::StringRef name, Tensor x) const;
  /// `axis` of `x` counted from the front. It comes from the attr `name`.
  int64_t axisOf(int64_t axis, llvm::StringRef name, Tensor x) const;

  /// Stores `value` in the input at `position`, once the op has read all its inputs.
  void update(unsigned position, Tensor value);
  const std::map<unsigned, Tensor> &updates() const { return newValues; }

  template <typename... Arguments>
  Results refuse(const char *format, Arguments &&...arguments) const {
    return {builder.fail(format, std::forward<Arguments>(arguments)...)};
  }
  /// For what may be right, but is not supported.
  template <typename... Arguments>
  Results decline(const char *format, Arguments &&...arguments) const {
    return {builder.decline(format, std::forward<Arguments>(arguments)...)};
  }

  TensorBuilder &builder;

private:
  template <typename T>
  T get(llvm::StringRef name) const {
    const std::optional<AttrValue> &value = values[positionOf(name)];
    if (!value)
      failForMissing(name);
    return value ? std::get<T>(*value) : T();
  }
  size_t positionOf(llvm::StringRef name) const;
  void failForMissing(llvm::StringRef name) const;
  /// The input that may stand for the attr `name`.
  std::optional<Tensor> settingInput(llvm::StringRef name) const;
  std::optional<AttrValue> read(const Attr &attr) const;
  void refuseMisspellingsOf(const Attr &missing) const;

  const OpRow &row;
  const Request &request;
  llvm::ArrayRef<Tensor> operands;
  /// One for each attr of the row.
  llvm::SmallVector<std::optional<AttrValue>, 4> values;
  std::map<unsigned, Tensor> newValues;
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPCALL_H
