// TopK, in one of three forms:
//
//   few results of a short row   up to a warp keeps the row in registers, and picks one by one
//   few results of a long row    a selection
//   many results                 a sort, of which the first are stored

#include "codegen/cuda/PowerOfTwo.h"
#include "codegen/cuda/schedules/Schedules.h"
#include "codegen/cuda/sort/BlockSort.h"
#include "codegen/cuda/sort/Ranking.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

constexpr int64_t kMaxPicked = 32;

/// The entries that a thread keeps while picking.
int64_t keptBy(const Ranking &ranking) {
  constexpr int64_t kUsual = 8;
  if (!ranking.length.isConstant())
    return kUsual;
  int64_t length = ranking.length.constant();
  return length > kUsual * kWarpThreads ? 2 * kUsual
                                        : std::min<int64_t>(kUsual, llvm::PowerOf2Ceil(length));
}

/// The team takes away its least entry. A thread's `state` is the keys and payloads of its sorted
/// entries, and then a payload that it holds: that entry's, if it `isHolder`.
Values pick(Emitter &e, ValueRange state, Condition isHolder, const Int &team) {
  Entry first{{e.b, state[0], /*isUnsigned=*/true}, {e.b, state[1], /*isUnsigned=*/true}};
  Entry best = first;
  for (int64_t bit = 1; bit < team.known().value_or(kWarpThreads); bit *= 2) {
    Entry other{best.key.with(e.shuffle(best.key.value(), bit)),
                best.key.with(e.shuffle(best.payload.value(), bit))};
    Condition isInTeam = e.isBelow(bit, team);
    best = choose(isInTeam, least(best, other), best);
  }
  Condition isTaken = (first.payload == best.payload).value();
  ValueRange own = state.drop_back();
  Value none = best.key.integer(-1).value();
  Values next;
  for (size_t number = 0; number < own.size(); ++number)
    next.push_back(
        e.select(isTaken, number + 2 < own.size() ? own[number + 2] : none, own[number]));
  next.push_back(e.select(isHolder, best.payload.value(), state.back()));
  return next;
}

/// Each thread of a team holds on to one result, so that they store neighbours together.
void pickAll(Emitter &e, const Ranking &ranking, const Size &teamSize) {
  PowerOfTwo team(e, e.size(teamSize));
  Int thread = e.block() * kBlockThreads;
  thread = thread + e.id();
  Int member = team.remainderOf(thread);
  Int rows = e.size(ranking.rows);
  Int row = team.quotientOf(thread);
  Condition isReal = e.isBelow(row, rows);
  row = min(row, rows - 1);
  Int first = member * ranking.lanes;
  Int stride = team * ranking.lanes;
  SmallVector<Entry> own =
      ranking.load(e, row, first, stride, keptBy(ranking) / ranking.lanes, e.size(ranking.length));
  Lanes zero = own.front().key.integer(0);
  sortInThread(own);
  Values start;
  for (const Entry &entry : own)
    llvm::append_values(start, entry.key.value(), entry.payload.value());
  start.push_back(zero.value());
  Int rounds = e.size(ceilDiv(ranking.results, teamSize));
  e.repeat(rounds, start, [&](const Int &round, ValueRange before) {
    Int done = round * team;
    Int count = min(e.size(ranking.results) - done, team);
    Values after = e.repeat(count, before, [&](const Int &number, ValueRange state) {
      return pick(e, state, e.isEqual(number, member), team);
    });
    e.when(e.both(isReal, e.isBelow(member, count)),
           [&] { ranking.store(e, row, done + member, {zero, zero.with(after.back())}); });
    return after;
  });
}

void addPicking(Steps &steps, const Ranking &ranking) {
  Size team = powerOfTwoAbove(ceilDiv(ranking.length, keptBy(ranking)), kWarpThreads);
  steps.addBlocks("pick", ceilDiv(ranking.rows * team, kBlockThreads),
                  [=](Emitter &e) { pickAll(e, ranking, team); });
}

void addSort(Steps &steps, const Ranking &ranking) {
  Sort sort{ranking.rows, ranking.length, ranking.keyBytes, ranking.entryBytes};
  sort.keyAt = std::bind_front(&Ranking::keyAt, ranking);
  sort.payloadAt = [](Emitter &e, const Int &, const Int &position) { return toWord(e, position); };
  sort.take = [=](Emitter &e, const Int &row, const Int &rank, const Entry &entry) {
    e.when(e.isBelow(rank, e.size(ranking.results)), [&] { ranking.store(e, row, rank, entry); });
  };
  sort.addTo(steps);
}

struct TopKScheduler final : SteppedScheduler {
  constexpr TopKScheduler() : SteppedScheduler("top_k", BodyKind::TopK) {}

  int64_t threadsPerPoint() const override { return kWarpThreads; }

  llvm::Expected<Schedule> loopsOf(const Body &body) const override {
    if (llvm::Error error = checkSortedLength(Ranking(body, {}).length))
      return error;
    return serialLoops(body);
  }

  Steps stepsOf(const Body &body, const Schedule &loops) const override {
    Ranking all(body, loops);
    auto onlyIf = [&](const Size &isTaken) {
      Ranking some = all;
      some.rows *= isTaken * exceeds(all.results, 0);
      return some;
    };
    Size isShort = isAtMost(all.length, keptBy(all) * kWarpThreads);
    Size picks = isShort * isAtMost(all.results, kMaxPicked);
    Size fewResults = min(floorDiv(all.length, 4), maxSelected(all));
    Size selects =
        all.results == all.length ? 0 : (1 - isShort) * isAtMost(all.results, fewResults);
    Steps steps;
    addPicking(steps, onlyIf(picks));
    addSelection(steps, onlyIf(selects));
    addSort(steps, onlyIf(1 - picks - selects));
    return steps;
  }
};

} // namespace

constexpr const GpuScheduler &kTopK = TopKScheduler();

} // namespace opweld::codegen::cuda
