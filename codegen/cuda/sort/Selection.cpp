// A block goes through a part of a row in *tiles*, and leaves the list of the part's k best
// entries. Further steps do the same to several lists at a time, until one is left.
//
// Few entries need sorting. A tile is in registers, and only its entries below a *bound* join the
// candidates in shared memory. When those have piled up they are sorted, and the k-th becomes the
// bound. A tile also gives a bound by itself: if each of 8 warps has ⌈k/8⌉ threads whose best entry
// is within one, then k entries are. For 50 of 4,096 in a random order, about 100 remain.

#include "codegen/cuda/sort/BlockSort.h"
#include "codegen/cuda/sort/Ranking.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// Parts become as short as this to fill the device, but stay this many times as long as a list.
constexpr int64_t kShortestPart = 1024;
constexpr int64_t kLeastShrinkage = 16;
/// The blocks that run at once.
constexpr int64_t kMaxParts = 4 * kMultiprocessors;
/// Up to so many candidates are sorted with few in each thread.
constexpr int64_t kFewCandidates = 3 * kBlockThreads;

int64_t tileOf(const Ranking &ranking) { return kSharedEntryBytes / ranking.entryBytes; }

Lanes asWord(Lanes condition) { return condition.asUnsigned().toInteger(32); }

/// Where a block leaves its list: among `count` for each row, or as the results if that is 1.
struct Lists {
  Int count;
  Value start;
};

class Selection {
public:
  /// For up to `tiles` that each have `slots`.
  Selection(Emitter &e, const Ranking &ranking, const Size &tiles, int64_t slots);

  /// `own` are the thread's entries of a tile, of which one is real in the first `busy` threads.
  struct Tile {
    SmallVector<Entry> own;
    Int busy;
  };
  void run(const Int &tiles, llvm::function_ref<Tile(Int)> load, const Lists &lists) const;

private:
  /// The first `count` candidates are all that can still be results, and are below `bound`.
  struct State {
    Entry bound;
    Lanes count;

    Values values() const { return {bound.key.value(), bound.payload.value(), count.value()}; }
  };
  State stateOf(ValueRange values) const {
    return {{none.key.with(values[0]), none.key.with(values[1])}, wanted.with(values[2])};
  }
  PrefixSum countBelow(const Entry &bound, const Tile &tile) const;
  Entry boundOf(const Tile &tile, Lanes freeSlot) const;
  State addTile(State state, const Tile &tile, bool isOnly) const;
  State keepBest(const State &state) const;

  Emitter &e;
  const Ranking &ranking;
  /// The candidates that may wait unsorted for the next tile.
  Size pile;
  int64_t capacity;
  SharedArrays shared;
  EntryArray candidates, bounds;
  WordArray sums;
  Entry none;
  Lanes wanted;
};

Selection::Selection(Emitter &e, const Ranking &ranking, const Size &tiles, int64_t slots)
    : e(e), ranking(ranking),
      pile(tiles == 1 ? 0 : min(max(2 * ranking.results, kBlockThreads), slots * 3 / 8)),
      capacity(slots + (pile.isConstant() ? pile.constant() : slots * 3 / 8)), shared(e),
      candidates(shared.entries(capacity, ranking.entryBytes)),
      bounds(shared.entries(kWarpsInBlock, ranking.entryBytes)), sums(shared.words(kWarpsInBlock)),
      none(Entry::none(e, ranking.entryBytes)), wanted(toWord(e, e.size(ranking.results))) {}

PrefixSum Selection::countBelow(const Entry &bound, const Tile &tile) const {
  Lanes count = wanted.integer(0);
  for (const Entry &entry : tile.own)
    count = count + asWord(entry < bound);
  return sumAcrossBlock(count, sums);
}

