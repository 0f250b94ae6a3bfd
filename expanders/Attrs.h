// Finds the values of an op's attrs among those that the user wrote.

#ifndef OPWELD_EXPANDERS_ATTRS_H
#define OPWELD_EXPANDERS_ATTRS_H

#include "expanders/OpRow.h"

namespace opweld::expanders {

/// Whether `name` is an attr of `row`, or an alias of one.
bool listsAttr(const OpRow &row, llvm::StringRef name);
/// The attrs of `row` that an unlisted name may be a misspelling of, if they are equally near.
llvm::SmallVector<const Attr *, 2> attrsMeantBy(const OpRow &row, llvm::StringRef written);

/// `given` as a value of `attr`. Fails in `builder` if it is none.
std::optional<AttrValue> convertAttr(TensorBuilder &builder, const Attr &attr,
                                     mlir::Attribute given);
/// The value of `attr` in `settings`, which may be null. Fails in `builder` if two of its names
/// mean different things. Only the op knows that of lists, so those are left to `checkAliases`.
std::optional<AttrValue> findAttr(TensorBuilder &builder, const Attr &attr,
                                  mlir::DictionaryAttr settings);
/// Fails in `builder` unless each further value of a list of integers `agrees` with the first.
void checkAliases(TensorBuilder &builder, const Attr &attr, mlir::DictionaryAttr settings,
                  llvm::function_ref<bool(const Integers &)> agrees);

/// What a value of `attr` must be, such as "true or false".
std::string describeValues(const Attr &attr);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_ATTRS_H
