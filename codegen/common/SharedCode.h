// Finds the kernels that one function can serve, if a size or some constants are its arguments.
//
// In the templates a kernel has a `stage`, and `keyWith(stage)` tells what its code depends on.

#ifndef OPWELD_CODEGEN_COMMON_SHAREDCODE_H
#define OPWELD_CODEGEN_COMMON_SHAREDCODE_H

#include "ir/kernel/Printer.h"

#include "llvm/ADT/StringMap.h"

namespace opweld::codegen {

/// Code that knows its constants and sizes may be faster, so this many forms of a kernel each get
/// their own.
constexpr size_t kMaxSpecialisations = 8;

/// The only axis of a body that would be the same for any extent of it.
std::optional<gk::Axis> flatAxis(const gk::Stage &stage);
/// The outermost axis of a map or of reductions of rows, which only counts independent rows.
std::optional<gk::Axis> axisOfRows(const gk::Stage &stage);
using AxisChoice = llvm::function_ref<std::optional<gk::Axis>(const gk::Stage &)>;

/// `stage` with any extent along `axis`.
gk::Stage withAnyExtent(gk::Stage stage, std::optional<gk::Axis> axis);
/// `stage` with any value for each constant that may be loaded instead, if it has such.
std::optional<gk::Stage> withAnyConstants(const gk::Stage &stage);

/// The sets of kernels whose stages have one key after `generalise`, which may decline a stage.
template <typename Kernels>
auto familiesOf(Kernels &&kernels,
                llvm::function_ref<std::optional<gk::Stage>(const gk::Stage &)> generalise) {
  std::vector<llvm::SmallVector<decltype(&*kernels.begin())>> families;
  llvm::StringMap<size_t> numbers;
  for (auto &kernel : kernels)
    if (std::optional<gk::Stage> general = generalise(kernel.stage)) {
      size_t number = numbers.try_emplace(kernel.keyWith(*general), numbers.size()).first->second;
      families.resize(numbers.size());
      families[number].push_back(&kernel);
    }
  return families;
}

/// The sets of kernels that differ only in the extent of the axis that `choose` gives, and have
/// more than `tolerated` different ones.
template <typename Kernels>
auto familiesByLength(Kernels &&kernels, AxisChoice choose = flatAxis, size_t tolerated = 1) {
  auto families = familiesOf(kernels, [&](const gk::Stage &stage) {
    std::optional<gk::Axis> axis = choose(stage);
    return axis ? std::optional(withAnyExtent(stage, axis)) : std::nullopt;
  });
  llvm::erase_if(families, [&](const auto &family) {
    gk::Shape lengths;
    for (const auto *kernel : family)
      if (const gk::Size &length = kernel->stage.body.extents[*choose(kernel->stage)];
          lengths.size() <= tolerated && !llvm::is_contained(lengths, length))
        lengths.push_back(length);
    return lengths.size() <= tolerated;
  });
  return families;
}

/// Lets many kernels that differ in their constants load those from small tensors, which it owns.
/// These become the last inputs of each body.
class ConstantTables {
public:
  /// The kernels may also differ along the axis that `choose` gives.
  template <typename Kernels>
  void share(Kernels &kernels, AxisChoice choose) {
    if (kernels.size() <= kMaxSpecialisations)
      return;
    auto generalise = [&](const gk::Stage &stage) -> std::optional<gk::Stage> {
      std::optional<gk::Stage> general = withAnyConstants(stage);
      return general ? std::optional(withAnyExtent(std::move(*general), choose(stage))) : general;
    };
    for (const auto &family : familiesOf(kernels, generalise))
      loadWhatDiffers(
          llvm::map_to_vector(family, [](auto *kernel) { return &kernel->stage.body; }));
  }

private:
  void loadWhatDiffers(llvm::ArrayRef<gk::Body *> bodies);
  void load(gk::Body &body, mlir::Type type, llvm::ArrayRef<gk::NodeId> constants);

  mlir::Block tensors;
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_SHAREDCODE_H
