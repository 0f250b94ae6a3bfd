#include "compiler/driver/Compiler.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/cpu/Backend.h"
#include "codegen/cpu/machine/MachineCode.h"
#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Ptx.h"
#include "codegen/cuda/PtxLinker.h"
#include "codegen/cuda/sim/Retarget.h"
#include "compiler/driver/Parameters.h"
#include "compiler/driver/Pieces.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Signature.h"
#include "compiler/import/Weights.h"
#include "ir/kernel/Printer.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <list>

using namespace mlir;

namespace opweld {
namespace {

/// Hands all of `code` to `use`, as optimised LLVM IR.
template <typename Generator>
Status withLlvmIr(ModuleOp code, const Generator &generator, auto use) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = codegen::toLlvmIr(code, context);
  generator.prepare(*module);
  return use(*module);
}

/// What the driver needs of a back end. `Generator` takes LLVM IR the rest of the way.
struct CpuBackend {
  using Architecture = codegen::cpu::Architecture;
  using Generator = codegen::cpu::MachineCode;
  static constexpr std::string_view kDefault = "native";

  static auto rank(const Architecture &architecture) { return architecture.name; }
  static auto emit(const gk::Kernels &kernels, const Architecture &architecture) {
    return FailureOr<codegen::cpu::EmittedProgram>(emitProgram(kernels, architecture));
  }
  static Pieces::Compile setUp(const Architecture &architecture) {
    auto generator = std::make_shared<Generator>(architecture);
    generator->setUp();
    return [generator](llvm::Module &module) {
      generator->prepare(module);
      return generator->objectFile(module);
    };
  }
  static Status finish(ModuleOp code, const Architecture &architecture, Pieces &pieces,
                       Program &program) {
    for (const std::string &object : pieces.compile(code))
      if (Status status = codegen::cpu::link(*architecture.set, object, program); !status)
        return status;
    return Success();
  }
};

struct CudaBackend {
  using Architecture = codegen::cuda::Architecture;
  using Generator = codegen::cuda::PtxWriter;
  static constexpr std::string_view kDefault = "sm_80";

  static auto rank(const Architecture &architecture) { return architecture.capability; }
  static auto emit(const gk::Kernels &kernels, const Architecture &architecture) {
    FailureOr<codegen::cuda::EmittedProgram> emitted = codegen::cuda::emitProgram(kernels);
    if (succeeded(emitted))
      emitted->program.arch = architecture.name();
    return emitted;
  }
  static Pieces::Compile setUp(const Architecture &architecture) {
    return [generator = std::make_shared<Generator>(architecture)](llvm::Module &module) {
      generator->prepare(module);
      return generator->assembly(module);
    };
  }
  static Status finish(ModuleOp code, const Architecture &architecture, Pieces &pieces,
                       Program &program) {
    if (program.target == TargetKind::CudaSim)
      return withLlvmIr(code, Generator(architecture), [&](llvm::Module &module) {
        return codegen::sim::compileForHost(module, program);
      });
    codegen::cuda::link(pieces.compile(code), program);
    return Success();
  }
};

/// The best first, as the loader takes the first that it can run.
template <typename Backend>
Result<std::vector<typename Backend::Architecture>>
architecturesOf(std::vector<std::string> names) {
  if (names.empty())
    names.emplace_back(Backend::kDefault);
  std::vector<typename Backend::Architecture> architectures;
  for (const std::string &name : names) {
    auto architecture = Backend::Architecture::named(name);
    if (!architecture)
      return architecture.error();
    if (!llvm::is_contained(llvm::map_range(architectures, Backend::rank),
                            Backend::rank(*architecture)))
      architectures.push_back(*architecture);
  }
  std::ranges::sort(architectures, std::greater(), Backend::rank);
  return architectures;
}

/// Emits one of the pipeline's graphs, and hands its code and program to `finish`.
template <typename Backend>
Result<Program> generate(const Pipeline &pipeline, const Source &source, const gk::Kernels &kernels,
                         const typename Backend::Architecture &architecture,
                         llvm::function_ref<Status(ModuleOp, Program &)> finish) {
  codegen::loadCodeDialects(*pipeline.graph().getContext());
  auto emitted = Backend::emit(kernels, architecture);
  if (failed(emitted))
    return pipeline.firstError();
  if (Status status = finish(*emitted->code, emitted->program); !status)
    return Error{source.name + ": " + status.error().message};
  return std::move(emitted->program);
}

template <typename Backend>
Status checkArchOf(const std::string &arch) {
  auto architecture = Backend::Architecture::named(arch);
  return architecture ? Status(Success()) : architecture.error();
}

template <typename Backend>
Result<ModuleImage> compileFor(const Source &source, const CompileOptions &options) {
  auto architectures = architecturesOf<Backend>(options.archs);
  if (!architectures)
    return architectures.error();
  std::list<Pieces> piecesOfEach;
  for (const auto &architecture : *architectures)
    piecesOfEach.emplace_back([architecture] { return Backend::setUp(architecture); });
  if (options.target != TargetKind::CudaSim)
    piecesOfEach.front().setUpAhead();
  Pipeline pipeline(source, options, Context(source, options));
  if (Status status = pipeline.run(Stage::Fused); !status)
    return status.error();

  ModuleImage image{signatureOf(pipeline.graph())};
  ArgumentPlaces places(pipeline.graph());
  places.describe(image);
  if (image.preparedBytes != 0 && !pipeline.preparation())
    return Error{source.name + ": the graph has prepared arguments, but not their preparation"};
  for (auto [architecture, pieces] : llvm::zip(*architectures, piecesOfEach)) {
    auto programOf = [&](const gk::Kernels &kernels) {
      auto finish = [&](ModuleOp code, Program &program) {
        program.target = options.target;
        return Backend::finish(code, architecture, pieces, program);
      };
      return generate<Backend>(pipeline, source, kernels, architecture, finish);
    };
    Result<Program> program = programOf(pipeline.kernels());
    if (!program)
      return program.error();
    places.applyToProgram(image.programs.emplace_back(std::move(*program)));
    if (!pipeline.preparation())
      continue;
    if (program = programOf(pipeline.preparationKernels()); !program)
      return program.error();
    places.applyToPreparation(image.preparations.emplace_back(std::move(*program)));
  }
  pipeline.keepContext();
  return image;
}

template <typename Backend>
Result<std::string> emitFor(const Source &source, const CompileOptions &options, Stage stage) {
  auto architectures = architecturesOf<Backend>(options.archs);
  if (!architectures)
    return architectures.error();
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(stage); !status)
    return status.error();