/// At least k of the tile's entries are below it, or else it is none. Warps with idle threads are
/// not asked.
Entry Selection::boundOf(const Tile &tile, Lanes freeSlot) const {
  Entry best = std::accumulate(tile.own.begin() + 1, tile.own.end(), tile.own.front(), least);
  Lanes id = toWord(e, e.id());
  candidates.store(freeSlot + id, best);
  e.when((id < kWarpsInBlock).value(), [&] { bounds.store(id, none); });
  e.barrier();

  Int warps = max(min(tile.busy / kWarpThreads, kWarpsInBlock), 1);
  Lanes firstOfWarp = freeSlot + (id & -kWarpThreads);
  // Unrolled, its loads would all be issued at once, and take more registers than the tile.
  constexpr int64_t kAtOnce = 4;
  auto isShort = [&](const LanesList &state) { return state[0] < firstOfWarp + kWarpThreads; };
  auto countBetter = [&](const LanesList &state) {
    Lanes place = state[1];
    for (int64_t lane = 0; lane < kAtOnce; ++lane)
      place = place + asWord(candidates.load(state[0] + lane) < best);
    return LanesList{state[0] + kAtOnce, place};
  };
  Lanes place = repeatWhile({firstOfWarp, id.integer(1)}, isShort, countBetter)[1];
  Lanes isLastNeeded = place == toWord(e, ceilDiv(e.size(ranking.results), warps));
  e.when((isLastNeeded & (best < none)).value(),
         [&] { bounds.store(id / kWarpThreads, {best.key, best.payload + 1}); });
  e.barrier();

  Entry bound = bounds.load(0);
  for (int64_t warp = 1; warp < kWarpsInBlock; ++warp) {
    Entry other = bounds.load(warp);
    Condition isAsked = e.isBelow(warp, warps);
    bound = choose(e.both(isAsked, (bound < other).value()), other, bound);
  }
  return bound;
}

Selection::State Selection::addTile(State state, const Tile &tile, bool isOnly) const {
  auto valuesOf = [](const Entry &bound, const PrefixSum &slots) {
    Values values = State{bound, slots.total}.values();
    values.push_back(slots.before.value());
    return values;
  };
  auto tighten = [&] {
    Entry bound = least(state.bound, boundOf(tile, state.count));
    return valuesOf(bound, countBelow(bound, tile));
  };
  Values values;
  if (isOnly) {
    values = tighten();
  } else {
    PrefixSum slots = countBelow(state.bound, tile);
    values = e.branch((slots.total > toWord(e, e.size(pile))).value(), tighten,
                      [&] { return valuesOf(state.bound, slots); });
  }
  State added = stateOf(values);
  Lanes slot = state.count + wanted.with(values.back());
  for (const Entry &entry : tile.own) {
    Lanes isCandidate = entry < added.bound;
    e.when(isCandidate.value(), [&] { candidates.store(slot, entry); });
    slot = slot + asWord(isCandidate);
  }
  e.barrier();
  return {added.bound, state.count + added.count};
}

Selection::State Selection::keepBest(const State &state) const {
  auto sort = [&](int64_t most) {
    sortInBlock(candidates, wanted.integer(1), state.count, entriesPerThread(most));
    return Values();
  };
  if (capacity <= kFewCandidates)
    sort(capacity);
  else
    e.branch((state.count <= kFewCandidates).value(), [&] { return sort(kFewCandidates); },
             [&] { return sort(capacity); });
  Lanes kept = atMost(state.count, wanted);
  Entry last = candidates.load(kept - 1);
  return {choose((kept == wanted).value(), last, state.bound), kept};
}

void Selection::run(const Int &tiles, llvm::function_ref<Tile(Int)> load,
                    const Lists &lists) const {
  auto visit = [&](const Int &number, ValueRange before) {
    State state = addTile(stateOf(before), load(number), tiles.is(1));
    Condition isLast = e.isEqual(number, tiles - 1);
    Lanes room =
        isLast ? select(wanted.with(isLast), 0, toWord(e, e.size(pile))) : wanted.integer(0);
    return e.branch((state.count > room).value(), [&] { return keepBest(state).values(); },
                    [&] { return state.values(); });
  };
  Int found =
      toIndex(e, stateOf(e.repeat(tiles, State{none, wanted.integer(0)}.values(), visit)).count);
  Int results = e.size(ranking.results);
  forRange(e.b, {e.id(), Int(e.b, e.get(results))}, kBlockThreads, [&](const Int &rank) {
    Entry entry = candidates.load(min(rank, found - 1));
    entry = choose(e.isBelow(rank, found), entry, none);
    e.when(e.isBelow(lists.count, 2), [&] { ranking.store(e, e.block(), rank, entry); });
    if (lists.start)
      e.when(e.isBelow(1, lists.count), [&] {
        EntryArray{e, lists.start, ranking.entryBytes}.store(e.block() * results + rank, entry);
      });
  });
  e.barrier();
}

