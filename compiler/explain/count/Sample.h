// Which blocks of a step run, and how many blocks each of them stands for.

#ifndef OPWELD_COMPILER_EXPLAIN_COUNT_SAMPLE_H
#define OPWELD_COMPILER_EXPLAIN_COUNT_SAMPLE_H

#include <cstdint>
#include <numeric>
#include <optional>

namespace opweld::count {

/// The first and the last block are often special, and stand only for themselves. The *inner* ones
/// come in pairs of neighbours, in an order that is evenly spread wherever it ends.
class Sample {
public:
  struct Block {
    int64_t number = 0;
    bool isInner = false;
    /// The block before it has just run.
    bool followsNeighbour = false;
  };

  /// A sum over the blocks that have run.
  struct Sum {
    int64_t ends = 0;
    int64_t inner = 0;

    void add(const Block &block, int64_t count = 1) { (block.isInner ? inner : ends) += count; }
  };

  explicit Sample(int64_t blocks) : blocks(blocks), pairs((blocks - 1) / 2) {
    constexpr double kGoldenSection = 0.618034;
    stride = static_cast<int64_t>(static_cast<double>(pairs) * kGoldenSection);
    while (pairs > 0 && std::gcd(stride, pairs) != 1)
      ++stride;
  }

  int64_t taken() const { return count; }
  bool isWhole() const { return count == blocks; }

  std::optional<Block> next() {
    if (isWhole())
      return std::nullopt;
    if (++count <= 2)
      return current = {count == 1 ? 0 : blocks - 1};
    if (current.isInner && !current.followsNeighbour && current.number + 2 < blocks)
      return current = {current.number + 1, true, true};
    pair = (pair + stride) % pairs;
    return current = {2 * pair + 1, true};
  }

  /// The estimate for all blocks.
  double scale(const Sum &sum) const {
    auto real = [](int64_t number) { return static_cast<double>(number); };
    return count > 2 ? real(sum.ends) + real(sum.inner) * real(blocks - 2) / real(count - 2)
                     : real(sum.ends) * real(blocks) / real(count);
  }

private:
  int64_t blocks, pairs, stride = 0;
  int64_t count = 0;
  int64_t pair = 0;
  Block current;
};

} // namespace opweld::count

#endif // OPWELD_COMPILER_EXPLAIN_COUNT_SAMPLE_H
