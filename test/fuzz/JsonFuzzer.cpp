// Any JSON is scheduled, expanded and split, or else refused with a message that names it.

#include "opweld/opweld.hpp"
#include "test/fuzz/Finding.h"

#include <nlohmann/json.hpp>
#include <random>

using namespace opweld;
using namespace std::string_view_literals;
using Json = nlohmann::json;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

namespace {

template <typename T>
bool isAccepted(const Result<T> &result) {
  if (!result) {
    const Error &error = result.error();
    test::require(error.status == OPWELD_INVALID || error.status == OPWELD_UNSUPPORTED,
                  error.message);
    test::require(error.message.starts_with("fuzzed:"), "no file is named in: " + error.message);
  }
  return bool(result);
}

/// Changes a description's values. Changing its bytes seldom gets past the parser.
class Mutator {
public:
  Mutator(Json &root, unsigned seed) : random(seed) { collect(root); }

  void mutate() {
    Json &node = *pick(nodes);
    if (node.is_primitive() && random() % 4 != 0)
      return replaceValue(node);
    if (node.is_structured() && !node.empty() && random() % 4 != 0)
      return resize(node);
    node = Json(random() % 2 ? *pick(nodes) : pick(oddValues()));
  }

private:
  static const Json &oddValues() {
    static const Json values = Json::parse(R"([0, 1, -1, 2, -2, 3, 16, 17, 33, 65536, 2147483647,
        2147483648, -2147483649, 4294967296, 281474976710656, 4611686018427387904,
        9223372036854775807, -9223372036854775808, 18446744073709551615, 0.5, 1e300,
        true, false, null, "", [], {}, [0], [-1], [[]]])");
    return values;
  }

  static const std::vector<std::string> &namesLike(const std::string &name) {
    static const std::vector<std::string> types = {"bool",    "int8",    "int32",    "int64",
                                                   "uint8",   "uint64",  "float16",  "bfloat16",
                                                   "float32", "float64", "complex64"};
    static const std::vector<std::string> formats = {"DefaultFormat", "NCHW", "NHWC", "NC1HWC0",
                                                     "FRACTAL_NZ"};
    static const std::vector<std::string> none;
    for (const auto *names : {&types, &formats})
      if (std::ranges::count(*names, name) != 0)
        return *names;
    return none;
  }

  template <typename List>
  const typename List::value_type &pick(const List &list) {
    return list[random() % list.size()];
  }

  void collect(Json &node) {
    nodes.push_back(&node);
    if (node.is_structured())
      for (Json &child : node)
        collect(child);
  }

  /// Half the time it replaces the value wherever it occurs, so that declarations still agree.
  void replaceValue(Json &node) {
    Json before = node;
    if (!node.is_string())
      node = pick(oddValues());
    else if (const std::vector<std::string> &names = namesLike(node); !names.empty())
      node = pick(names);
    else
      node = anyString();
    if (node.is_primitive() && random() % 2)
      for (Json *other : nodes)
        if (other->is_primitive() && *other == before)
          *other = node;
  }

  std::string anyString() {
    std::vector<std::string> strings;
    for (const Json *node : nodes)
      if (node->is_string())
        strings.push_back(*node);
    return pick(strings);
  }

  void resize(Json &node) {
    auto position = std::next(node.begin(), random() % node.size());
    if (node.is_array() && random() % 2)
      node.insert(position, Json(pick(node)));
    else
      node.erase(position);
  }

  std::mt19937 random;
  std::vector<Json *> nodes;
};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                          unsigned seed) {
  constexpr int kDeepest = 40;
  auto isShallow = [](int depth, Json::parse_event_t, Json &) { return depth < kDeepest; };
  Json root = Json::parse(data, data + size, isShallow, /*allow_exceptions=*/false);
  if (!root.is_object() || seed % 4 == 0)
    return LLVMFuzzerMutate(data, size, capacity);
  Mutator(root, seed).mutate();
  return root.dump().copy(reinterpret_cast<char *>(data), capacity);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Source source{"fuzzed", {data, data + size}};
  // Other text would go to MLIR's parser.
  size_t first = source.text.find_first_not_of(" \t\r\n\0\xef\xbb\xbf\xfe\xff"sv);
  if (first == std::string::npos || source.text[first] != '{')
    return -1;
  // Each of the others takes as long again, so an input gets only one of them.
  if (isAccepted(check(source, {.target = size % 2 ? OPWELD_CUDA : OPWELD_CPU})))
    isAccepted(size / 2 % 2 ? expand(source) : split(source));
  return 0;
}
