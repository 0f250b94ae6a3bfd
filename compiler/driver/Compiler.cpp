#include "compiler/driver/Compiler.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/cpu/Backend.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Ptx.h"
#include "codegen/cuda/sim/Retarget.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Signature.h"
#include "compiler/driver/cache/Cache.h"
#include "compiler/driver/object/Object.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace opweld {
namespace {

/// What the driver needs of a back end. `Generator` takes LLVM IR the rest of the way.
struct CpuTarget {
  using Architecture = codegen::cpu::Architecture;
  using Generator = codegen::cpu::MachineCode;
  static constexpr std::string_view kDefault = "native";

  static auto rank(const Architecture &architecture) { return architecture.name; }
  static auto emit(func::FuncOp graph, const Architecture &architecture) {
    return codegen::cpu::emitProgram(graph, architecture);
  }
  static Status finish(const Generator &generator, llvm::Module &module, Program &program) {
    return generator.link(module, program);
  }
};

struct CudaTarget {
  using Architecture = codegen::cuda::Architecture;
  using Generator = codegen::cuda::PtxWriter;
  static constexpr std::string_view kDefault = "sm_80";

  static auto rank(const Architecture &architecture) { return architecture.capability; }
  static auto emit(func::FuncOp graph, const Architecture &architecture) {
    FailureOr<codegen::cuda::EmittedProgram> emitted = codegen::cuda::emitProgram(graph);
    if (succeeded(emitted))
      emitted->program.arch = architecture.name();
    return emitted;
  }
  static Status finish(const Generator &generator, llvm::Module &module, Program &program) {
    if (program.target == TargetKind::CudaSim)
      return codegen::sim::compileForHost(module, program);
    llvm::append_range(program.code, generator.assembly(module));
    return Success();
  }
};

/// The best first, as the loader takes the first that it can run.
template <typename Target>
Result<std::vector<typename Target::Architecture>> architecturesOf(std::vector<std::string> names) {
  if (names.empty())
    names.emplace_back(Target::kDefault);
  std::vector<typename Target::Architecture> architectures;
  for (const std::string &name : names) {
    auto architecture = Target::Architecture::named(name);
    if (!architecture)
      return architecture.error();
    if (!llvm::is_contained(llvm::map_range(architectures, Target::rank),
                            Target::rank(*architecture)))
      architectures.push_back(*architecture);
  }
  std::ranges::sort(architectures, std::greater(), Target::rank);
  return architectures;
}

/// Takes the pipeline's graph to optimised LLVM IR, and hands that to `finish`.
template <typename Target, typename T>
Result<T> generate(
    const Pipeline &pipeline, const typename Target::Architecture &architecture,
    llvm::function_ref<Result<T>(const typename Target::Generator &, llvm::Module &, Program &)>
        finish) {
  codegen::loadCodeDialects(*pipeline.graph().getContext());
  auto emitted = Target::emit(pipeline.graph(), architecture);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      succeeded(emitted) ? codegen::toLlvmIr(*emitted->code, context) : nullptr;
  if (!module)
    return pipeline.firstError();
  typename Target::Generator generator(architecture);
  generator.prepare(*module);
  return finish(generator, *module, emitted->program);
}

template <typename Target>
Status checkArchOf(const std::string &arch) {
  auto architecture = Target::Architecture::named(arch);
  return architecture ? Status(Success()) : architecture.error();
}

template <typename Target>
Result<ModuleImage> compileFor(Pipeline &pipeline, const Source &source,
                               const CompileOptions &options) {
  auto architectures = architecturesOf<Target>(options.archs);
  if (!architectures)
    return architectures.error();
  if (Status status = pipeline.run(Stage::Fused); !status)
    return status.error();

  ModuleImage image{signatureOf(pipeline.graph())};
  auto finish = [&](const auto &generator, llvm::Module &module, Program &program) -> Status {
    program.target = options.target;
    if (Status status = Target::finish(generator, module, program); !status)
      return Error{source.name + ": " + status.error().message};
    image.programs.push_back(std::move(program));
    return Success();
  };
  for (const auto &architecture : *architectures)
    if (Status status = generate<Target, Success>(pipeline, architecture, finish); !status)
      return status.error();
  return image;
}

template <typename Target>
Result<std::string> emitFor(const Source &source, const CompileOptions &options, Stage stage) {
  auto architectures = architecturesOf<Target>(options.archs);
  if (!architectures)
    return architectures.error();
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(stage); !status)
    return status.error();

  std::string text;
  llvm::raw_string_ostream stream(text);
  if (stage <= Stage::Fused) {
    stream << *pipeline.graph() << '\n';
    return text;
  }
  auto print = [&](const auto &generator, llvm::Module &module, Program &) {
    if (stage != Stage::Llvm)
      return generator.assembly(module);
    stream << module;
    return text;
  };
  return generate<Target, std::string>(pipeline, architectures->front(), print);
}

} // namespace

Status checkArch(TargetKind target, const std::string &arch) {
  return target == TargetKind::Cpu ? checkArchOf<CpuTarget>(arch) : checkArchOf<CudaTarget>(arch);
}

Result<ModuleImage> compile(const Source &source, const CompileOptions &options) {
  Result<ModuleImage> image = cache::findOrCompile(source, options, [&](Pipeline &pipeline) {
    return options.target == TargetKind::Cpu ? compileFor<CpuTarget>(pipeline, source, options)
                                             : compileFor<CudaTarget>(pipeline, source, options);
  });
  if (!image)
    return image;
  image->source = source.text;
  image->isUnfused = !options.fuse;
  for (const Source &file : options.ops)
    image->ops.push_back(file.text);
  return image;
}

Result<ObjectFile> emitObject(const Source &source, const CompileOptions &options,
                              const std::string &name) {
  Result<ModuleImage> image = compile(source, options);
  return image ? objectOf(*image, name) : image.error();
}

Result<std::string> emit(const Source &source, const CompileOptions &options, Stage stage) {
  if (options.target != TargetKind::Cpu)
    return emitFor<CudaTarget>(source, options, stage);
  if (stage == Stage::Ptx)
    return Error{"only the cuda and cuda-sim targets have PTX"};
  return emitFor<CpuTarget>(source, options, stage);
}

} // namespace opweld
