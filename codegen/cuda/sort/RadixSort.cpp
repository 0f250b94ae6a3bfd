// A radix sort from the lowest digit up. A line is cut into *tiles*, and a block takes a *part* of
// neighbouring tiles. Each digit has three steps:
//
//   count   how many entries of each part have each value of the digit
//   offset  sums the counts of the parts before each; with few parts the next step does that itself
//   move    orders a tile by the digit in shared memory, and writes each value's entries together
//
// In a block, thread t does what there is to do for the value t.

#include "codegen/cuda/sort/Sort.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

constexpr int64_t kValues = 1 << kDigitBits;
static_assert(kValues == kBlockThreads);
constexpr int64_t kEntriesPerThread = 8;
constexpr int64_t kTile = kEntriesPerThread * kBlockThreads;
/// A block of the offset step takes a sector of values, and each thread a run of the parts.
constexpr int64_t kValuesPerSector = kSectorBytes / 4;
constexpr int64_t kRuns = kBlockThreads / kValuesPerSector;
constexpr int64_t kPartsPerRun = 16;
constexpr int64_t kMaxParts = kRuns * kPartsPerRun;

struct RadixSort : Sort {
  RadixSort(Steps &steps, const Sort &sort, const Size &sorted)
      : Sort(sort), tiles(ceilDiv(length, kTile)),
        tilesPerPart(ceilDiv(tiles, ceilDiv(kMaxParts, lines))),
        parts(ceilDiv(tiles, tilesPerPart)), hasOffsets(exceeds(parts, kPartsPerRun)),
        sorted(sorted), spare(steps.reserve(exceeds(digits, 1) * lines * length * entryBytes)),
        counts(steps.reserve(lines * (parts + 1) * kValues * 4)) {}

  /// As [part, value]. The offset step puts the totals after the last part.
  WordArray countsOf(Emitter &e, const Int &line) const {
    Value start = e.workspace(counts);
    return {e, e.advance(start, e.b.getI32Type(), line * e.size((parts + 1) * kValues))};
  }
  void emitOffsets(Emitter &e) const;

  Size tiles, tilesPerPart, parts, hasOffsets;
  /// Offsets in the workspace. The passes write to the first two in turn, and the last to `sorted`.
  Size sorted, spare, counts;
};

void RadixSort::emitOffsets(Emitter &e) const {
  constexpr int64_t kBlocksPerLine = kValues / kValuesPerSector;
  WordArray all = countsOf(e, e.block() / kBlocksPerLine);
  WordArray sums = SharedArrays(e).words(kBlockThreads);
  Int column = e.id() % kValuesPerSector;
  Int value = e.block() % kBlocksPerLine * kValuesPerSector + column;
  Int run = e.id() / kValuesPerSector;
  Int end = e.size(parts);
  auto partAt = [&](int64_t number) { return run * kPartsPerRun + number; };
  Lanes sum = toWord(e, 0);
  LanesList prefixes;
  for (int64_t number = 0; number < kPartsPerRun; ++number) {
    prefixes.push_back(sum);
    Lanes count = all.load(min(partAt(number), end - 1) * kValues + value);
    sum = sum + select(sum.with(e.isBelow(partAt(number), end)), count, 0);
  }
  sums.store(e.id(), sum);
  e.barrier();
  Lanes before = sum.integer(0);
  for (int64_t other = 0; other < kRuns; ++other) {
    Lanes count = sums.load(column + other * kValuesPerSector);
    before = before + select(sum.with(e.isBelow(other, run)), count, 0);
  }
  for (int64_t number = 0; number < kPartsPerRun; ++number)
    e.when(e.isBelow(partAt(number), end),
           [&] { all.store(partAt(number) * kValues + value, before + prefixes[number]); });
  e.when(e.isEqual(run, kRuns - 1), [&] { all.store(end * kValues + value, before + sum); });
  e.barrier();
}

/// What a block does for one digit. All passes but the first, which reads the source, share code.
class Pass {
public:
  Pass(Emitter &e, const RadixSort &sort, int64_t pass)
      : e(e), sort(sort), number(pass == 0 ? 0 : e.parameter(pass)), shared(e),
        counters(shared.words(kWarpsInBlock * kValues)), id(toWord(e, e.id())),
        line(e.block() / e.size(sort.parts)), part(e.block() % e.size(sort.parts)) {}

