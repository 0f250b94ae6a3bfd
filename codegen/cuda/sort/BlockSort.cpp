// A merge sort. Each thread sorts its own slots in registers. Then each round merges pairs of
// sorted runs: a thread finds by bisection where in the two runs its own slots' entries begin, and
// merges from there.

#include "codegen/cuda/sort/BlockSort.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace opweld::codegen::cuda {
namespace {

class MergeSort {
public:
  MergeSort(const EntryArray &entries, Lanes lines, Lanes length, int64_t each)
      : e(entries.e), entries(entries), length(length), each(each),
        threads((length + (each - 1)) / each), line(toWord(e, e.id()) / threads),
        member(toWord(e, e.id()) - line * threads), base(line * length), isBusy(line < lines) {}

  void emit() const;

private:
  /// None from `end` on.
  Entry at(Lanes slot, Lanes end) const {
    Entry entry = entries.load(base + atMost(slot, end - 1));
    return choose((slot < end).value(), entry, Entry::none(e, entries.bytes));
  }
  void storeOwn(ArrayRef<Entry> own) const;
  Values mergeOwn(Lanes threadsInRun) const;

  Emitter &e;
  const EntryArray &entries;
  Lanes length;
  int64_t each;
  /// Those of a line, of which this one is `member`.
  Lanes threads, line, member, base, isBusy;
};

void MergeSort::storeOwn(ArrayRef<Entry> own) const {
  Lanes first = member * each;
  for (int64_t number = 0; number < each; ++number)
    e.when((first + number < length).value(),
           [&] { entries.store(base + first + number, own[number]); });
}

/// The keys and payloads of the thread's slots, in turn.
Values MergeSort::mergeOwn(Lanes threadsInRun) const {
  Lanes run = threadsInRun * each;
  Lanes begin = (member & -(2 * threadsInRun)) * each;
  Lanes middle = atMost(begin + run, length);
  Lanes end = atMost(middle + run, length);
  // An entry at slot s of the left run is next to slot `mirror` − s of the right one in the result.
  Lanes first = member * each;
  Lanes mirror = first + middle;
  Lanes lowest = atLeast(mirror, begin + end) - end;
  Lanes highest = atMost(first, middle);
  auto isOpen = [](const LanesList &range) { return range[0] < range[1]; };
  auto halve = [&](const LanesList &range) {
    Lanes probe = (range[0] + range[1]) >> 1;
    Entry left = entries.load(base + probe);
    Lanes isEarlier = left < entries.load(base + mirror - probe - 1);
    return LanesList{select(isEarlier, probe + 1, range[0]), select(isEarlier, range[1], probe)};
  };
  Lanes left = repeatWhile({lowest, highest}, isOpen, halve).front();
  Lanes right = mirror - left;
  Entry x = at(left, middle);
  Entry y = at(right, end);
  Values merged;
  for (int64_t number = 0; number < each; ++number) {
    Lanes takesRight = y < x;
    Entry taken = choose(takesRight.value(), y, x);
    llvm::append_values(merged, taken.key.value(), taken.payload.value());
    Lanes slot = select(takesRight, right, left) + 1;
    Entry next = at(slot, select(takesRight, end, middle));
    left = select(takesRight, left, slot);
    right = select(takesRight, slot, right);
    x = choose(takesRight.value(), x, next);
    y = choose(takesRight.value(), next, y);
  }
  return merged;
}

void MergeSort::emit() const {
  e.when(isBusy.value(), [&] {
    SmallVector<Entry> own;
    for (int64_t number = 0; number < each; ++number)
      own.push_back(at(member * each + number, length));
    sortInThread(own);
    storeOwn(own);
  });
  e.barrier();
  Value zeros = LLVM::CountLeadingZerosOp::create(e.b, threads.element(), (threads - 1).value(),
                                                  /*is_zero_poison=*/false);
  forRange(e.b, {0, threads.width() - Int(e.b, zeros)}, 1, [&](const Int &round) {
    Lanes idle = Entry::none(e, entries.bytes).key;
    Values merged = e.branch(
        isBusy.value(), [&] { return mergeOwn(length.integer(1) << length.with(e.get(round))); },
        [&] { return Values(2 * each, idle.value()); });
    e.barrier();
    SmallVector<Entry> own;
    for (int64_t number = 0; number < each; ++number)
      own.push_back({idle.with(merged[2 * number]), idle.with(merged[2 * number + 1])});
    e.when(isBusy.value(), [&] { storeOwn(own); });
    e.barrier();
  });
}

} // namespace

/// Batcher's odd-even merges, of runs of 1, 2, 4, ... entries.
void sortInThread(MutableArrayRef<Entry> entries) {
  size_t count = entries.size();
  for (size_t run = 1; run < count; run *= 2)
    for (size_t distance = run; distance > 0; distance /= 2)
      for (size_t front = 0, back = distance; back < count; ++front, ++back) {
        bool isPaired = distance == run ? !(front & run) : front & distance;
        if (!isPaired || front / (2 * run) != back / (2 * run))
          continue;
        Condition isSwapped = (entries[back] < entries[front]).value();
        Entry lesser = choose(isSwapped, entries[back], entries[front]);
        entries[back] = choose(isSwapped, entries[front], entries[back]);
        entries[front] = lesser;
      }
}

void sortInBlock(const EntryArray &entries, Lanes lines, Lanes length, int64_t each) {
  MergeSort(entries, lines, length, each).emit();
}

} // namespace opweld::codegen::cuda
