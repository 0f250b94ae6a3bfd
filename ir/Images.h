// The marks that a channels-first convolution leaves for `gk-choose-layouts`. They are unit attrs.

#ifndef OPWELD_IR_IMAGES_H
#define OPWELD_IR_IMAGES_H

#include "llvm/ADT/StringRef.h"

namespace opweld::gk {

/// On a transpose from [N, S..., C] to [N, C, S...], or on a dot that gives [N, G, O/G, S...]: its
/// result is an *image*.
constexpr llvm::StringLiteral kImageAttr = "gk.image";
/// On a copy: it stores its operand's elements in another order, so it stays while that is a
/// transpose.
constexpr llvm::StringLiteral kReordersAttr = "gk.reorders";
/// Beside that on a copy of a convolution's filters, which a target may store in any order.
constexpr llvm::StringLiteral kFiltersAttr = "gk.filters";

} // namespace opweld::gk

#endif // OPWELD_IR_IMAGES_H
