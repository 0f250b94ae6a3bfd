#include "expanders/Windows.h"

using namespace mlir;

namespace opweld::expanders {

static bool hasChannelsLast(const OpCall &op) {
  for (StringRef format : {op.format(0), op.format(op.inputs().size() - 1), op.text("format")})
    if (llvm::is_contained({AxisOrder::Other, AxisOrder::Blocked}, axisOrderOf(format)))
      op.decline("the format {0} is not supported; the channels must come first or last",
                 quote(format));
  return axisOrderOf(op.format(0)) == AxisOrder::ChannelsLast ||
         axisOrderOf(op.text("format")) == AxisOrder::ChannelsLast;
}

WindowOp::WindowOp(const OpCall &op, int64_t spatial)
    : op(op), spatial(spatial), isChannelsLast(hasChannelsLast(op)) {}

OpRow WindowOp::row(std::vector<StringRef> names, int64_t spatial, std::vector<Attr> attrs) {
  constexpr StringLiteral kFormats[][2] = {{"NCW", "NWC"}, {kNchw, kNhwc}, {"NCDHW", "NDHWC"}};
  attrs.push_back({"format", AttrType::Format, StringRef(kDefaultFormat), {"data_format"}});
  return {.names = std::move(names),
          .inputs = {{"x", Operand::OwnType}},
          .attrs = std::move(attrs),
          .formats = {kDefaultFormat, kFormats[spatial - 1][0], kFormats[spatial - 1][1]},
          .fusion = Fusion::Contraction,
          .isExpandable = false};
}

Integers WindowOp::perAxis(StringRef name, int64_t least) const {
  Integers given = op.integers(name);
  auto isNeutral = [&](int64_t entry) { return entry == least; };
  if (std::ssize(given) > spatial && !llvm::all_of(ArrayRef(given).drop_back(spatial), isNeutral))
    op.refuse("only the last {0} entries of {1} count, in any format, so the others must be {2}",
              spatial, name, least);
  return lastPerAxis(name, least);
}

Integers WindowOp::lastPerAxis(StringRef name, int64_t least) const {
  Integers values = op.integers(name, [&](Integers given) {
    if (given.size() == 1)
      given.resize(spatial, given.front());
    if (std::ssize(given) >= spatial)
      given.erase(given.begin(), given.end() - spatial);
    return given;
  });
  if (std::ssize(values) == spatial && *llvm::min_element(values) >= least)
    return values;
  op.refuse("{0} must be one {1}, or a list that ends in {2} of them", name,
            least > 0 ? "positive integer" : "integer from 0 up", spatial);
  return Integers(spatial, 1);
}

Margins WindowOp::padList() const {
  Integers pairs = op.integers("pad_list");
  if (!pairs.empty() && (std::ssize(pairs) != 2 * spatial || *llvm::min_element(pairs) < 0)) {
    op.refuse("pad_list must hold {0} counts from 0 up", 2 * spatial);
    pairs.clear();
  }
  return Margins::fromPairs(pairs, firstSpatialAxis(), spatial + 2);
}

} // namespace opweld::expanders
