#include "compiler/driver/Compiler.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/cpu/Backend.h"
#include "codegen/cpu/MachineCode.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Signature.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace opweld {
namespace {

using codegen::cpu::Architecture;
using codegen::cpu::MachineCode;

/// The best first, as the loader takes the first that it can run.
Result<std::vector<Architecture>> architecturesOf(const CompileOptions &options) {
  if (options.target != TargetKind::Cpu)
    return Error{"only the cpu target is supported"};
  std::vector<Architecture> architectures;
  for (const std::string &name :
       options.archs.empty() ? std::vector<std::string>{"native"} : options.archs) {
    Result<Architecture> architecture = Architecture::named(name);
    if (!architecture)
      return architecture.error();
    if (llvm::none_of(architectures,
                      [&](const Architecture &other) { return other.name == architecture->name; }))
      architectures.push_back(*architecture);
  }
  llvm::sort(architectures,
             [](const Architecture &a, const Architecture &b) { return a.name > b.name; });
  return architectures;
}

/// Takes the pipeline's graph to optimised LLVM IR, and hands that to `finish`.
template <typename T>
Result<T>
generate(const Pipeline &pipeline, const Architecture &architecture,
         llvm::function_ref<Result<T>(const MachineCode &, llvm::Module &, Program &)> finish) {
  codegen::loadCodeDialects(*pipeline.graph().getContext());
  FailureOr<codegen::cpu::EmittedProgram> emitted =
      codegen::cpu::emitProgram(pipeline.graph(), architecture);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      succeeded(emitted) ? codegen::toLlvmIr(*emitted->code, context) : nullptr;
  if (!module)
    return pipeline.firstError();
  MachineCode machine(architecture);
  machine.prepare(*module);
  return finish(machine, *module, emitted->program);
}

} // namespace

Status checkArch(TargetKind target, const std::string &arch) {
  Result<std::vector<Architecture>> architectures = architecturesOf({target, {arch}});
  return architectures ? Status(Success()) : architectures.error();
}

Result<ModuleImage> compile(const Source &source, const CompileOptions &options) {
  Result<std::vector<Architecture>> architectures = architecturesOf(options);
  if (!architectures)
    return architectures.error();
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(Stage::Fused); !status)
    return status.error();

  ModuleImage image{signatureOf(pipeline.graph()), {}, source.text};
  auto link = [&](const MachineCode &machine, llvm::Module &module, Program &program) -> Status {
    if (Status status = machine.link(module, program); !status)
      return Error{source.name + ": " + status.error().message};
    image.programs.push_back(std::move(program));
    return Success();
  };
  for (const Architecture &architecture : *architectures)
    if (Status status = generate<Success>(pipeline, architecture, link); !status)
      return status.error();
  return image;
}

Result<std::string> emit(const Source &source, const CompileOptions &options, Stage stage) {
  Result<std::vector<Architecture>> architectures = architecturesOf(options);
  if (!architectures)
    return architectures.error();
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(stage); !status)
    return status.error();

  std::string text;
  llvm::raw_string_ostream stream(text);
  if (stage != Stage::Llvm && stage != Stage::Asm) {
    stream << *pipeline.graph() << '\n';
    return text;
  }
  auto print = [&](const MachineCode &machine, llvm::Module &module, Program &) {
    if (stage == Stage::Asm)
      return machine.assembly(module);
    stream << module;
    return text;
  };
  return generate<std::string>(pipeline, architectures->front(), print);
}

} // namespace opweld
