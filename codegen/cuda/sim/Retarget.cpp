// A CPU treats all of NVPTX's address spaces as flat memory, so pointers keep their types.

#include "codegen/cuda/sim/Retarget.h"

#include "codegen/cpu/isa/X86.h"
#include "codegen/cpu/machine/MachineCode.h"
#include "codegen/cuda/sim/HostKernel.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using opweld::cuda::sim::KernelFacts;
using opweld::cuda::sim::ThreadState;

namespace opweld::codegen::sim {

Value *HostKernel::read(IRBuilder<> &b, Type *type, size_t offset) const {
  return b.CreateLoad(type, b.CreatePtrAdd(function.getArg(0), b.getInt64(offset)));
}

Value *HostKernel::call(IRBuilder<> &b, Type *result, size_t offset,
                        ArrayRef<Value *> operands) const {
  SmallVector<Value *> values{function.getArg(0)};
  append_range(values, operands);
  auto types = map_to_vector(values, [](Value *value) { return value->getType(); });
  return b.CreateCall(FunctionType::get(result, types, false), read(b, b.getPtrTy(), offset),
                      values);
}

namespace {

/// A conservative bound, as unoptimised code gives every value, and each of its parts, a slot.
uint32_t stackBytesOf(llvm::Function &function) {
  constexpr uint64_t kSlotBytes = 64;
  const DataLayout &layout = function.getDataLayout();
  uint64_t bytes = 0;
  for (Instruction &instruction : instructions(function)) {
    auto *local = dyn_cast<AllocaInst>(&instruction);
    bytes += kSlotBytes;
    if (local)
      bytes += local->getAllocationSize(layout).value_or(TypeSize::getZero());
    else if (instruction.getType()->isSized())
      bytes += kSlotBytes * layout.getTypeAllocSize(instruction.getType()) / 4;
  }
  return bytes;
}

void readLaunchBounds(const llvm::Function &kernel, KernelFacts &facts) {
  auto bound = [&](StringRef name, uint32_t &threads) {
    return !kernel.getFnAttribute(name).getValueAsString().split(',').first.getAsInteger(10,
                                                                                         threads);
  };
  bound("nvvm.maxntid", facts.maxThreads);
  if (bound("nvvm.reqntid", facts.maxThreads))
    facts.minThreads = facts.maxThreads;
}

void attachFacts(const HostKernel &kernel) {
  std::string bytes(reinterpret_cast<const char *>(kernel.sharedArrays.data()),
                    kernel.sharedArrays.size_in_bytes());
  bytes.append(reinterpret_cast<const char *>(&kernel.facts), sizeof kernel.facts);
  kernel.function.setPrefixData(
      ConstantDataArray::getString(kernel.function.getContext(), bytes, /*AddNull=*/false));
}

/// Moves the body of `gpu` into a new function of the same name, and erases `gpu`.
HostKernel takeBody(llvm::Function &gpu) {
  IRBuilder<> b(gpu.getContext());
  HostKernel kernel{*llvm::Function::Create(FunctionType::get(b.getVoidTy(), {b.getPtrTy()}, false),
                                            GlobalValue::ExternalLinkage, "", gpu.getParent())};
  kernel.facts.argumentBytes = gpu.getDataLayout().getTypeAllocSize(gpu.getParamByValType(0));
  readLaunchBounds(gpu, kernel.facts);
  kernel.function.takeName(&gpu);
  kernel.function.addFnAttr("probe-stack", "inline-asm");
  kernel.function.splice(kernel.function.end(), &gpu);
  // The load of the real pointer comes last, so that it is not taken for one of the kernel's own.
  b.SetInsertPoint(kernel.function.getEntryBlock().begin());
  kernel.arguments = b.CreateFreeze(PoisonValue::get(gpu.getArg(0)->getType()));
  gpu.getArg(0)->replaceAllUsesWith(kernel.arguments);
  gpu.eraseFromParent();
  return kernel;
}

Status retarget(llvm::Function &gpu, Purpose purpose) {
  if (gpu.arg_size() != 1 || !gpu.getArg(0)->hasByValAttr() || !gpu.use_empty())
    return opweld::Error{"a function that is not a kernel with one by-value argument"};
  HostKernel kernel = takeBody(gpu);
  if (kernel.facts.argumentBytes > kMaxGpuArguments * sizeof(uint64_t))
    return opweld::Error{"more than " + std::to_string(kMaxGpuArguments) + " words of arguments"};
  if (purpose == Purpose::Counting) {
    findSteeringLoads(kernel);
    countProgress(kernel);
  }
  if (Status status = checkAccesses(kernel); !status)
    return status;
  if (Status status = lowerIntrinsics(kernel); !status)
    return status;
  placeSharedArrays(kernel);
  lowerConversions(kernel.function);
  cpu::copySignsAsBits(kernel.function);
  auto *placeholder = cast<Instruction>(kernel.arguments);
  IRBuilder<> b(placeholder);
  placeholder->setOperand(0,
                          kernel.read(b, placeholder->getType(), offsetof(ThreadState, arguments)));
  kernel.facts.stackBytes = stackBytesOf(kernel.function);
  attachFacts(kernel);
  return Success();
}

/// Leaves the constant tables, in a form that needs no loader.
Status dropGpuGlobals(llvm::Module &module) {
  for (llvm::Function &function : make_early_inc_range(module))
    if (function.isDeclaration() && function.use_empty())
      function.eraseFromParent();
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    global.removeDeadConstantUsers();
    if (global.use_empty())
      global.eraseFromParent();
    else if (global.isConstant() && global.hasInitializer())
      global.setLinkage(GlobalValue::PrivateLinkage);
    else
      return opweld::Error{"the simulator cannot run the global variable " +
                           global.getName().str()};
  }
  return Success();
}

} // namespace

Status compileForHost(llvm::Module &module, Program &program, Purpose purpose) {
  // The lowest level, so that a module also runs on the other hosts of this family.
  cpu::Architecture architecture = cpu::Architecture::baselineOfHost();
  cpu::MachineCode machine(architecture, cpu::MachineCode::Effort::Quick);
  for (const opweld::Function &function : program.functions)
    if (llvm::Function *gpu = module.getFunction(function.name); !gpu || gpu->isDeclaration())
      return opweld::Error{"kernel " + function.name + " is not defined"};
  for (llvm::Function *gpu : SmallVector<llvm::Function *>(make_pointer_range(module))) {
    std::string name = gpu->getName().str();
    if (Status status = gpu->isDeclaration() ? Success() : retarget(*gpu, purpose); !status)
      return opweld::Error{"kernel " + name + ": the simulator cannot run " +
                           status.error().message};
  }
  if (Status status = dropGpuGlobals(module); !status)
    return status;
  machine.adopt(module);
  program.code.clear();
  program.features = architecture.features;
  return cpu::link(*architecture.set, machine.objectFile(module), program);
}

} // namespace opweld::codegen::sim
