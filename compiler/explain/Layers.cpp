#include "compiler/explain/Layers.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>

namespace opweld {
namespace {

using llvm::StringRef;

template <typename T>
using InOrder = llvm::MapVector<std::string, T, std::map<std::string, unsigned>>;

/// "encoder.layer.3.attention" is "encoder.layer.", "3" and "attention".
struct Place {
  StringRef stem, number, rest;

  explicit Place(StringRef place) : stem(place) {
    for (StringRef part : llvm::split(place, '.'))
      if (!part.empty() && llvm::all_of(part, llvm::isDigit)) {
        stem = place.take_front(part.begin() - place.begin());
        number = part;
        rest = place.substr(stem.size() + number.size() + 1);
        return;
      }
  }
  std::string layer() const { return (stem + number).str(); }
};

/// All that a report shows of it, but for numbers in its place.
std::string keyOf(const KernelReport &kernel) {
  std::string rest = Place(kernel.place).rest.str();
  std::erase_if(rest, llvm::isDigit);
  return fmt::format("{}|{}|{}|{}|{}|{}", rest, kernel.schedule, fmt::join(kernel.loops, ","),
                     fmt::join(kernel.ops, ","), kernel.bytesRead, kernel.bytesWritten);
}

/// Such as "h.{0-3, 5}".
std::string titleOf(const std::vector<std::string> &names) {
  if (names.size() == 1)
    return names.front();
  auto follows = [&](size_t k) {
    uint64_t before = 0;
    uint64_t after = 0;
    return k > 0 && k < names.size() && llvm::to_integer(Place(names[k - 1]).number, before, 10) &&
           llvm::to_integer(Place(names[k]).number, after, 10) && after == before + 1;
  };
  std::string numbers;
  for (size_t k = 0; k < names.size(); ++k)
    if (!follows(k) || !follows(k + 1))
      numbers += (k == 0 ? "" : follows(k) ? "-" : ", ") + Place(names[k]).number.str();
  return Place(names.front()).stem.str() + '{' + numbers + '}';
}

} // namespace

std::vector<EqualLayers> layersOf(const Report &report) {
  InOrder<InOrder<std::vector<size_t>>> layers;
  for (auto [position, kernel] : llvm::enumerate(report.kernels))
    layers[Place(kernel.place).layer()][keyOf(kernel)].push_back(position);

  InOrder<EqualLayers> folded;
  std::map<std::string, std::map<std::string, size_t>> rows;
  for (const auto &[name, sorts] : layers) {
    std::map<std::string, size_t> counts;
    for (const auto &[sort, positions] : sorts)
      counts[sort] = positions.size();
    std::string key = Place(name).stem.str();
    for (const auto &[sort, count] : counts)
      key += fmt::format("\n{}|{}", sort, count);
    EqualLayers &equal = folded[key];
    equal.names.push_back(name);
    for (const auto &[sort, positions] : sorts) {
      auto [row, isNew] = rows[key].try_emplace(sort, equal.kernels.size());
      llvm::append_range(isNew ? equal.kernels.emplace_back() : equal.kernels[row->second],
                         positions);
    }
  }
  std::vector<EqualLayers> all;
  for (auto &[key, equal] : folded) {
    equal.title = titleOf(equal.names);
    all.push_back(std::move(equal));
  }
  return all;
}

std::string_view withinLayer(std::string_view place) { return Place(place).rest; }

} // namespace opweld
