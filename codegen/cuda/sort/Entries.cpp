#include "codegen/cuda/sort/Entries.h"

using namespace mlir;

namespace opweld::codegen::cuda {

Lanes toWord(Thread &e, const Int &number) {
  return Lanes(e.b, e.get(number), /*isUnsigned=*/true).toInteger(32);
}

Int toIndex(Thread &e, Lanes number) { return {e.b, number.asUnsigned().to(e.indexType).value()}; }

Entry Entry::of(Lanes key, Lanes payload, int64_t bytes) {
  return {key.asUnsigned().toInteger(4 * bytes), payload.asUnsigned().toInteger(4 * bytes)};
}

Entry Entry::none(Thread &e, int64_t bytes) {
  Lanes highest = toWord(e, 0).toInteger(4 * bytes).integer(-1);
  return {highest, highest};
}

Lanes operator<(const Entry &x, const Entry &y) {
  Lanes isEarlier = x.payload < y.payload;
  Lanes isLower = x.key < y.key;
  return select(x.key == y.key, isEarlier, isLower);
}

Entry choose(Condition condition, const Entry &x, const Entry &y) {
  if (!condition)
    return x;
  Lanes isFirst = x.key.with(condition);
  return {select(isFirst, x.key, y.key), select(isFirst, x.payload, y.payload)};
}

Entry EntryArray::load(const Int &offset) const {
  auto type = VectorType::get(2, e.b.getIntegerType(4 * bytes));
  Value both = e.load(e.advance(start, type, offset), type, bytes);
  return {{e.b, e.lane(both, 0), /*isUnsigned=*/true}, {e.b, e.lane(both, 1), /*isUnsigned=*/true}};
}

void EntryArray::store(const Int &offset, const Entry &entry) const {
  Value both = e.fromLanes({entry.key.value(), entry.payload.value()});
  e.store(e.advance(start, both.getType(), offset), both, bytes);
}

static Value addressOfHalf(const EntryArray &entries, Lanes number) {
  Thread &e = entries.e;
  return e.advance(entries.start, e.b.getIntegerType(4 * entries.bytes), Int(e.b, number.value()));
}

Lanes EntryArray::key(Lanes offset) const {
  return offset.with(e.load(addressOfHalf(*this, 2 * offset), e.b.getIntegerType(4 * bytes)));
}

Lanes EntryArray::payload(Lanes offset) const {
  return offset.with(e.load(addressOfHalf(*this, 2 * offset + 1), e.b.getIntegerType(4 * bytes)));
}

void EntryArray::storePayload(Lanes offset, Lanes payload) const {
  Value half = payload.toInteger(4 * bytes).value();
  e.store(addressOfHalf(*this, 2 * offset + 1), half);
}

Lanes WordArray::load(const Int &offset) const {
  Type word = e.b.getI32Type();
  return {e.b, e.load(e.advance(start, word, offset), word), /*isUnsigned=*/true};
}

void WordArray::store(const Int &offset, Lanes word) const {
  e.store(e.advance(start, word.element(), offset), word.value());
}

Value SharedArrays::take(int64_t bytes) {
  int64_t offset = std::exchange(used, used + llvm::alignTo(bytes, kVectorBytes));
  return e.advance(e.shared(used), e.b.getI8Type(), offset);
}

void updateAtomically(Thread &e, LLVM::AtomicBinOp kind, Value address, Value value) {
  LLVM::AtomicRMWOp::create(e.b, kind, address, value, LLVM::AtomicOrdering::monotonic, "block");
}

PrefixSum sumAcrossBlock(Lanes word, const WordArray &scratch) {
  Thread &e = scratch.e;
  Lanes id = toWord(e, e.id());
  Lanes before = word.integer(0);
  for (int64_t bit = 1; bit < kWarpThreads; bit *= 2) {
    Lanes other = word.with(e.shuffle(word.value(), bit));
    before = before + select((id & bit) != 0, other, 0);
    word = word + other;
  }
  Lanes warp = id / kWarpThreads;
  e.when(((id & (kWarpThreads - 1)) == 0).value(), [&] { scratch.store(warp, word); });
  e.barrier();
  Lanes total = word.integer(0);
  for (int64_t number = 0; number < kWarpsInBlock; ++number) {
    Lanes other = scratch.load(number);
    before = before + select(warp > number, other, 0);
    total = total + other;
  }
  return {before, total};
}

} // namespace opweld::codegen::cuda
