// An object file is the launcher's bitcode, the records of runtime/object/Object.h, and three
// functions with the header's parameters that call the launcher.

#include "compiler/aot/Object.h"

#include "codegen/common/Targets.h"
#include "codegen/cpu/isa/InstructionSet.h"
#include "codegen/cpu/machine/Architecture.h"
#include "compiler/aot/Interface.h"
#include "runtime/ModuleFormat.h"
#include "runtime/PlanWriter.h"
#include "runtime/Validate.h"
#include "runtime/cpu/Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace opweld::object {
namespace {

using llvm::Constant;

/// The bitcode for each CPU, by its name in a triple.
constexpr struct {
  llvm::StringLiteral cpu;
  std::initializer_list<uint8_t> bitcode;
} kLaunchers[] = {
#include "compiler/aot/Launchers.inc"
};

/// The one that the launcher runs on. For a GPU it is of this machine's family.
Result<std::string> cpuOf(const Interface &interface) {
  using codegen::cpu::Architecture;
  std::string cpu;
  for (const Program &program : interface.image.programs) {
    Result<Architecture> architecture =
        interface.isGpu() ? Architecture::baselineOfHost() : Architecture::named(program.arch);
    if (!architecture)
      return architecture.error();
    std::string own = llvm::Triple(architecture->set->triple).getArchName().str();
    if (!cpu.empty() && own != cpu)
      return Error{"an object file is for one family of CPUs, so " +
                   interface.image.programs.front().arch + " and " + program.arch +
                   " need one each"};
    cpu = own;
  }
  return cpu;
}

/// Keeps only the entry points that end in `suffix`, so that a CPU object does not refer to the
/// runtime library. All else becomes local, so that several objects link into one program.
std::unique_ptr<llvm::Module> loadLauncher(llvm::LLVMContext &context, llvm::StringRef cpu,
                                           llvm::StringRef suffix) {
  const auto *launcher = llvm::find_if(kLaunchers, [&](auto &each) { return each.cpu == cpu; });
  llvm::MemoryBufferRef bytes(llvm::toStringRef(llvm::ArrayRef(launcher->bitcode)), "launcher");
  std::unique_ptr<llvm::Module> module = llvm::cantFail(llvm::parseBitcodeFile(bytes, context));
  llvm::internalizeModule(
      *module, [&](const llvm::GlobalValue &value) { return value.getName().ends_with(suffix); });
  llvm::ModuleAnalysisManager analyses;
  llvm::GlobalDCEPass().run(*module, analyses);
  return module;
}

class ObjectWriter {
public:
  ObjectWriter(llvm::Module &module, const Interface &interface, const ObjectWeights &weights)
      : module(module), interface(interface), image(interface.image), weights(weights),
        builder(module.getContext()), null(llvm::ConstantPointerNull::get(builder.getPtrTy())),
        object(addObject()) {}

  /// The function takes the run-time sizes and then pointers. The entry point gets `count`
  /// pointers, of which the function's k-th is number `positions[k]` and the others are null.
  void addExport(llvm::StringRef name, const llvm::Twine &entryName, size_t symbolCount,
                 llvm::ArrayRef<size_t> positions, size_t count);

private:
  Constant *addObject();
  Constant *programRecord(const Program &program, const PlanBytes &plan);
  Constant *addCode(const Program &program);
  Constant *addParameters();
  std::string moduleForGpu() const;

  Constant *addData(Constant *contents, size_t alignment = 8) {
    auto *data = new llvm::GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::PrivateLinkage, contents);
    data->setAlignment(llvm::Align(alignment));
    return data;
  }
  Constant *addBytes(llvm::ArrayRef<uint8_t> bytes, size_t alignment) {
    return addData(llvm::ConstantDataArray::get(module.getContext(), bytes), alignment);
  }
  Constant *addString(llvm::StringRef text) {
    return addData(llvm::ConstantDataArray::getString(module.getContext(), text), 1);
  }

  llvm::Module &module;
  const Interface &interface;
  const ModuleImage &image;
  const ObjectWeights &weights;
  llvm::IRBuilder<> builder;
  Constant *null;
  Constant *object;
};

Constant *ObjectWriter::addCode(const Program &program) {
  // Prologue data puts given bytes among the code without passing them through the assembler.
  auto *code = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                                      llvm::Function::PrivateLinkage, "", module);
  code->setPrologueData(llvm::ConstantDataArray::get(module.getContext(), program.code));
  code->setAlignment(llvm::Align(codegen::cpu::kCodeAlignment));
  code->setDoesNotThrow();
  code->addFnAttr(llvm::Attribute::Naked);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", code));
  builder.CreateUnreachable();
  // Local symbols, for profilers and debuggers.
  for (const Function &function : program.functions)
    llvm::GlobalAlias::create(llvm::ArrayType::get(builder.getInt8Ty(), function.size), 0,
                              llvm::GlobalValue::InternalLinkage,
                              interface.prefix + "." + program.arch + "." + function.name,
                              llvm::ConstantExpr::getGetElementPtr(
                                  builder.getInt8Ty(), code, builder.getInt64(function.offset)),
                              &module);
  return code;
}

/// A `launcher::ObjectProgram`.
Constant *ObjectWriter::programRecord(const Program &program, const PlanBytes &plan) {
  bool isGpu = interface.isGpu();
  launcher::FeatureSet features = 0;
  for (const std::string &feature : program.features)
    features |= cpuFeatureBit(feature);
  return llvm::ConstantStruct::getAnon(
      {addBytes(plan.bytes, alignof(launcher::Plan)), addString(program.arch),
       builder.getInt64(features), isGpu ? null : addCode(program),
       isGpu ? null : addBytes(program.constants, kBufferAlignment)});
}

