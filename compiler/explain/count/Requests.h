// Gathers the accesses of a warp's lanes, which ran one by one, into the warp's requests.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_REQUESTS_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_REQUESTS_H

#include "runtime/cuda/sim/KernelAbi.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <vector>

namespace opweld::count {

/// One instruction of a warp.
struct Request {
  /// For each lane. At most `kWidestAccess`.
  uint32_t bytes = 0;
  cuda::sim::Access access;
  /// The lanes that take part, and the address of each.
  uint32_t lanes = 0;
  std::array<uint64_t, cuda::sim::kWarpSize> addresses{};

  /// In global memory: the numbers of the distinct sectors, ascending.
  llvm::SmallVector<uint64_t, cuda::sim::kWarpSize> sectors() const;
  /// In shared memory: how many more passes it takes than it would without conflicts.
  int64_t bankConflicts() const;
};

/// The n-th time that each lane comes to an instruction makes one request. An access that is wider
/// than its alignment makes several.
class RequestQueue {
public:
  void add(uint32_t lane, uint64_t address, cuda::sim::Access access);
  /// In the order in which the first lane made them.
  void drain(llvm::function_ref<void(const Request &)> use);

private:
  static constexpr uint32_t kNone = UINT32_MAX;

  /// The parts of a request form a list, as most would not fill an array of all lanes.
  struct Part {
    uint64_t address;
    uint32_t lane, previous;
  };
  struct Pending {
    cuda::sim::Access access;
    uint32_t lastPart = kNone;
  };
  struct Site {
    std::array<uint32_t, cuda::sim::kWarpSize> visits{};
    std::vector<uint32_t> requests;
  };

  std::vector<Part> parts;
  std::vector<Pending> pending;
  std::vector<Site> sites;
};

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_REQUESTS_H
