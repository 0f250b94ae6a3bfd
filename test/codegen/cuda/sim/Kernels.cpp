#include "test/codegen/cuda/sim/Kernels.h"

#include "codegen/cuda/sim/Retarget.h"
#include "compiler/explain/count/Count.h"
#include "runtime/cuda/Device.h"
#include "test/runtime/Images.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

#include <numeric>

namespace opweld::test {
namespace {

constexpr const char *kPrologue = R"(
target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [64 x i32] undef, align 16
define ptx_kernel void @k(ptr byval([3 x i64]) align 8 %words) {
entry:
  %space = addrspacecast ptr %words to ptr addrspace(101)
  %x = load ptr addrspace(1), ptr addrspace(101) %space
  %second = getelementptr i64, ptr %words, i64 1
  %y = load ptr addrspace(1), ptr %second
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %before = mul i32 %b, %threads
  %i = add i32 %before, %t
  %xi = getelementptr i32, ptr addrspace(1) %x, i32 %i
  %yi = getelementptr i32, ptr addrspace(1) %y, i32 %i
)";

Result<ModuleImage> compile(const GpuKernel &kernel, codegen::sim::Purpose purpose) {
  std::string text = kPrologue + kernel.body + "\nret void\n}\n" + kernel.globals;
  constexpr std::string_view kBarrier = "BARRIER";
  for (size_t at = text.find(kBarrier); at != std::string::npos; at = text.find(kBarrier))
    text.replace(at, kBarrier.size(), "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, diagnostic, context);
  INFO(diagnostic.getMessage().str() << ": " << diagnostic.getLineContents().str());
  REQUIRE((module && !llvm::verifyModule(*module, &llvm::errs())));

  Call call{.buffers = {{BufferRef::Kind::Input, number(0)}, {BufferRef::Kind::Output, number(0)}},
            .parameters = {number(kernel.elements)},
            .tasks = number(kernel.blocks),
            .work = number(1),
            .scratchBytes = number(kernel.dynamicSharedBytes)};
  Program program{.target = TargetKind::CudaSim,
                  .arch = "sm_80",
                  .functions = {{.name = "k", .threads = kernel.threads}},
                  .launches = {{{call}}}};
  if (Status status = codegen::sim::compileForHost(*module, program, purpose); !status)
    return status.error();
  REQUIRE_FALSE(llvm::verifyModule(*module, &llvm::errs()));
  TensorSpec vector{"", DataType::Int32, {number(kernel.elements)}};
  return ModuleImage{{.inputs = {{vector}}, .outputs = {{vector}}}, {program}};
}

} // namespace

Result<std::vector<int32_t>> simulate(const GpuKernel &kernel) {
  Result<ModuleImage> image = compile(kernel, codegen::sim::Purpose::Running);
  if (!image)
    return image.error();
  Module loaded = take(Module::load(*image));
  cuda::Device device = take(cuda::Device::current(TargetKind::CudaSim));
  std::vector<int32_t> values(kernel.elements);
  std::iota(values.begin(), values.end(), 0);
  int64_t bytes = kernel.elements * byteSize(DataType::Int32);
  cuda::DeviceBuffer x = take(device.allocate(bytes));
  cuda::DeviceBuffer y = take(device.allocate(bytes));
  take(device.upload(x.get(), values.data(), bytes));
  std::array<void *, 1> inputs{x.get()};
  std::array<void *, 1> outputs{y.get()};
  if (Status status = loaded.launch(*take(loaded.bindSymbols({})), {inputs, outputs}); !status)
    return status.error();
  take(device.download(values.data(), y.get(), bytes));
  return values;
}

StepCounts countsOf(const GpuKernel &kernel) {
  int64_t bytes = kernel.elements * byteSize(DataType::Int32);
  count::Workload workload{
      .program = take(compile(kernel, codegen::sim::Purpose::Counting)).programs.front(),
      .parts = {{{.step = "k", .blocks = kernel.blocks}}},
      .arguments = {{.bytes = bytes, .width = 4, .limit = static_cast<uint64_t>(kernel.elements)}},
      .inputs = 1,
      .outputBytes = {bytes}};
  Report report{.kernels = {{}}};
  take(count::addCounts(report, workload, {}, [] { return false; }));
  INFO(report.whyUncounted);
  REQUIRE(report.whyUncounted.empty());
  return report.kernels.front().steps.at(0);
}

} // namespace opweld::test