  std::string text;
  llvm::raw_string_ostream stream(text);
  if (stage <= Stage::Fused) {
    pipeline.graph().print(
        stream, OpPrintingFlags().enableDebugInfo(options.printsOrigins).useLocalScope());
    stream << '\n';
    return text;
  }
  if (stage == Stage::Kernels) {
    gk::print(stream, pipeline.kernels());
    return text;
  }
  auto print = [&](ModuleOp code, Program &) {
    typename Backend::Generator generator(architectures->front());
    return withLlvmIr(code, generator, [&](llvm::Module &module) -> Status {
      if (stage == Stage::Llvm)
        stream << module;
      else
        stream << generator.assembly(module);
      return Success();
    });
  };
  if (auto program =
          generate<Backend>(pipeline, source, pipeline.kernels(), architectures->front(), print);
      !program)
    return program.error();
  return text;
}

} // namespace

Status checkArch(TargetKind target, const std::string &arch) {
  return target == TargetKind::Cpu ? checkArchOf<CpuBackend>(arch) : checkArchOf<CudaBackend>(arch);
}

Result<ModuleImage> generateCode(const Source &source, const CompileOptions &options) {
  return options.target == TargetKind::Cpu ? compileFor<CpuBackend>(source, options)
                                           : compileFor<CudaBackend>(source, options);
}

Result<ModuleImage> withSource(Result<ModuleImage> image, const Source &source,
                               const CompileOptions &options) {
  if (!image)
    return image;
  size_t given = source.weights ? source.weights->table.parameters.size() : 0;
  if (size_t expected = image->weights.parameters.size(); given != expected)
    return Error{source.name + ": the graph has " + std::to_string(expected) +
                 " parameters, but values for " + std::to_string(given) +
                 "; only a builder's graph or a module brings them"};
  if (source.weights)
    image->weights = source.weights->table;
  image->source = source.text;
  image->isUnfused = !options.fuse;
  for (const Source &file : options.ops)
    image->ops.push_back(file.text);
  return image;
}

Result<ModuleImage> compile(const Source &source, const CompileOptions &options) {
  return withSource(generateCode(source, options), source, options);
}

Result<std::string> emit(const Source &source, const CompileOptions &options, Stage stage) {
  if (options.target != TargetKind::Cpu)
    return emitFor<CudaBackend>(source, options, stage);
  if (stage == Stage::Ptx)
    return Error{"only the cuda and cuda-sim targets have PTX"};
  return emitFor<CpuBackend>(source, options, stage);
}

} // namespace opweld
