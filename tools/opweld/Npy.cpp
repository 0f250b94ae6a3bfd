#include "tools/opweld/Npy.h"

#include "tools/opweld/Layouts.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <optional>

namespace opweld::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The version's two bytes lie between the magic and the header's length.
constexpr size_t kLengthOffset = kMagic.size() + 2;
/// NumPy itself reads no header of more than 10,000 bytes, and no array of more than 64 axes.
constexpr size_t kMaxHeaderBytes = UINT16_MAX;
constexpr size_t kMaxAxes = 64;
static_assert(kLengthOffset + sizeof(uint32_t) + kMaxHeaderBytes <= kStartBytes);

/// In the order of `opweld_dtype`.
constexpr auto kTypeCodes = std::to_array<std::string_view>(
    {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8", "c8", "c16"});
static_assert(kTypeCodes.size() == static_cast<size_t>(OPWELD_COMPLEX128) + 1);

struct Header {
  std::string descr;
  bool fortranOrder = false;
  std::vector<int64_t> shape;
};

/// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Result<Header> parse() {
    if (eat("{") && items("}", &HeaderParser::entry) && hasType && hasOrder && hasShape)
      return std::move(header);
    if (isStructured)
      return Error{"found an array of records, expected one of numbers"};
    return Error{"the .npy header is damaged: expected 'descr', 'fortran_order' and 'shape'"};
  }

private:
  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())); }

  bool eat(std::string_view token) {
    skipSpace();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  bool items(std::string_view closing, bool (HeaderParser::*item)()) {
    while (!eat(closing)) {
      if (!(this->*item)())
        return false;
      if (!eat(","))
        return eat(closing);
    }
    return true;
  }

  bool quoted(std::string &text) {
    for (std::string_view quote : {"'", "\""})
      if (eat(quote)) {
        text = rest.substr(0, rest.find(quote));
        rest.remove_prefix(text.size());
        return eat(quote);
      }
    return false;
  }

  bool size() {
    int64_t &value = header.shape.emplace_back();
    auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    rest.remove_prefix(end - rest.begin());
    return error == std::errc() && value >= 0;
  }

  bool entry() {
    std::string key;
    if (!quoted(key) || !eat(":"))
      return false;
    if (key == "descr") {
      isStructured = eat("[");
      return hasType = quoted(header.descr);
    }
    if (key == "fortran_order") {
      header.fortranOrder = eat("True");
      return hasOrder = header.fortranOrder || eat("False");
    }
    header.shape.clear();
    return hasShape = key == "shape" && eat("(") && items(")", &HeaderParser::size);
  }

  std::string_view rest;
  Header header;
  bool hasType = false, hasOrder = false, hasShape = false, isStructured = false;
};

/// Takes the header off the front of `bytes`.
Result<Header> takeHeader(std::string_view &bytes) {
  if (bytes.starts_with("PK\x03\x04"))
    return Error{"found a zip archive such as numpy.savez writes, expected a .npy file"};
  if (!looksLikeNpy(bytes))
    return Error{"not a .npy file, such as numpy.save writes"};
  Error cut{"the .npy file is cut short inside its header"};
  uint32_t length = 0;
  if (bytes.size() < kLengthOffset + sizeof length)
    return cut;
  int version = static_cast<uint8_t>(bytes[kMagic.size()]);
  if (version < 1 || version > 3)
    return Error{fmt::format("found .npy version {}, expected 1, 2 or 3", version)};
  size_t lengthBytes = version == 1 ? 2 : 4;
  std::memcpy(&length, &bytes[kLengthOffset], lengthBytes);
  size_t start = kLengthOffset + lengthBytes;
  if (length > kMaxHeaderBytes)
    return Error{
        fmt::format("the .npy header has {} bytes; the limit is {}", length, kMaxHeaderBytes)};
  if (length > bytes.size() - start)
    return cut;
  Result<Header> header = HeaderParser(bytes.substr(start, length)).parse();
  bytes.remove_prefix(start + length);
  return header;
}

