// The names of tensor formats, which are MindSpore's.

#ifndef OPWELD_EXPANDERS_FORMATS_H
#define OPWELD_EXPANDERS_FORMATS_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace opweld::expanders {

constexpr llvm::StringLiteral kDefaultFormat = "DefaultFormat";
constexpr llvm::StringLiteral kNchw = "NCHW";
constexpr llvm::StringLiteral kNhwc = "NHWC";
constexpr llvm::StringLiteral kFractalNz = "FRACTAL_NZ";
constexpr llvm::StringLiteral kNc1hwc0 = "NC1HWC0";

/// What a format says about the axes of a tensor.
enum class AxisOrder : uint8_t {
  /// The batch, the channel and then any others. Also a format that says nothing.
  ChannelsFirst,
  ChannelsLast,
  /// Any other order of whole axes, such as that of a filter.
  Other,
  /// Some axes are cut into blocks.
  Blocked,
};

/// The usual spelling of the format that `name` is in any letter case. An empty name is
/// DefaultFormat.
std::optional<llvm::StringRef> formatNamed(llvm::StringRef name);
/// Why there is no format of this name, worded for the user.
std::string whyUnknownFormat(llvm::StringRef name);

/// `format` is a result of `formatNamed`.
AxisOrder axisOrderOf(llvm::StringRef format);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_FORMATS_H
