// Finds the kernels that one function can serve, if their length is a parameter.

#ifndef OPWELD_CODEGEN_COMMON_SHAREDCODE_H
#define OPWELD_CODEGEN_COMMON_SHAREDCODE_H

#include "ir/kernel/Printer.h"

#include "llvm/ADT/StringMap.h"

namespace opweld::codegen {

/// Whether the body has one axis, and would be the same for any extent of it.
inline bool isFlat(const gk::Body &body) {
  return body.extents.size() == 1 && !body.stores.front().isUpdate &&
         llvm::all_of(body.nodes, [](const gk::Node &node) {
           const auto *load = node.as<gk::LoadNode>();
           return !node.as<gk::IndexNode>() && !node.as<gk::SerialNode>() &&
                  (!load || load->index == gk::Index() || load->index == gk::Index{0, {{0, 1}}});
         });
}

/// The sets of flat kernels that differ in length, but would have one key if that were a parameter.
/// A kernel has a `stage`, and `keyWith(stage)` tells what its code depends on.
template <typename Kernels>
auto familiesByLength(Kernels &&kernels) {
  using Family = llvm::SmallVector<decltype(&*kernels.begin())>;
  llvm::StringMap<Family> byKey;
  for (auto &kernel : kernels)
    if (isFlat(kernel.stage.body)) {
      gk::Stage general = kernel.stage;
      general.body.extents = {gk::Size::symbol(0)};
      byKey[kernel.keyWith(general)].push_back(&kernel);
    }
  std::vector<Family> families;
  auto extents = [](const auto *kernel) { return kernel->stage.body.extents; };
  for (const auto &[key, family] : byKey)
    if (!llvm::all_equal(llvm::map_range(family, extents)))
      families.push_back(family);
  return families;
}

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_SHAREDCODE_H
