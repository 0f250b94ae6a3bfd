// How reports, pictures and headers spell numbers and users' names.

#ifndef OPWELD_COMPILER_DRIVER_FORMATTING_H
#define OPWELD_COMPILER_DRIVER_FORMATTING_H

#include "runtime/ModuleImage.h"

#include <span>

namespace opweld {

/// Such as "12.6 MB".
std::string bytesText(int64_t bytes);
/// Such as "2 launches".
std::string counted(size_t count, std::string_view one, std::string_view several);
/// Such as "(s0 + 1) * 4".
std::string sizeText(const SizeExpr &size);
/// Such as "[s0, 768]".
std::string sizesText(std::span<const SizeExpr> sizes);
/// Such as "float32 [s0, 768]".
std::string typeText(const TensorSpec &tensor);
/// Such as "TopK needs s0 + -3 to be at least 0".
std::string requirementText(const Signature::Equality &equality);
/// What a call that breaks it is told.
std::string refusalText(const Signature::Equality &equality);

/// Valid UTF-8 on one line. Invisible characters and stray bytes become escapes such as `\u202e`
/// and `\xff`.
std::string printable(std::string_view name);

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_FORMATTING_H
