#include "expanders/Formats.h"

#include "expanders/Spelling.h"
#include "expanders/TensorBuilder.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// The names are separated by spaces.
constexpr std::pair<AxisOrder, StringLiteral> kFormats[] = {
    {AxisOrder::ChannelsFirst, "DefaultFormat NCHW NCDHW NCW NCL NC ND ChannelFirst"},
    {AxisOrder::ChannelsLast, "NHWC NDHWC NWC ChannelLast"},
    {AxisOrder::Blocked, "FRACTAL_NZ NC1HWC0 NDC1HWC0 NC1HWC0_C04 NC1KHKWHWC0 C1HWNCoC0 NC4HW4 "
                         "NC8HW8 FRACTAL_Z FracZ FRACTAL_Z_C04 FRACTAL_Z_3D FRACTAL_ZN_LSTM "
                         "FRACTAL_ZN_RNN ND_RNN_BIAS"},
    {AxisOrder::Other, "HWCN CHWN DHWCN DHWNC HWCK HWKC KCHW KHWC CKHW CHWK"},
};

/// The first format whose name `matches`.
std::optional<std::pair<AxisOrder, StringRef>> findFormat(function_ref<bool(StringRef)> matches) {
  for (auto [order, names] : kFormats)
    for (StringRef name : llvm::split(names, ' '))
      if (matches(name))
        return std::pair(order, name);
  return std::nullopt;
}

} // namespace

std::optional<StringRef> formatNamed(StringRef name) {
  if (name.empty())
    return kDefaultFormat;
  auto found = findFormat([&](StringRef known) { return known.equals_insensitive(name); });
  return found ? std::optional(found->second) : std::nullopt;
}

std::string whyUnknownFormat(StringRef name) {
  constexpr StringRef kUsual[] = {kDefaultFormat, kNchw, kNhwc, kFractalNz, kNc1hwc0};
  std::string message = "unknown format " + quote(name);
  if (std::optional<StringRef> meant = nameMeantBy(name, kUsual))
    return message + "; did you mean " + meant->str() + "?";
  return message + "; expected " + llvm::join(ArrayRef(kUsual), ", ") +
         " or another of MindSpore's";
}

AxisOrder axisOrderOf(StringRef format) {
  auto found = findFormat([&](StringRef known) { return known == format; });
  return found ? found->first : AxisOrder::Other;
}

} // namespace opweld::expanders
