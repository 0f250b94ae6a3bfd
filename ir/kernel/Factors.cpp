#include "ir/kernel/Factors.h"

#include "llvm/ADT/STLExtras.h"

namespace opweld::gk {

Layout Factors::fresh(const Size &extent) {
  if (extent == 1)
    return {};
  factors.push_back({extent, {}});
  return {static_cast<unsigned>(factors.size() - 1)};
}

unsigned Factors::settleTop(Layout &stack) const {
  while (!factors[stack.back()].successors.empty())
    llvm::append_range(stack, factors[stack.pop_back_val()].successors);
  return stack.back();
}

Layout Factors::resolve(const Layout &layout) const {
  Layout resolved;
  for (Layout stack = layout; !stack.empty(); stack.pop_back())
    resolved.push_back(settleTop(stack));
  std::ranges::reverse(resolved);
  return resolved;
}

/// `whole` ÷ `part`, if that is a range of its own.
static std::optional<Size> cofactor(const Size &whole, const Size &part) {
  std::optional<Size> rest = whole.exactDiv(part);
  return rest && (rest->isConstant() ? rest->constant() > 1 : true) ? rest : std::nullopt;
}

bool Factors::haveCommonRefinement(const Layout &a, const Layout &b) const {
  auto extents = [&](const Layout &layout) {
    return llvm::map_to_vector(resolve(layout), [&](unsigned factor) { return extentOf(factor); });
  };
  auto left = extents(a);
  auto right = extents(b);
  while (!left.empty() && !right.empty()) {
    Size x = left.pop_back_val();
    Size y = right.pop_back_val();
    if (x == y)
      continue;
    if (std::optional<Size> rest = cofactor(x, y))
      left.push_back(*rest);
    else if (std::optional<Size> other = cofactor(y, x))
      right.push_back(*other);
    else
      return false;
  }
  return left.empty() && right.empty();
}

bool Factors::splitOff(unsigned factor, const Size &minor) {
  std::optional<Size> major = cofactor(extentOf(factor), minor);
  if (!major)
    return false;
  unsigned first = factors.size();
  Factor last{minor, {}}; // `minor` may live in `factors`.
  factors.push_back({*major, {}});
  factors.push_back(std::move(last));
  factors[factor].successors = {first, first + 1};
  return true;
}

bool Factors::tie(const Layout &a, const Layout &b) {
  if (!haveCommonRefinement(a, b))
    return false;
  Layout left = a;
  Layout right = b;
  while (!left.empty() && !right.empty()) {
    unsigned x = settleTop(left);
    unsigned y = settleTop(right);
    if (extentOf(x) == extentOf(y)) {
      // The older factor stays, which keeps the chains short.
      if (x != y)
        factors[std::max(x, y)].successors = {std::min(x, y)};
      left.pop_back();
      right.pop_back();
    } else if (!splitOff(x, extentOf(y)) && !splitOff(y, extentOf(x))) {
      return false;
    }
  }
  return true;
}

std::optional<llvm::SmallVector<Layout>> Factors::cut(const Layout &layout,
                                                      llvm::ArrayRef<Size> parts) {
  llvm::SmallVector<Layout> layouts;
  Layout all;
  for (const Size &part : parts)
    llvm::append_range(all, layouts.emplace_back(fresh(part)));
  if (!tie(layout, all))
    return std::nullopt;
  return layouts;
}

} // namespace opweld::gk