std::optional<opweld_dtype> typeOf(std::string_view descr) {
  if (descr.find_first_of("<>|=") == 0)
    descr.remove_prefix(1);
  const auto *code = std::ranges::find(kTypeCodes, descr);
  if (code == kTypeCodes.end())
    return std::nullopt;
  return static_cast<opweld_dtype>(code - kTypeCodes.begin());
}

/// What a file's header says of the rest.
struct Promise {
  Header header;
  opweld_dtype type;
  size_t headerBytes;
  size_t dataBytes;

  std::string describe() const {
    return fmt::format("{} [{}]", opweld_dtype_name(type), fmt::join(header.shape, ", "));
  }
  Error broken(const std::string &found) const {
    return {
        fmt::format("found {} bytes of data, expected {} for {}", found, dataBytes, describe())};
  }
};

Result<Promise> promiseOf(std::string_view bytes) {
  std::string_view data = bytes;
  Result<Header> header = takeHeader(data);
  if (!header)
    return header.error();
  std::optional<opweld_dtype> type = typeOf(header->descr);
  if (!type)
    return Error{fmt::format("found the NumPy type '{}', expected bool, an integer, or a float or "
                             "complex number of up to 64 bits a part",
                             escaped(header->descr.substr(0, 40)))};
  if (header->shape.size() > kMaxAxes)
    return Error{
        fmt::format("the array has rank {}; the limit is {}", header->shape.size(), kMaxAxes)};
  Promise promise{std::move(*header), *type, bytes.size() - data.size(), 0};
  int64_t total = byteSize(*type);
  for (int64_t size : promise.header.shape)
    if (__builtin_mul_overflow(total, size, &total))
      return Error{fmt::format("an array of {} is too large", promise.describe())};
  promise.dataBytes = total;
  return promise;
}

void swapByteOrder(std::string &elements, int64_t width) {
  for (auto scalar = elements.begin(); scalar != elements.end(); scalar += width)
    std::reverse(scalar, scalar + width);
}

} // namespace

bool looksLikeNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

LengthLimit npyLimit(std::string_view start) {
  Result<Promise> promise = promiseOf(start);
  if (!promise)
    return {0, promise.error()};
  return {promise->headerBytes + promise->dataBytes, promise->broken("more")};
}

Result<NpyArray> parseNpy(std::string bytes) {
  Result<Promise> promise = promiseOf(bytes);
  if (!promise)
    return promise.error();
  bytes.erase(0, promise->headerBytes);
  if (bytes.size() != promise->dataBytes)
    return promise->broken(std::to_string(bytes.size()));
  const Header &header = promise->header;
  NpyArray array{promise->type, header.shape, denseStrides(header.shape, header.fortranOrder),
                 std::move(bytes)};
  if (header.descr.starts_with('>'))
    swapByteOrder(array.elements, scalarSize(array.type));
  if (array.type == OPWELD_BOOL)
    std::ranges::replace_if(array.elements, [](char byte) { return byte != 0; }, 1);
  return array;
}

std::string npyHeader(opweld_dtype type, Span<int64_t> shape) {
  constexpr size_t kAlignment = 64;
  bool hasByteOrder = byteSize(type) > 1 && type != OPWELD_BFLOAT16;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 hasByteOrder ? '<' : '|', kTypeCodes[static_cast<size_t>(type)],
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  bool fitsVersion1 = text.size() + kAlignment <= UINT16_MAX;
  size_t lengthBytes = fitsVersion1 ? 2 : 4;
  text.append(kAlignment - 1 - (kLengthOffset + lengthBytes + text.size()) % kAlignment, ' ');
  text += '\n';
  std::string header(kMagic);
  header += {fitsVersion1 ? '\1' : '\2', '\0'};
  for (size_t i = 0; i < lengthBytes; ++i)
    header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}

} // namespace opweld::cli