  void emitCount();
  void emitMove();

private:
  Lanes digitOf(const Entry &entry) const {
    return (entry.key >> toWord(e, number * kDigitBits).to(entry.key.element())).toInteger(32) &
           (kValues - 1);
  }
  Lanes counterOf(const Entry &entry) const { return id / kWarpThreads * kValues + digitOf(entry); }
  EntryArray writtenBy(const Int &pass) const;
  Values forTiles(ValueRange carried, llvm::function_ref<Values(Int first, ValueRange)> body) const;
  /// An entry, and whether it is in the line and not dropped.
  struct Item : Entry {
    Lanes isKept;
  };
  SmallVector<Item> loadTile(const Int &first) const;
  void clearCounters() const;
  Lanes countInWarp(const Item &item) const;
  LanesList sumCounters() const;
  PrefixSum firstRankOfPart(const WordArray &scratch) const;
  void write(const Int &rank, const Entry &entry) const;

  Emitter &e;
  const RadixSort &sort;
  Int number;
  SharedArrays shared;
  /// As [warp, value].
  WordArray counters;
  Lanes id;
  Int line, part;
};

EntryArray Pass::writtenBy(const Int &pass) const {
  Int usesSpare = (e.size(sort.digits - 1) - pass) % 2;
  Int offset = usesSpare * e.size(sort.spare - sort.sorted);
  offset = offset + line * e.size(sort.length * sort.entryBytes);
  return {e, e.advance(e.workspace(sort.sorted), e.b.getI8Type(), offset), sort.entryBytes};
}

Values Pass::forTiles(ValueRange carried, llvm::function_ref<Values(Int, ValueRange)> body) const {
  Int each = e.size(sort.tilesPerPart);
  Int first = part * each;
  Int count = each.is(1) ? each : min(each, e.size(sort.tiles) - first);
  return e.repeat(count, carried, [&](const Int &tile, ValueRange values) {
    return body((first + tile) * kTile, values);
  });
}

/// A warp takes neighbouring entries.
SmallVector<Pass::Item> Pass::loadTile(const Int &first) const {
  Int length = e.size(sort.length);
  Int own = first + e.id();
  own = own + e.id() / kWarpThreads * ((kEntriesPerThread - 1) * kWarpThreads);
  auto entryAt = [&](const Int &position) {
    if (!number.is(0))
      return writtenBy(number - 1).load(position);
    Lanes key = sort.keyAt(e, line, position);
    return Entry::of(key, sort.payloadAt(e, line, position), sort.entryBytes);
  };
  SmallVector<Item> items;
  for (int64_t step = 0; step < kEntriesPerThread; ++step) {
    Int position = own + step * kWarpThreads;
    Entry entry = entryAt(min(position, length - 1));
    Lanes isKept = id.with(e.isBelow(position, length));
    if (sort.dropsFrom)
      isKept = isKept & (entry.key < toWord(e, e.size(*sort.dropsFrom)).to(entry.key.element()));
    items.push_back({entry, isKept});
  }
  return items;
}

void Pass::clearCounters() const {
  for (int64_t warp = 0; warp < kWarpsInBlock; ++warp)
    counters.store(id + warp * kValues, id.integer(0));
  e.barrier();
}

/// Counts the entry of each thread, and returns how many of the warp's came before with its digit.
Lanes Pass::countInWarp(const Item &item) const {
  auto bitCount = [&](Lanes bits) { return id.with(LLVM::CtPopOp::create(e.b, bits.value())); };
  Lanes digit = digitOf(item);
  Lanes peers = id.with(e.ballot(item.isKept.value()));
  for (int64_t bit = 1; bit < kValues; bit *= 2) {
    Lanes isSet = (digit & bit) != 0;
    Lanes votes = id.with(e.ballot(isSet.value()));
    peers = peers & select(isSet, votes, ~votes);
  }
  Lanes lane = id & (kWarpThreads - 1);
  Lanes earlier = bitCount(peers & ((id.integer(1) << lane) - 1));
  Lanes counter = counterOf(item);
  Lanes before = counters.load(counter);
  e.warpBarrier();
  e.when((item.isKept & (earlier == 0)).value(),
         [&] { counters.store(counter, before + bitCount(peers)); });
  e.warpBarrier();
  return before + earlier;
}

/// For the thread's value: the count in the warps before each, and lastly in all.
LanesList Pass::sumCounters() const {
  e.barrier();
  LanesList sums{id.integer(0)};
  for (int64_t warp = 0; warp < kWarpsInBlock; ++warp)
    sums.push_back(sums.back() + counters.load(id + warp * kValues));
  return sums;
}

void Pass::emitCount() {
  clearCounters();
  forTiles({}, [&](const Int &first, ValueRange) {
    for (const Item &item : loadTile(first))
      e.when(item.isKept.value(), [&] {
        Value counter = e.advance(counters.start, id.element(), Int(e.b, counterOf(item).value()));
        updateAtomically(e, LLVM::AtomicBinOp::add, counter, id.integer(1).value());
      });
    return Values();
  });
  Lanes count = sumCounters().back();
  WordArray counts = sort.countsOf(e, line);
  counts.store(e.id() + part * kValues, count);
  e.barrier();
}

