// Kernels import nothing, so linking is only laying out the sections and filling in distances.

#include "codegen/cpu/MachineCode.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/common/Targets.h"
#include "codegen/cpu/isa/InstructionSet.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Pass.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

/// Strength reduction takes a third of the time to compile, and addresses with an index absorb
/// what it would save. The pass on freezes only prepares for it.
class LeanPassManager : public legacy::PassManager {
public:
  explicit LeanPassManager(const InstructionSet &set) : set(set) {}

  void add(llvm::Pass *pass) override {
    StringRef name = pass->getPassName();
    if (name == "Loop Strength Reduction" || name == "Canonicalize Freeze Instructions in Loops" ||
        (set.keepsOrder && name.ends_with("Machine Instruction Scheduler")))
      delete pass;
    else
      legacy::PassManager::add(pass);
  }

private:
  const InstructionSet &set;
};

SmallString<0> emitFile(const InstructionSet &set, TargetMachine &machine, llvm::Module &module,
                        CodeGenFileType type) {
  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  LeanPassManager passes(set);
  machine.addPassesToEmitFile(passes, stream, nullptr, type);
  passes.run(module);
  return bytes;
}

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
  return emitFile(set, *machine, module, CodeGenFileType::AssemblyFile).str().str();
}

std::string MachineCode::objectFile(llvm::Module &module) const {
  return emitFile(set, *machine, module, CodeGenFileType::ObjectFile).str().str();
}

Status link(const InstructionSet &set, std::string_view object, Program &program) {
  return Linker(set, object, program).run();
}

} // namespace opweld::codegen::cpu
