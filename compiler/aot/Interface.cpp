#include "compiler/aot/Interface.h"

#include "compiler/driver/Formatting.h"
#include "runtime/Binding.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace opweld::object {
namespace {

constexpr size_t kLongestParameter = 40;

/// The name's runs of letters and digits, joined by single underscores.
std::string wordsOf(llvm::StringRef name) {
  std::string words;
  while (!(name = name.drop_until(llvm::isAlnum)).empty()) {
    words += (words.empty() ? "" : "_") + name.take_while(llvm::isAlnum).str();
    name = name.drop_while(llvm::isAlnum);
  }
  return words;
}

/// The role in front keeps a name such as `int` or `errno` from meaning anything to C.
std::string identifierOf(const std::string &role, const std::string &name, size_t number,
                         llvm::StringMap<int> &copies) {
  std::string words = wordsOf(wordsOf(name).substr(0, kLongestParameter));
  if (!words.starts_with(role + "put_"))
    words = role + "_" + (words.empty() ? std::to_string(number) : words);
  std::string identifier = words;
  while (!copies.try_emplace(identifier, 1).second)
    identifier = words + "_" + std::to_string(++copies[words]);
  return identifier;
}

} // namespace

Interface::Interface(const ModuleImage &image, std::string_view name)
    : image(image), prefix(wordsOf(name)) {
  if (prefix.empty() || llvm::isDigit(prefix.front()))
    prefix = wordsOf("graph_" + prefix);
  const Signature &signature = image.signature;
  llvm::StringMap<int> taken{{prefix + "_options", 1}, {prefix + "_shapes", 1}};
  for (auto [number, input] : llvm::enumerate(signature.inputs))
    parameters.push_back({identifierOf(input.updated ? "inout" : "in", input.name, number, taken),
                          printable(describeInput(signature, number)), &input, input.strides,
                          input.updated, number});
  for (auto [number, output] : llvm::enumerate(signature.outputs))
    if (output.kind == OutputSpec::Kind::Written)
      parameters.push_back({.identifier = identifierOf("out", output.name, number, taken),
                            .description = printable(describeOutput(signature, number)),
                            .tensor = &output,
                            .isWritten = true,
                            .address = signature.inputs.size() + number});
}

std::string Interface::architectures() const {
  return llvm::join(llvm::map_range(image.programs, std::mem_fn(&Program::arch)), " or ");
}

} // namespace opweld::object