/// Where the part's first entry with the thread's value belongs in the line, and how many the line
/// keeps.
PrefixSum Pass::firstRankOfPart(const WordArray &scratch) const {
  WordArray counts = sort.countsOf(e, line);
  Int parts = e.size(sort.parts);
  auto countIn = [&](const Int &other) { return counts.load(e.id() + other * kValues); };
  auto add = [&](const Int &other, ValueRange sums) {
    Lanes count = countIn(other);
    Lanes earlier = select(id.with(e.isBelow(other, Int(e.b, e.get(part)))), count, 0);
    return Values{(id.with(sums[0]) + earlier).value(), (id.with(sums[1]) + count).value()};
  };
  Value zero = id.integer(0).value();
  Values sums = e.branch(
      e.isEqual(e.size(sort.hasOffsets), 1),
      [&] { return Values{countIn(part).value(), countIn(parts).value()}; },
      [&] { return e.repeat(parts, {zero, zero}, add); });
  PrefixSum values = sumAcrossBlock(id.with(sums[1]), scratch);
  return {id.with(sums[0]) + values.before, values.total};
}

void Pass::write(const Int &rank, const Entry &entry) const {
  auto keep = [&] {
    writtenBy(number).store(rank, entry);
    return Values();
  };
  auto take = [&] {
    sort.take(e, line, rank, entry);
    return Values();
  };
  Int last = e.size(sort.digits - 1);
  if (!sort.take || (number.is(0) && last.known() > 0))
    keep();
  else
    e.branch(e.isEqual(number, last), take, keep);
}

void Pass::emitMove() {
  EntryArray ordered = shared.entries(kTile, sort.entryBytes);
  // For each value, what takes an entry from its slot in `ordered` to its rank in the line.
  WordArray shifts = shared.words(kValues);
  WordArray scratch = shared.words(kWarpsInBlock);
  PrefixSum ranks = firstRankOfPart(scratch);
  forTiles(ranks.before.value(), [&](const Int &first, ValueRange carried) {
    Lanes firstRank = id.with(carried.front());
    SmallVector<Item> items = loadTile(first);
    clearCounters();
    auto places = llvm::map_to_vector<3>(items, [&](const Item &x) { return countInWarp(x); });
    LanesList sums = sumCounters();
    PrefixSum slots = sumAcrossBlock(sums.back(), scratch);
    for (int64_t warp = 0; warp < kWarpsInBlock; ++warp)
      counters.store(id + warp * kValues, slots.before + sums[warp]);
    shifts.store(id, firstRank - slots.before);
    e.barrier();
    for (auto [item, place] : llvm::zip(items, places))
      e.when(item.isKept.value(),
             [&] { ordered.store(counters.load(counterOf(item)) + place, item); });
    e.barrier();
    for (int64_t step = 0; step < kEntriesPerThread; ++step) {
      Lanes slot = id + step * kBlockThreads;
      e.when((slot < slots.total).value(), [&] {
        Entry entry = ordered.load(slot);
        write(toIndex(e, slot + shifts.load(digitOf(entry))), entry);
      });
    }
    if (sort.dropsFrom) {
      Int begin = max(first, toIndex(e, ranks.total));
      begin = begin + e.id();
      Int end(e.b, e.get(min(first + kTile, e.size(sort.length))));
      forRange(e.b, {begin, end}, kBlockThreads,
               [&](const Int &rank) { write(rank, Entry::none(e, sort.entryBytes)); });
    }
    return Values{(firstRank + sums.back()).value()};
  });
  e.barrier();
}

} // namespace

void addRadixSort(Steps &steps, const Sort &sort, const Size &sorted) {
  if (sort.lines == 0)
    return;
  RadixSort radix(steps, sort, sorted);
  for (int64_t pass = 0; pass < sort.entryBytes / 2; ++pass) {
    Size lines = sort.lines * exceeds(sort.digits, pass);
    std::string prefix = pass == 0 ? "first_" : "";
    steps.addBlocks(prefix + "count", lines * radix.parts,
                    [=](Emitter &e) { Pass(e, radix, pass).emitCount(); });
    steps.addBlocks("offset", lines * radix.hasOffsets * (kValues / kValuesPerSector),
                    [=](Emitter &e) { radix.emitOffsets(e); });
    steps.addBlocks(prefix + "move", lines * radix.parts,
                    [=](Emitter &e) { Pass(e, radix, pass).emitMove(); });
  }
  // A pass reads the entries twice and writes them once. The source and the two buffers are
  // counted.
  steps.furtherBytes += max(3 * sort.digits - 5, 1) * sort.lines * sort.length * sort.entryBytes;
}

} // namespace opweld::codegen::cuda
