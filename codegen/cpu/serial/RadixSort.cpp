#include "codegen/cpu/serial/RadixSort.h"

#include "codegen/common/math/Lanes.h"

using namespace mlir;

namespace opweld::codegen::cpu {

constexpr int64_t kBuckets = 256;

RadixSort::RadixSort(KernelFunction &function, const gk::Size &capacity, int64_t keyBytes)
    : b(function.b), keys(function.scratch(capacity * 2, b.getIntegerType(8 * keyBytes))),
      positions(function.scratch(capacity * 2, b.getI64Type())),
      buckets(function.scratch(kBuckets, b.getI64Type())) {}

Pointer RadixSort::bucketOf(const Int &slot, const Int &digit) const {
  Lanes key = Lanes(b, (keys + slot).load()).toInteger(64);
  return buckets + Int(b, (key >> Lanes(b, (digit * 8).get(b)) & (kBuckets - 1)).value());
}

Int RadixSort::advance(const Pointer &counter, const Int &step) const {
  Int old(b, counter.load());
  counter.store((old + step).get(b));
  return old;
}

void RadixSort::countDigits(const Range &slots, const Int &digit) const {
  forRange(b, {0, kBuckets}, 1, [&](const Int &k) { (buckets + k).store(Int(0).get(b)); });
  forRange(b, slots, 1, [&](const Int &slot) { advance(bucketOf(slot, digit), 1); });
}

/// Each bucket's count first becomes the slot for its next key.
void RadixSort::distribute(const Range &slots, const Int &digit, const Int &destination) const {
  forRange(b, {0, kBuckets}, 1, destination.get(b), [&](const Int &k, ValueRange start) {
    Int count(b, (buckets + k).load());
    (buckets + k).store(start.front());
    return Values{(Int(b, start.front()) + count).get(b)};
  });
  forRange(b, slots, 1, [&](const Int &slot) {
    Value key = (keys + slot).load();
    Int place = advance(bucketOf(slot, digit), 1);
    (keys + place).store(key);
    (positions + place).store((positions + slot).load());
  });
}

Pointer RadixSort::run(const Int &count, llvm::function_ref<Value(Int)> keyAt) const {
  unsigned bits = keys.elementType().getIntOrFloatBitWidth();
  forRange(b, {0, count}, 1, [&](const Int &position) {
    // With all bits but the sign inverted, the largest key is the smallest unsigned number.
    Lanes key = Lanes(b, keyAt(position)).toInteger(bits) ^ llvm::maxIntN(bits);
    (keys + position).store(key.value());
    (positions + position).store(position.get(b));
  });
  auto sortByDigit = [&](const Int &digit, ValueRange half) {
    Int begin(b, half.front());
    Range slots{begin, begin + count};
    countDigits(slots, digit);
    // A digit that all keys share changes nothing.
    return ifPositive(b, count - Int(b, bucketOf(begin, digit).load()), half, [&] {
      Int other = count - begin;
      distribute(slots, digit, other);
      return Values{other.get(b)};
    });
  };
  Values half = forRange(b, {0, keys.elementBytes()}, 1, Int(0).get(b), sortByDigit);
  return positions + Int(b, half.front());
}

} // namespace opweld::codegen::cpu
