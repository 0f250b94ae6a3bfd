// From the memory that a caller passes to the addresses that the kernels take.

#ifndef OPWELD_RUNTIME_LAUNCHER_REGIONS_H
#define OPWELD_RUNTIME_LAUNCHER_REGIONS_H

#include "runtime/launcher/Bind.h"

namespace opweld::launcher {

/// A tensor with gaps counts as all the bytes from its first element to its last.
struct Region {
  char *begin;
  int64_t bytes;
  bool isWritten;
};

/// The launcher's working memory for one run.
struct Frame {
  /// Room for `Plan::regionCount`.
  Region *regions;
  /// The numbers of the regions up to the workspace, in any order. They are left sorted by address,
  /// which saves the sorting if a caller passes the same buffers again.
  uint32_t *order;
  /// One for each of `Binding::buffers`.
  void **addresses;
};

/// Enters the caller's memory in the frame. Refuses a missing or misaligned buffer, and a written
/// one that overlaps any other. `workspace` is empty if the caller has none.
Failure checkRegions(const Binding &binding, void *const *inputs, void *const *outputs,
                     Span<char> workspace, const Frame &frame);

/// Adds these two regions to a frame that has been checked and has the last two, if the plan uses
/// them. Then fills in its addresses.
void resolveAddresses(const Binding &binding, void *workspace, const void *constants,
                      const Frame &frame);

} // namespace opweld::launcher

#endif // OPWELD_RUNTIME_LAUNCHER_REGIONS_H
