#include "runtime/ModuleFormat.h"

#include "runtime/FileLimit.h"
#include "runtime/Validate.h"

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>

namespace opweld {
namespace {

constexpr std::string_view kMagic = "\x89WELD\r\n\x1a";

struct Header {
  std::array<char, kMagic.size()> magic;
  /// Of all the bytes after it.
  uint32_t checksum;
  uint32_t version;
  uint64_t bodyBytes;
};
static_assert(sizeof(Header) == 24 && std::endian::native == std::endian::little);
constexpr size_t kChecksummedFrom = offsetof(Header, version);
constexpr uint32_t kFirstVersionWithWeights = 2;
/// Zeros after the body put the weights on such a boundary.
constexpr uint64_t kWeightAlignment = 4096;

uint64_t headBytes(const Header &header, const ModuleImage &image) {
  uint64_t alignment = image.weights.bytes == 0 ? 1 : kWeightAlignment;
  return (sizeof header + header.bodyBytes + alignment - 1) / alignment * alignment;
}

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// The schema, for reading and writing alike. A tag keeps its meaning for ever.

void visitFields(Is<InputSpec> auto &input, auto &&field) {
  field(1, input.name);
  field(2, input.type);
  field(3, input.shape);
  field(4, input.strides);
  field(5, input.updated);
  field(6, input.isSize);
}

void visitFields(Is<OutputSpec> auto &output, auto &&field) {
  field(1, output.name);
  field(2, output.type);
  field(3, output.shape);
  field(4, output.kind);
  field(5, output.input);
}

void visitFields(Is<Signature::Equality> auto &equality, auto &&field) {
  field(1, equality.left);
  field(2, equality.right);
  field(3, equality.origin);
  field(4, equality.message);
}

void visitFields(Is<Signature> auto &signature, auto &&field) {
  field(1, signature.name);
  field(2, signature.symbolCount);
  field(3, signature.inputs);
  field(4, signature.outputs);
  field(5, signature.equalities);
  field(6, signature.checks);
}

void visitFields(Is<BufferRef> auto &buffer, auto &&field) {
  field(1, buffer.kind);
  field(2, buffer.position);
}

void visitFields(Is<Call> auto &call, auto &&field) {
  field(1, call.function);
  field(2, call.buffers);
  field(3, call.parameters);
  field(4, call.tasks);
  field(5, call.work);
  field(6, call.scratchBytes);
  field(7, call.kernel);
}

void visitFields(Is<Check> auto &check, auto &&field) {
  field(1, check.number);
  field(2, check.offset);
}

void visitFields(Is<Launch> auto &launch, auto &&field) {
  field(1, launch.calls);
  field(2, launch.checks);
}

void visitFields(Is<Function> auto &function, auto &&field) {
  field(1, function.name);
  field(2, function.offset);
  field(3, function.size);
  field(4, function.threads);
}

void visitFields(Is<Program> auto &program, auto &&field) {
  field(1, program.target);
  field(2, program.arch);
  field(3, program.features);
  field(4, program.code);
  field(5, program.functions);
  field(6, program.constants);
  field(7, program.launches);
  field(8, program.workspaceBytes);
}

void visitFields(Is<ParameterSpec> auto &parameter, auto &&field) {
  field(1, parameter.name);
  field(2, parameter.offset);
  field(3, parameter.bytes);
}

void visitFields(Is<WeightTable> auto &weights, auto &&field) {
  field(1, weights.parameters);
  field(2, weights.bytes);
  field(3, weights.checksums);
}

void visitFields(Is<ModuleImage> auto &image, auto &&field) {
  field(1, image.signature);
  field(2, image.programs);
  field(3, image.source);
  field(4, image.ops);
  field(5, image.isUnfused);
  field(6, image.weights);
  field(7, image.preparations);
  field(8, image.preparedBytes);
}

template <typename T>
concept Number = std::unsigned_integral<T> || std::is_enum_v<T>;
template <typename T>
concept Blob = Is<T, std::string> || Is<T, std::vector<uint8_t>>;
/// A list is stored as one field for each element, all with the list's tag.
template <typename T>
concept List = !Blob<T> && Is<T, std::vector<typename T::value_type>>;

bool hasOperand(SizeExpr::Op op) {
  return op == SizeExpr::Op::Constant || op == SizeExpr::Op::Symbol;
}

void putNumber(std::string &out, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

template <typename T>
void putField(std::string &out, uint64_t tag, const T &value);

template <typename T>
std::string encode(const T &value) {
  std::string out;
  if constexpr (Number<T>) {
    putNumber(out, static_cast<uint64_t>(value));
  } else if constexpr (Blob<T>) {
    out.assign(value.begin(), value.end());
  } else if constexpr (Is<T, SizeExpr>) {
    for (auto [op, operand] : value.steps) {
      putNumber(out, static_cast<uint64_t>(op));
      if (hasOperand(op))
        putNumber(out, static_cast<uint64_t>(operand));
    }
  } else {
    visitFields(value, [&](uint64_t tag, const auto &member) { putField(out, tag, member); });
  }
  return out;
}

template <typename T>
void putField(std::string &out, uint64_t tag, const T &value) {
  if constexpr (List<T>) {
    for (const auto &element : value)
      putField(out, tag, element);
  } else {
    std::string content = encode(value);
    putNumber(out, tag);
    putNumber(out, content.size());
    out += content;
  }
}

/// Takes a number off the front of `in`. Fails if it is cut short or too large for `T`.
template <Number T>
bool takeNumber(std::string_view &in, T &number) {
  uint64_t value = 0;
  for (int shift = 0; !in.empty(); shift += 7) {
    uint64_t byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    if (shift == 63 && byte > 1)
      return false;
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) {
      number = static_cast<T>(value);
      return static_cast<uint64_t>(number) == value;
    }
  }
  return false;
}

bool decodeSteps(std::string_view in, SizeExpr &expr) {
  expr.steps.clear();
  while (!in.empty()) {
    SizeExpr::Op op{};
    uint64_t operand = 0;
    if (!takeNumber(in, op) || (hasOperand(op) && !takeNumber(in, operand)))
      return false;
    expr.steps.push_back({op, static_cast<int64_t>(operand)});
  }
  return true;
}

template <typename T>
bool decodeRecord(std::string_view in, T &record);

template <typename T>
bool decode(std::string_view in, T &value) {
  if constexpr (Number<T>) {
    return takeNumber(in, value) && in.empty();
  } else if constexpr (Blob<T>) {
    value.assign(in.begin(), in.end());
    return true;
  } else if constexpr (List<T>) {
    return decode(in, value.emplace_back());
  } else if constexpr (Is<T, SizeExpr>) {
    return decodeSteps(in, value);
  } else {
    return decodeRecord(in, value);
  }
}

/// A field with an unknown tag is skipped, and a member without a field keeps its default.
template <typename T>
bool decodeRecord(std::string_view in, T &record) {
  bool ok = true;
  while (ok && !in.empty()) {
    uint64_t tag = 0;
    uint64_t length = 0;
    if (!takeNumber(in, tag) || !takeNumber(in, length) || length > in.size())
      return false;
    visitFields(record, [&](uint64_t memberTag, auto &member) {
      if (memberTag == tag)
        ok = decode(in.substr(0, length), member);
    });
    in.remove_prefix(length);
  }
  return ok;
}

Error wrongLength(const char *part, uint64_t found, uint64_t expected) {
  return {std::string("the module is ") + (found < expected ? "cut short" : "too long") + ": " +
          part + " has " + std::to_string(found) + " bytes, but its header says " +
          std::to_string(expected)};
}

Result<Header> readHeader(std::string_view bytes) {
  if (!looksLikeModule(bytes))
    return Error{"not an opweld module"};
  if (bytes.size() > kMaxFileBytes && !hasWeights(bytes, bytes.size()))
    return Error{kFileTooLong, Error::Kind::Unsupported};
  Header header{};
  if (bytes.size() < sizeof header)
    return Error{"the module is cut short inside its header"};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (std::string_view(header.magic.data(), header.magic.size()) != kMagic)
    return Error{"the module is damaged at its start, as by a transfer in text mode"};
  if (header.version > kModuleFormatVersion)
    return Error{"the module has format version " + std::to_string(header.version) +
                 ", but this opweld reads versions up to " + std::to_string(kModuleFormatVersion)};
  uint64_t found = bytes.size() - sizeof header;
  if (found != header.bodyBytes && !hasWeights(bytes, bytes.size()))
    return wrongLength("its body", found, header.bodyBytes);
  if (moduleChecksum(bytes.substr(0, sizeof header + header.bodyBytes).substr(kChecksummedFrom)) !=
      header.checksum)
    return Error{"the module is damaged: its checksum does not match"};
  return header;
}

/// Table k gives the effect of a byte with k more bytes after it, so eight go in one step.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto &table : tables) {
      for (int bit = 0; bit < 8; ++bit)
        crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
      table[byte] = crc;
    }
  }
  return tables;
}();

} // namespace

