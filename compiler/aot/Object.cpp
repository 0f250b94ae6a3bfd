#include "compiler/aot/Object.h"

#include "codegen/common/Targets.h"
#include "compiler/aot/Entries.h"
#include "runtime/Validate.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

namespace opweld {
namespace {

using namespace object;
using enum Routine::Type;

/// A function that the header declares. It takes the symbols, and then pointers.
class Export : public Routine {
public:
  Export(llvm::Module &module, llvm::StringRef suffix, size_t symbolCount, size_t pointerCount)
      : Routine(module, suffix, Pointer, parametersOf(symbolCount, pointerCount)),
        symbolCount(symbolCount) {
    function()->setLinkage(llvm::Function::ExternalLinkage);
    function()->setDSOLocal(false);
  }

  Value *pointer(size_t number) const { return argument(symbolCount + number); }
  Value *symbols() {
    Value *words = localWords(symbolCount);
    for (size_t k = 0; k < symbolCount; ++k)
      set(words, k, argument(k));
    return words;
  }
  Value *options(size_t number) {
    return CreateSelect(CreateIsNull(pointer(number)), globalWords(OptionWords), pointer(number));
  }

private:
  static std::vector<Type> parametersOf(size_t symbolCount, size_t pointerCount) {
    std::vector<Type> types(symbolCount, Word);
    types.insert(types.end(), pointerCount, Pointer);
    return types;
  }

  size_t symbolCount;
};

void addExports(llvm::Module &module, const Interface &interface, const Entries &entries) {
  const Signature &signature = interface.image.signature;
  size_t tensors = interface.parameters.size();
  Export run(module, "_run", signature.symbolCount, tensors + 1);
  std::vector<Value *> given(signature.inputs.size() + signature.outputs.size(), run.null());
  for (auto [number, parameter] : llvm::enumerate(interface.parameters))
    given[parameter.address] = run.pointer(number);
  Value *addresses = run.localWords(given.size());
  for (auto [number, address] : llvm::enumerate(given))
    run.set(addresses, number, address);
  run.CreateRet(run.call(Pointer, entries.run, {run.symbols(), addresses, run.options(tensors)}));

  Export infer(module, "_infer_shapes", signature.symbolCount, 2);
  infer.refuse(infer.CreateIsNull(infer.pointer(1)), "shapes is a null pointer");
  infer.CreateRet(infer.call(Pointer, entries.inferShapes,
                             {infer.symbols(), infer.options(0), infer.pointer(1)}));

  Export arch(module, "_arch", 0, 0);
  arch.CreateRet(arch.call(Pointer, entries.arch, {}));
}

} // namespace

Result<ObjectFile> objectOf(const ModuleImage &image, std::string_view name) {
  if (Status status = validate(image); !status)
    return status.error();
  // Everything around the kernels is for the first x86-64, as it must be able to refuse any CPU.
  llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::unique_ptr<llvm::TargetMachine> machine(codegen::targetFor(triple).createTargetMachine(
      triple, "x86-64", "", llvm::TargetOptions(), llvm::Reloc::PIC_, llvm::CodeModel::Small,
      llvm::CodeGenOptLevel::None));
  Interface interface(image, name);
  llvm::LLVMContext context;
  llvm::Module module(interface.prefix, context);
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  addExports(module, interface,
             interface.isGpu() ? addGpuEntries(module, interface)
                               : addCpuEntries(module, interface));

  std::string faults;
  if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(module, &stream))
    return Error{"internal error in the object file: " + faults, Error::Kind::Internal};
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(module);
  return ObjectFile{bytes.str().str(), headerOf(interface)};
}

} // namespace opweld
