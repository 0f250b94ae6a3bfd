// Union-find over ranges that can also be split into factors.

#ifndef OPWELD_IR_KERNEL_FACTORS_H
#define OPWELD_IR_KERNEL_FACTORS_H

#include "ir/Size.h"

namespace opweld::gk {

/// The factors whose digits make up a tensor's row-major position, the most significant first.
/// A layout knows no dimensions, so a reshape leaves it as it is.
using Layout = llvm::SmallVector<unsigned, 4>;

class Factors {
public:
  /// A range of its own. One of size 1 has no factor.
  Layout fresh(const Size &extent);
  /// Makes `a` and `b` count alike, splitting factors as needed. Fails where they have no common
  /// refinement, as [6, 4] and [4, 6].
  bool tie(const Layout &a, const Layout &b);
  /// Divides `layout` into consecutive parts of the given sizes.
  std::optional<llvm::SmallVector<Layout>> cut(const Layout &layout, llvm::ArrayRef<Size> parts);
  /// `layout` in the factors that stand for it now.
  Layout resolve(const Layout &layout) const;
  const Size &extentOf(unsigned factor) const { return factors[factor].extent; }

private:
  struct Factor {
    Size extent;
    /// What replaced it: one factor after a union, two after a split.
    llvm::SmallVector<unsigned, 2> successors;
  };

  bool haveCommonRefinement(const Layout &a, const Layout &b) const;
  /// Replaces the top of `stack` until it is a current factor, and returns that.
  unsigned settleTop(Layout &stack) const;
  bool splitOff(unsigned factor, const Size &minor);

  std::vector<Factor> factors;
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_FACTORS_H
