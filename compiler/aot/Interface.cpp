#include "compiler/aot/Interface.h"

#include "compiler/driver/Formatting.h"
#include "runtime/Binding.h"
#include "runtime/TensorLimit.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace opweld::object {
namespace {

using launcher::Failure;

constexpr size_t kMaxParameterLength = 40;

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
  std::string words = wordsOf(wordsOf(name).substr(0, kMaxParameterLength));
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
    if (!input.isSize)
      parameters.push_back({identifierOf(input.updated ? "inout" : "in", input.name, number, taken),
                            printable(describeRegion(signature, number)), &input, input.strides,
                            input.updated, number});
  for (auto [number, output] : llvm::enumerate(signature.outputs))
    if (size_t address = signature.inputs.size() + number; output.kind == OutputSpec::Kind::Written)
      parameters.push_back({.identifier = identifierOf("out", output.name, number, taken),
                            .description = printable(describeRegion(signature, address)),
                            .tensor = &output,
                            .isWritten = true,
                            .address = address});
}

std::string Interface::architectures() const {
  return llvm::join(llvm::map_range(image.programs, std::mem_fn(&Program::arch)), " or ");
}

std::array<std::string, Failure::CauseCount> Interface::messages(const launcher::Plan &plan) const {
  std::array<std::string, Failure::CauseCount> lists;
  auto add = [&](Failure::Cause cause, const std::string &text) {
    lists[cause] += prefix + ": " + text + '\0';
  };
  const Signature &signature = image.signature;
  for (uint32_t number = 0; number < signature.symbolCount; ++number)
    add(Failure::NegativeSize, "s" + std::to_string(number) + " is negative");
  for (Failure::Cause cause : {Failure::NegativeSize, Failure::Overflow})
    add(cause, "with these run-time sizes, a size is negative or does not fit in 64 bits");
  for (const Signature::Equality &equality : signature.equalities)
    add(Failure::BrokenEquality, refusalText(equality));
  for (const std::string &message : signature.checks)
    add(Failure::FailedCheck, printable(message));

  auto nameOf = [&](size_t region) { return printable(describeRegion(signature, region)); };
  for (auto [region, tensor] :
       llvm::enumerate(llvm::concat<const TensorSpec>(signature.inputs, signature.outputs)))
    add(Failure::TooLarge,
        nameOf(region) + ": shape " + sizesText(tensor.shape) + " " + kTensorTooLarge);
  for (size_t region = 0; region <= plan.workspaceRegion(); ++region) {
    add(Failure::NullPointer, nameOf(region) + " is a null pointer");
    add(Failure::Misaligned, nameOf(region) + " is not aligned to " +
                                 std::to_string(plan.alignmentOf(region)) + " bytes");
    add(Failure::Overlap, nameOf(region) + " is written, so it may not overlap another buffer");
  }

  add(Failure::InternalOverlap, "the strides of an updated input let its elements share memory");
  add(Failure::OutOfBounds, "a buffer lies outside the workspace or the constants");
  add(Failure::UnsupportedCpu, "this CPU cannot run the code, which needs " + architectures());
  add(Failure::SmallWorkspace,
      "the workspace is smaller than " + prefix + "_infer_shapes asks for");
  add(Failure::OutOfMemory, "out of memory for the workspace");
  add(Failure::NullShapes, "shapes is a null pointer");
  return lists;
}

} // namespace opweld::object
