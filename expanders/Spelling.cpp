#include "expanders/Spelling.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <numeric>

using namespace llvm;

namespace opweld::expanders {
namespace {

/// Attrs that MindSpore writes, and that only happen to look like those of the op table.
constexpr StringLiteral kLookalikes[] = {"offset_a", "offset_w",  "x_shape",
                                         "y_shape",  "io_format", "ori_format"};

/// Each entry has the names that frameworks give to one thing, without their underscores.
constexpr StringLiteral kSynonyms[] = {"axis axes dim dims", "format dataformat order layout",
                                       "mode padmode paddingmode", "padval value fillvalue"};

/// Shorter names are too close to each other for a slip or an abbreviation to be told.
constexpr size_t kMinNameLength = 3;
/// From this length on, a name is recognised with two slips.
constexpr size_t kLongName = 8;

using Words = SmallVector<std::string, 4>;

/// In lower case: `transposeA`, `transpose-a` and `TRANSPOSE_A` all have "transpose" and "a".
Words wordsOf(StringRef name) {
  Words words;
  char previous = '_';
  for (char c : name) {
    auto isSeparator = [](char one) { return isPunct(one) || isSpace(one); };
    if (!isSeparator(c)) {
      if (isSeparator(previous) || (isLower(previous) && isUpper(c)))
        words.emplace_back();
      words.back() += toLower(c);
    }
    previous = c;
  }
  return words;
}

/// The edit distance in which swapping two neighbours is one step. LLVM's takes two.
size_t slipsBetween(StringRef a, StringRef b) {
  SmallVector<size_t, 32> older(b.size() + 1);
  SmallVector<size_t, 32> above(b.size() + 1);
  SmallVector<size_t, 32> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, above);
    std::swap(above, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

/// Whether the two differ only by words that are cut short, as `trans_b` and `transpose_b`, or by
/// a verb in front, as `nesterov` and `use_nesterov`.
bool isAbbreviation(ArrayRef<std::string> a, ArrayRef<std::string> b) {
  auto withoutVerb = [](ArrayRef<std::string> words) {
    return words.drop_front(words.size() > 1 && is_contained({"is", "use", "has"}, words.front()));
  };
  return std::ranges::equal(withoutVerb(a), withoutVerb(b), [](StringRef one, StringRef other) {
    size_t common = std::min(one.size(), other.size());
    return one == other ||
           (common >= kMinNameLength && one.take_front(common) == other.take_front(common));
  });
}

bool areSynonyms(StringRef a, StringRef b) {
  return any_of(kSynonyms, [&](StringRef names) {
    return is_contained(split(names, ' '), a) && is_contained(split(names, ' '), b);
  });
}

} // namespace

std::optional<unsigned> spellingDistance(StringRef written, StringRef name) {
  if (is_contained(kLookalikes, written))
    return std::nullopt;
  Words writtenWords = wordsOf(written);
  Words nameWords = wordsOf(name);
  std::string a = join(writtenWords, "");
  std::string b = join(nameWords, "");
  if (a == b)
    return 0;
  if (isAbbreviation(writtenWords, nameWords) || areSynonyms(a, b))
    return 1;
  size_t allowed = b.size() < kMinNameLength ? 0 : b.size() < kLongName ? 1 : 2;
  if (a.size() > b.size() + allowed || b.size() > a.size() + allowed)
    return std::nullopt;
  size_t slips = slipsBetween(a, b);
  return slips <= allowed ? std::optional<unsigned>(slips) : std::nullopt;
}

std::optional<StringRef> nameMeantBy(StringRef written, ArrayRef<StringRef> names) {
  for (unsigned distance : {0U, 1U})
    for (StringRef name : names)
      if (spellingDistance(written, name) == distance)
        return name;
  return std::nullopt;
}

} // namespace opweld::expanders
