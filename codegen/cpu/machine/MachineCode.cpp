// Kernels import nothing, so linking is only laying out the sections and filling in distances.

#include "codegen/cpu/machine/MachineCode.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/common/Targets.h"
#include "codegen/cpu/isa/InstructionSet.h"
#include "codegen/cpu/machine/LeanPassManager.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

/// The object file is LLVM's own, so reading it cannot fail.
class Linker {
public:
  Linker(const InstructionSet &set, StringRef bytes, Program &program)
      : set(set),
        object(cantFail(object::ELF64LEObjectFile::create(MemoryBufferRef(bytes, "kernels")))),
        program(program) {}

  Status run();

private:
  uint64_t addressOf(const object::SymbolRef &symbol) const {
    return starts.lookup(cantFail(symbol.getSection())->getIndex()) + cantFail(symbol.getValue());
  }
  Status relocate(const object::SectionRef &relocations, uint64_t start);

  const InstructionSet &set;
  object::ELF64LEObjectFile object;
  Program &program;
  DenseMap<uint64_t, uint64_t> starts;
};

Status Linker::relocate(const object::SectionRef &relocations, uint64_t start) {
  for (object::ELFRelocationRef relocation : relocations.relocations()) {
    object::SymbolRef symbol = *relocation.getSymbol();
    auto place = static_cast<int64_t>(start + relocation.getOffset());
    auto target = [&] {
      return static_cast<int64_t>(addressOf(symbol)) + cantFail(relocation.getAddend());
    };
    if (cantFail(symbol.getSection()) == object.section_end() ||
        !set.relocate(relocation.getType(), program.code.data(), place, target()))
      return opweld::Error{"internal error: the generated code refers to '" +
                           cantFail(symbol.getName()).str() + "'"};
  }
  return Success();
}

Status Linker::run() {
  for (object::ELFSectionRef section : object.sections())
    if (section.getFlags() & ELF::SHF_ALLOC) {
      program.code.resize(alignTo(program.code.size(), section.getAlignment()));
      starts[section.getIndex()] = program.code.size();
      append_range(program.code, cantFail(section.getContents()));
    }
  for (object::SectionRef section : object.sections()) {
    object::section_iterator target = cantFail(section.getRelocatedSection());
    if (target != object.section_end() && starts.contains(target->getIndex()))
      if (Status status = relocate(section, starts.lookup(target->getIndex())); !status)
        return status;
  }
  StringMap<opweld::Function *> functions;
  for (opweld::Function &function : program.functions)
    functions[function.name] = &function;
  for (object::ELFSymbolRef symbol : object.symbols())
    if (opweld::Function *function = functions.lookup(cantFail(symbol.getName()))) {
      function->offset = addressOf(symbol);
      function->size = symbol.getSize();
    }
  return Success();
}

} // namespace

/// Serves one module.
class MachineCode::FileWriter {
public:
  FileWriter(const MachineCode &owner, CodeGenFileType type) : passes(owner.set) {
    owner.machine->addPassesToEmitFile(passes, stream, nullptr, type);
  }

  std::string write(llvm::Module &module) {
    passes.run(module);
    return bytes.str().str();
  }

private:
  SmallString<0> bytes;
  raw_svector_ostream stream{bytes};
  LeanPassManager passes;
};

MachineCode::MachineCode(const Architecture &architecture, Effort effort)
    : set(*architecture.set), tuning(architecture.tuning) {
  Triple triple(set.triple);
  machine.reset(targetFor(triple).createTargetMachine(
      triple, set.baseCpu, "+" + join(architecture.features, ",+"), TargetOptions(), Reloc::PIC_,
      CodeModel::Small,
      effort == Effort::Quick ? CodeGenOptLevel::None : CodeGenOptLevel::Default));
  machine->Options.AllowFPOpFusion = FPOpFusion::Strict;
  // Arm would take this other selector for quick code. One selector means one set of faults.
  machine->setGlobalISel(false);
}

MachineCode::~MachineCode() = default;

void MachineCode::setUp() {
  // The machine makes its tables for a CPU when it meets the first function for that.
  LLVMContext context;
  llvm::Module module("", context);
  auto *function = llvm::Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                          GlobalValue::ExternalLinkage, "", module);
  BasicBlock::Create(context, "", function);
  adopt(module);
  machine->getSubtargetImpl(*function);
  objectWriter = std::make_unique<FileWriter>(*this, CodeGenFileType::ObjectFile);
}

void MachineCode::adopt(llvm::Module &module) const {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  for (llvm::Function &function : module)
    if (!function.isDeclaration()) {
      function.addFnAttr("tune-cpu", tuning);
      function.addFnAttr("prefer-vector-width", "512");
      function.addFnAttr("no-builtins");
      function.setDoesNotThrow();
    }
}

void MachineCode::prepare(llvm::Module &module) const {
  adopt(module);
  optimise(module, *machine);
  for (llvm::Function &function : module)
    set.applyPeepholes(function);
}

std::string MachineCode::assembly(llvm::Module &module) const {
  return FileWriter(*this, CodeGenFileType::AssemblyFile).write(module);
}

std::string MachineCode::objectFile(llvm::Module &module) {
  if (objectWriter)
    return std::exchange(objectWriter, nullptr)->write(module);
  return FileWriter(*this, CodeGenFileType::ObjectFile).write(module);
}

Status link(const InstructionSet &set, std::string_view object, Program &program) {
  return Linker(set, object, program).run();
}

} // namespace opweld::codegen::cpu
