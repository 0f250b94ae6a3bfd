#include "runtime/cuda/sim/Collectives.h"

#include "runtime/cuda/sim/Grid.h"

#include <bit>

namespace opweld::cuda::sim {
namespace {

/// A lane whose source lies outside its segment keeps its own value.
int sourceOf(int lane, const Request &request) {
  auto operand = static_cast<int>(request.lane % kWarpSize);
  auto segment = static_cast<int>((request.clamp >> 8) % kWarpSize);
  int first = lane & segment;
  int limit = first | (static_cast<int>(request.clamp % kWarpSize) & ~segment);
  if (request.kind() == Collective::ShuffleUp)
    return lane - operand >= limit ? lane - operand : lane;
  int source = first | (operand & ~segment);
  if (request.kind() == Collective::ShuffleDown)
    source = lane + operand;
  if (request.kind() == Collective::ShuffleButterfly)
    source = lane ^ operand;
  return source <= limit ? source : lane;
}

uint32_t vote(Collective kind, std::span<const Request> warp, uint32_t members) {
  uint32_t ballot = 0;
  for (size_t lane = 0; lane < warp.size(); ++lane)
    ballot |= (warp[lane].value & 1) << lane;
  ballot &= members;
  switch (kind) {
  case Collective::VoteAll:
    return ballot == members;
  case Collective::VoteAny:
    return ballot != 0;
  case Collective::VoteUniform:
    return ballot == 0 || ballot == members;
  default:
    return ballot;
  }
}

} // namespace

const char *describe(Collective kind) {
  if (kind == Collective::BlockBarrier)
    return "a barrier";
  if (kind == Collective::WarpBarrier)
    return "a warp barrier";
  return kind < Collective::VoteAll ? "a shuffle" : "a vote";
}

void exchange(std::span<Request> warp, uint32_t members) {
  Collective kind = warp[std::countr_zero(members)].kind();
  bool isVote = kind >= Collective::VoteAll;
  uint32_t outcome = isVote ? vote(kind, warp, members) : 0;
  for (uint32_t lanes = members; lanes != 0; lanes &= lanes - 1) {
    int lane = std::countr_zero(lanes);
    if (!isVote) {
      // What comes from a lane outside the mask is undefined.
      int source = sourceOf(lane, warp[lane]);
      outcome = (members >> source & 1) != 0 ? warp[source].value : kPoison * 0x01010101U;
    }
    warp[lane].result = outcome;
  }
}

} // namespace opweld::cuda::sim
