// Lines that fit shared memory are sorted there, several by one block if they are short.

#include "codegen/cuda/sort/Sort.h"

#include "codegen/cuda/sort/BlockSort.h"
#include "ir/Graph.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

constexpr llvm::StringLiteral kTooLong =
    "on a GPU, a sort or a scatter takes fewer than 2^32 elements along its axis";

/// Many short lines are sorted with this many entries in each thread, and few with fewer.
constexpr int64_t kUsualEntries = 9;
constexpr int64_t kBatch = 4;

/// A block sorts `lines` from its own on, each of which has a thread for every `each` entries.
void emitBlockSort(Emitter &e, const Sort &sort, const Size &lines, int64_t each,
                   const Size &sorted) {
  EntryArray entries = SharedArrays(e).entries(each * kBlockThreads, sort.entryBytes);
  Int firstLine = e.block() * e.size(lines);
  Int left = e.size(sort.lines) - firstLine;
  Lanes ownLines = toWord(e, lines == 1 ? 1 : min(left, e.size(lines)));
  Lanes length = toWord(e, e.size(sort.length));
  Lanes count = ownLines * length;
  // `read` takes a slot with its line and its place there, and may see a slot twice.
  auto forSlots = [&](llvm::function_ref<Entry(Lanes, Int, Int)> read,
                      llvm::function_ref<void(Lanes, Int, Int, const Entry &)> write) {
    Range own{Int(e.b, toWord(e, e.id()).value()), Int(e.b, count.value())};
    forRange(e.b, own, kBatch * kBlockThreads, [&](const Int &first) {
      SmallVector<std::function<void()>> writes;
      for (int64_t step = 0; step < kBatch; ++step) {
        Lanes wanted = count.with(e.get(first)) + step * kBlockThreads;
        Lanes slot = select(wanted < count, wanted, count.with(e.get(first)));
        Lanes number = lines == 1 ? slot.integer(0) : slot / length;
        Int line = firstLine + toIndex(e, number);
        Int place = toIndex(e, slot - number * length);
        writes.push_back([=, &e, entry = read(slot, line, place)] {
          e.when((wanted < count).value(), [&] { write(slot, line, place, entry); });
        });
      }
      for (const std::function<void()> &finish : writes)
        finish();
    });
    e.barrier();
  };
  forSlots(
      [&](Lanes, const Int &line, const Int &position) {
        Lanes key = sort.keyAt(e, line, position);
        return Entry::of(key, toWord(e, position), sort.entryBytes);
      },
      [&](Lanes slot, const Int &, const Int &, const Entry &entry) {
        entries.store(slot, entry);
      });
  sortInBlock(entries, ownLines, length, each);
  forSlots(
      [&](Lanes slot, const Int &line, const Int &) {
        Entry entry = entries.load(slot);
        Lanes payload = sort.payloadAt(e, line, toIndex(e, entry.payload));
        return Entry::of(entry.key, payload, sort.entryBytes);
      },
      [&](Lanes slot, const Int &line, const Int &rank, const Entry &entry) {
        if (sort.finishInBlock)
          return entries.storePayload(slot, entry.payload);
        if (sort.take)
          return sort.take(e, line, rank, entry);
        EntryArray all{e, e.workspace(sorted), sort.entryBytes};
        all.store(line * e.size(sort.length) + rank, entry);
      });
  if (sort.finishInBlock)
    sort.finishInBlock(e, {entries, firstLine, ownLines});
}

/// The sizes of `op` that become positions or keys.
Shape sortedLengths(Operation &op) {
  if (auto top = dyn_cast<TopKOp>(op))
    return {shapeOf(top.getSource()).back()};
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return {shapeOf(scatter.getSource())[scatter.getAxis()], shapeOf(scatter)[scatter.getAxis()]};
  if (auto update = dyn_cast<UpdateOp>(op); update && update.getIndices())
    return {shapeOf(update.getValues())[*update.getAxis()], update.getLengthAttr().getValue()};
  return {};
}

void requireShort(Operation &op, const Size &length) {
  auto graph = op.getParentOfType<func::FuncOp>();
  mlir::Builder b(graph);
  Shape pairs;
  if (auto known = graph->getAttrOfType<SizesAttr>(kEqualAttr))
    llvm::append_range(pairs, known.getValues());
  Size isTooLong = exceeds(length, kMaxSortedLength);
  if (llvm::is_contained(pairs, isTooLong))
    return;
  auto append = [&](StringRef name, StringRef (*textOf)(func::FuncOp, size_t), StringRef text) {
    SmallVector<StringRef> texts;
    for (size_t number = 0; number < pairs.size() / 2; ++number)
      texts.push_back(textOf(graph, number));
    texts.push_back(text);
    graph->setAttr(name, b.getStrArrayAttr(texts));
  };
  std::optional<Origin> origin = Origin::of(op.getLoc());
  append(kEqualForAttr, originOfEquality, origin ? origin->str() : "");
  append(kEqualMessagesAttr, messageOfEquality, kTooLong);
  llvm::append_values(pairs, isTooLong, 0);
  graph->setAttr(kEqualAttr, b.getAttr<SizesAttr>(pairs));
}

} // namespace

void addBlockSort(Steps &steps, const Sort &sort, const Size &sorted) {
  if (sort.lines == 0)
    return;
  Size share = ceilDiv(sort.lines, kMultiprocessors);
  int64_t slots = kSharedEntryBytes / sort.entryBytes;
  if (sort.length.isConstant()) {
    Size usual = min(share * sort.length, kUsualEntries * kBlockThreads);
    slots = std::max(sort.length.constant(),
                     usual.isConstant() ? usual.constant() : kUsualEntries * kBlockThreads);
  }
  int64_t each = entriesPerThread(slots);
  Size lines = max(min(floorDiv(kBlockThreads, ceilDiv(sort.length, each)), share), 1);
  steps.addBlocks("sort", ceilDiv(sort.lines, lines),
                  [=](Emitter &e) { emitBlockSort(e, sort, lines, each, sorted); });
}

Size Sort::addTo(Steps &steps) const {
  Sort shortLines = *this;
  Sort longLines = *this;
  shortLines.lines *= fitsBlock();
  longLines.lines *= 1 - fitsBlock();
  Size sorted = steps.reserve((take ? longLines.lines : lines) * length * entryBytes);
  addBlockSort(steps, shortLines, sorted);
  addRadixSort(steps, longLines, sorted);
  return sorted;
}

void limitSortedLengths(Block &block) {
  for (Operation &op : block)
    for (const Size &length : sortedLengths(op))
      if (!length.isConstant())
        requireShort(op, length);
}

llvm::Error checkSortedLength(const Size &length) {
  if (length.isConstant() && length.constant() > kMaxSortedLength)
    return llvm::createStringError(kTooLong);
  return llvm::Error::success();
}

} // namespace opweld::codegen::cuda