void selectInPart(Emitter &e, const Ranking &ranking, const Size &partLength, const Lists &lists) {
  Size longest = min(partLength, ranking.length);
  int64_t stride = kBlockThreads * ranking.lanes;
  int64_t slots = tileOf(ranking);
  if (longest.isConstant())
    slots = std::min<int64_t>(slots, llvm::alignTo(longest.constant(), stride));
  Size most = ceilDiv(longest, slots);
  Int number = e.block() % lists.count;
  Int size = e.size(partLength);
  Range part = Range::piece(number, size, e.size(ranking.length));
  Int row = e.block() / lists.count;
  auto load = [&](const Int &tile) {
    Int first = part.begin + tile * slots;
    Int own = first + e.id() * ranking.lanes;
    return Selection::Tile{ranking.load(e, row, own, stride, slots / stride, part.end),
                           (part.end - first) / ranking.lanes};
  };
  Selection selection(e, ranking, most, slots);
  selection.run(most == 1 ? 1 : ceilDiv(part.end - part.begin, slots), load, lists);
}

/// Each block merges `merged` of the lists `from` into one of `to`.
void selectInLists(Emitter &e, const Ranking &ranking, const Size &merged, const Lists &from,
                   const Lists &to) {
  Int wanted = e.size(ranking.results);
  Int first = e.block() % to.count;
  first = first * e.size(merged);
  Int left = from.count - first;
  Int count = min(left, e.size(merged)) * wanted;
  Int offset = (e.block() / to.count * from.count + first) * wanted;
  EntryArray entries{e, from.start, ranking.entryBytes};
  auto load = [&](const Int &) {
    Selection::Tile tile{.busy = count};
    for (int64_t step = 0; step < tileOf(ranking); step += kBlockThreads) {
      Int slot = e.id() + step;
      Entry entry = entries.load(offset + min(slot, count - 1));
      Condition isReal = e.isBelow(slot, count);
      tile.own.push_back(choose(isReal, entry, Entry::none(e, ranking.entryBytes)));
    }
    return tile;
  };
  Selection(e, ranking, 1, tileOf(ranking)).run(1, load, to);
}

/// Whole tiles if those fill the device, and otherwise a share for each multiprocessor.
Size partLengthOf(const Ranking &ranking) {
  int64_t tile = tileOf(ranking);
  Size even = ceilDiv(ranking.length, max(floorDiv(kMaxParts, ranking.rows), 1));
  Size share = floorDiv(ranking.rows * ranking.length, kMultiprocessors * kMaxLanes) * kMaxLanes;
  Size shortest = max(max(ranking.results * kLeastShrinkage, kShortestPart),
                      isAtMost(ranking.length, tile) * tile);
  return max(min(share, alignUp(even, tile)), shortest);
}

} // namespace

void addSelection(Steps &steps, const Ranking &ranking) {
  if (ranking.rows == 0)
    return;
  Size partLength = partLengthOf(ranking);
  Size count = ceilDiv(ranking.length, partLength);
  Size merged = floorDiv(tileOf(ranking), ranking.results);
  auto reserve = [&](const Size &lists) {
    return steps.reserve(ranking.rows * exceeds(lists, 1) * lists * ranking.results *
                         ranking.entryBytes);
  };
  Size from = reserve(count);
  Size to = reserve(ceilDiv(count, merged));
  bool hasLists = steps.workspaceBytes != 0;
  steps.addBlocks("select", ranking.rows * count, [=](Emitter &e) {
    selectInPart(e, ranking, partLength, {e.size(count), hasLists ? e.workspace(from) : Value()});
  });

  int64_t fewest = merged.isConstant() ? merged.constant() : tileOf(ranking) / maxSelected(ranking);
  for (int64_t covered = 1; covered < kMaxParts; covered *= fewest) {
    Size next = ceilDiv(count, merged);
    steps.addBlocks("merge", ranking.rows * exceeds(count, 1) * next, [=](Emitter &e) {
      auto listsAt = [&](const Size &lists, const Size &offset) {
        Value start = e.workspace(0);
        return Lists{e.parameter(lists), e.advance(start, e.b.getI8Type(), e.parameter(offset))};
      };
      Lists source = listsAt(count, from);
      selectInLists(e, ranking, merged, source, listsAt(next, to));
    });
    count = next;
    std::swap(from, to);
  }
}

} // namespace opweld::codegen::cuda
