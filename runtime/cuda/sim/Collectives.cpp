#include "runtime/cuda/sim/Collectives.h"

#include "runtime/cuda/sim/Grid.h"

#include <algorithm>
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

uint32_t match(uint32_t value, std::span<const Request> warp, uint32_t members) {
  uint32_t equal = 0;
  for (size_t lane = 0; lane < warp.size(); ++lane)
    equal |= uint32_t{warp[lane].value == value} << lane;
  return equal & members;
}

uint32_t combine(Collective kind, uint32_t x, uint32_t y) {
  switch (kind) {
  case Collective::ReduceAdd:
    return x + y;
  case Collective::ReduceMin:
    return std::min(static_cast<int32_t>(x), static_cast<int32_t>(y));
  case Collective::ReduceMax:
    return std::max(static_cast<int32_t>(x), static_cast<int32_t>(y));
  case Collective::ReduceUnsignedMin:
    return std::min(x, y);
  case Collective::ReduceUnsignedMax:
    return std::max(x, y);
  case Collective::ReduceAnd:
    return x & y;
  case Collective::ReduceOr:
    return x | y;
  default:
    return x ^ y;
  }
}

uint32_t reduce(Collective kind, std::span<const Request> warp, uint32_t members) {
  uint32_t result = warp[std::countr_zero(members)].value;
  while ((members &= members - 1) != 0)
    result = combine(kind, result, warp[std::countr_zero(members)].value);
  return result;
}

} // namespace

const char *describe(Collective kind) {
  if (kind == Collective::BlockBarrier)
    return "a barrier";
  if (kind == Collective::WarpBarrier)
    return "a warp barrier";
  if (kind >= Collective::MatchAny)
    return kind == Collective::MatchAny ? "a match" : "a reduction";
  return kind < Collective::VoteAll ? "a shuffle" : "a vote";
}

void exchange(std::span<Request> warp, uint32_t members) {
  Collective kind = warp[std::countr_zero(members)].kind();
  uint32_t outcome = 0;
  if (kind > Collective::MatchAny)
    outcome = reduce(kind, warp, members);
  else if (kind >= Collective::VoteAll && kind <= Collective::VoteBallot)
    outcome = vote(kind, warp, members);
  for (uint32_t lanes = members; lanes != 0; lanes &= lanes - 1) {
    int lane = std::countr_zero(lanes);
    if (kind == Collective::MatchAny) {
      outcome = match(warp[lane].value, warp, members);
    } else if (kind < Collective::VoteAll) {
      // What comes from a lane outside the mask is undefined.
      int source = sourceOf(lane, warp[lane]);
      outcome = (members >> source & 1) != 0 ? warp[source].value : kPoison * 0x01010101U;
    }
    warp[lane].result = outcome;
  }
}

} // namespace opweld::cuda::sim