uint32_t moduleChecksum(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= std::exchange(crc, 0);
#pragma GCC unroll 8
    for (size_t k = 0; k < sizeof word; ++k)
      crc ^= kCrcTables[7 - k][word >> 8 * k & 0xff];
  }
  for (char byte : bytes)
    crc = kCrcTables[0][(crc ^ static_cast<uint8_t>(byte)) & 0xff] ^ (crc >> 8);
  return ~crc;
}

bool looksLikeModule(std::string_view bytes) { return bytes.starts_with(kMagic.substr(0, 5)); }

bool hasWeights(std::string_view start, uint64_t fileBytes) {
  Header header{};
  if (!looksLikeModule(start) || start.size() < sizeof header)
    return false;
  std::memcpy(&header, start.data(), sizeof header);
  return header.version >= kFirstVersionWithWeights && header.bodyBytes <= kMaxFileBytes &&
         sizeof header + header.bodyBytes < fileBytes;
}

std::string serializeModule(const ModuleImage &image) {
  std::string body = encode(image);
  Header header{.version = kModuleFormatVersion, .bodyBytes = body.size()};
  kMagic.copy(header.magic.data(), header.magic.size());
  std::string bytes = std::string(reinterpret_cast<const char *>(&header), sizeof header) + body;
  header.checksum = moduleChecksum(std::string_view(bytes).substr(kChecksummedFrom));
  std::memcpy(bytes.data(), &header, sizeof header);
  bytes.resize(headBytes(header, image));
  return bytes;
}

Result<ModuleImage> parseModule(std::string_view bytes) {
  Result<Header> header = readHeader(bytes);
  if (!header)
    return header.error();
  ModuleImage image;
  if (!decode(bytes.substr(sizeof(Header), header->bodyBytes), image))
    return Error{"the module is malformed: a field does not fit its record or its type"};
  if (Status status = validate(image); !status)
    return status.error();
  uint64_t head = headBytes(*header, image);
  if (bytes.size() - std::min<uint64_t>(bytes.size(), image.weights.bytes) > kMaxFileBytes)
    return Error{kFileTooLong, Error::Kind::Unsupported};
  if (bytes.size() != head + image.weights.bytes)
    return wrongLength("it", bytes.size(), head + image.weights.bytes);
  if (bytes.substr(0, head).find_first_not_of('\0', sizeof(Header) + header->bodyBytes) !=
      std::string_view::npos)
    return Error{"the module is damaged just before its weights"};
  return image;
}

} // namespace opweld
