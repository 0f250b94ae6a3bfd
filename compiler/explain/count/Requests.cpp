#include "compiler/explain/count/Requests.h"

#include "compiler/explain/count/Device.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

using opweld::cuda::sim::Access;
using opweld::cuda::sim::kWarpSize;

namespace opweld::count {
namespace {

/// The addresses of some lanes, in units.
llvm::SmallVector<uint64_t, kWarpSize> unitsOf(const Request &request, uint32_t firstLane,
                                               uint32_t lanes, uint64_t unitBytes) {
  llvm::SmallVector<uint64_t, kWarpSize> units;
  for (uint32_t lane = firstLane; lane < firstLane + lanes; ++lane)
    if ((request.lanes >> lane & 1) != 0)
      units.push_back(request.addresses[lane] / unitBytes);
  return units;
}

void keepDistinct(llvm::SmallVectorImpl<uint64_t> &units) {
  if (!llvm::is_sorted(units))
    std::ranges::sort(units);
  units.erase(llvm::unique(units), units.end());
}

} // namespace

llvm::SmallVector<uint64_t, kWarpSize> Request::sectors() const {
  llvm::SmallVector<uint64_t, kWarpSize> all = unitsOf(*this, 0, kWarpSize, kSectorBytes);
  keepDistinct(all);
  return all;
}

/// A pass serves one word from each bank, so wide accesses go by half or quarter warps. Lanes that
/// name the same word share it, except in an atomic.
int64_t Request::bankConflicts() const {
  uint32_t unitBytes = std::max<uint32_t>(bytes, kBankBytes);
  uint32_t unitsInPass = kBanks * kBankBytes / unitBytes;
  int64_t conflicts = 0;
  for (uint32_t first = 0; first < kWarpSize; first += unitsInPass) {
    llvm::SmallVector<uint64_t, kWarpSize> units = unitsOf(*this, first, unitsInPass, unitBytes);
    if (!access.isAtomic)
      keepDistinct(units);
    std::array<uint8_t, kBanks> passes{};
    for (uint64_t unit : units)
      ++passes[unit % unitsInPass];
    conflicts += std::max(std::ranges::max(passes) - 1, 0);
  }
  return conflicts;
}

void RequestQueue::add(uint32_t lane, uint64_t address, Access access) {
  if (access.site >= sites.size())
    sites.resize(access.site + 1);
  Site &site = sites[access.site];
  uint32_t visit = site.visits[lane]++;
  if (visit == site.requests.size()) {
    site.requests.push_back(pending.size());
    pending.push_back({access});
  }
  uint32_t previous = std::exchange(pending[site.requests[visit]].lastPart, parts.size());
  parts.push_back({address, lane, previous});
}

void RequestQueue::drain(llvm::function_ref<void(const Request &)> use) {
  for (auto [access, lastPart] : pending) {
    Site &site = sites[access.site];
    site.visits = {};
    site.requests.clear();
    Request request{
        std::gcd<uint32_t, uint32_t>(std::gcd(access.bytes, access.alignment), kWidestAccess),
        access};
    for (uint32_t i = lastPart; i != kNone; i = parts[i].previous) {
      request.lanes |= 1U << parts[i].lane;
      request.addresses[parts[i].lane] = parts[i].address;
    }
    for (uint32_t done = 0; done < access.bytes; done += request.bytes) {
      use(request);
      for (uint64_t &address : request.addresses)
        address += request.bytes;
    }
  }
  pending.clear();
  parts.clear();
}

} // namespace opweld::count