Constant *ObjectWriter::addParameters() {
  std::vector<uint8_t> bytes(weights.layout.bytes);
  for (auto [from, to, count] : weights.layout.copies)
    llvm::copy(weights.all.view().substr(from, count), bytes.data() + to);
  return bytes.empty() ? null : addBytes(bytes, kBufferAlignment);
}

std::string ObjectWriter::moduleForGpu() const {
  ModuleImage withoutSource = image;
  withoutSource.source.clear();
  withoutSource.ops.clear();
  return serializeModule(withoutSource).append(weights.all.view());
}

/// A `launcher::Object`.
Constant *ObjectWriter::addObject() {
  std::vector<Constant *> programs;
  PlanBytes plan;
  for (const Program &program : image.programs) {
    plan = writePlan(image.signature, program, /*alignsInputs=*/true, weights.layout);
    programs.push_back(programRecord(program, plan));
  }
  std::string weld = interface.isGpu() ? moduleForGpu() : "";
  std::vector<Constant *> fields{addData(llvm::ConstantStruct::getAnon(programs)),
                                 builder.getInt64(programs.size()), addString(weld),
                                 builder.getInt64(weld.size())};
  llvm::ArrayRef prepared(reinterpret_cast<const uint8_t *>(weights.prepared.data()),
                          weights.prepared.data() ? image.preparedBytes : 0);
  fields.push_back(interface.isGpu() ? null : addParameters());
  fields.push_back(prepared.empty() ? null : addBytes(prepared, kBufferAlignment));
  for (const std::string &messages : interface.messages(*plan))
    fields.push_back(addString(messages));
  return addData(llvm::ConstantStruct::getAnon(fields));
}

void ObjectWriter::addExport(llvm::StringRef name, const llvm::Twine &entryName, size_t symbolCount,
                             llvm::ArrayRef<size_t> positions, size_t count) {
  llvm::Function *entry = module.getFunction(entryName.str());
  entry->setLinkage(llvm::Function::InternalLinkage);
  std::vector<llvm::Type *> types(symbolCount, builder.getInt64Ty());
  types.insert(types.end(), positions.size(), builder.getPtrTy());
  auto *function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getPtrTy(), types, false),
                             llvm::Function::ExternalLinkage, interface.prefix + name, module);
  function->setUWTableKind(llvm::UWTableKind::Default);
  function->addFnAttr("probe-stack", "inline-asm");

  std::vector<llvm::Value *> words(symbolCount + count, null);
  for (auto [k, argument] : llvm::enumerate(function->args()))
    words[k < symbolCount ? k : symbolCount + positions[k - symbolCount]] = &argument;
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  llvm::Value *array = builder.CreateAlloca(builder.getInt64Ty(), builder.getInt64(words.size()));
  auto at = [&](size_t k) { return builder.CreateConstGEP1_64(builder.getInt64Ty(), array, k); };
  for (auto [k, word] : llvm::enumerate(words))
    builder.CreateStore(word, at(k));
  builder.CreateRet(builder.CreateCall(entry, {object, array, at(symbolCount)}));
}

std::unique_ptr<llvm::Module> buildObject(llvm::LLVMContext &context, llvm::StringRef cpu,
                                          const Interface &interface,
                                          const ObjectWeights &weights) {
  llvm::StringRef suffix = interface.isGpu() ? "OnGpu" : "OnCpu";
  std::unique_ptr<llvm::Module> module = loadLauncher(context, cpu, suffix);
  module->setSourceFileName(interface.prefix);
  const Signature &signature = interface.image.signature;
  size_t tensors = signature.inputs.size() + signature.outputs.size();
  auto positions = llvm::map_to_vector(interface.parameters, std::mem_fn(&Parameter::address));
  positions.push_back(tensors);
  ObjectWriter writer(*module, interface, weights);
  writer.addExport("_run", "run" + suffix, signature.symbolCount, positions, tensors + 1);
  writer.addExport("_infer_shapes", "inferShapes" + suffix, signature.symbolCount, {0, 1}, 2);
  writer.addExport("_arch", "arch" + suffix, 0, {}, 0);
  return module;
}

} // namespace
} // namespace opweld::object

namespace opweld {

Result<ObjectFile> objectOf(const ModuleImage &image, std::string_view name,
                            const ObjectWeights &weights) {
  if (Status status = validate(image); !status)
    return status.error();
  object::Interface interface(image, name);
  Result<std::string> cpu = object::cpuOf(interface);
  if (!cpu)
    return cpu.error();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = object::buildObject(context, *cpu, interface, weights);
  std::string faults;
  if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(*module, &stream))
    return Error{"internal error in the object file: " + faults, Error::Kind::Internal};

  // The launcher uses only baseline instructions, so that it can tell any CPU what it lacks.
  const llvm::Triple &triple = module->getTargetTriple();
  std::unique_ptr<llvm::TargetMachine> machine(codegen::targetFor(triple).createTargetMachine(
      triple, "", "", llvm::TargetOptions(), llvm::Reloc::PIC_, llvm::CodeModel::Small,
      llvm::CodeGenOptLevel::Less));
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(*module);
  return ObjectFile{bytes.str().str(), headerOf(interface)};
}

} // namespace opweld
