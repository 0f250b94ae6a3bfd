// A CPU object does the runtime's job itself, so that it links with nothing but the C library.

#include "compiler/aot/Entries.h"
#include "compiler/aot/Machine.h"

namespace opweld::object {
namespace {

using enum Routine::Type;

constexpr size_t kPageBytes = 4096;

/// The address of each function. They get local symbols, for profilers and debuggers.
std::vector<Value *> addKernels(llvm::Module &module, Routine &r, const Program &program) {
  std::vector<Value *> kernels;
  kernels.reserve(program.functions.size());
  llvm::Function *code = addMachineCode(module, program.code, kPageBytes);
  for (const Function &function : program.functions)
    kernels.push_back(llvm::GlobalAlias::create(
        llvm::ArrayType::get(r.getInt8Ty(), function.size), 0, llvm::GlobalValue::InternalLinkage,
        module.getName() + "." + program.arch + "." + function.name,
        llvm::ConstantExpr::getGetElementPtr(r.getInt8Ty(), code, r.getInt64(function.offset)),
        &module));
  return kernels;
}

/// `const char *program(const int64_t *symbols, void *const *addresses, int64_t *team)`
class ProgramWriter {
public:
  ProgramWriter(llvm::Module &module, const Signature &signature, const Program &program)
      : r(module, "." + program.arch, Pointer, {Pointer, Pointer, Pointer}),
        sizes(r, r.argument(0)), signature(signature), program(program),
        kernels(addKernels(module, r, program)),
        constants(addBytes(module, program.constants, kBufferAlignment)) {}

  llvm::Function *run(llvm::Function *launcher);

private:
  struct BoundLaunch {
    Value *calls, *tasks, *work;
  };
  BoundLaunch bind(const Launch &launch);
  Value *addressOf(const BufferRef &buffer);

  Routine r;
  Sizes sizes;
  const Signature &signature;
  const Program &program;
  std::vector<Value *> kernels;
  Value *constants;
};

Value *ProgramWriter::addressOf(const BufferRef &buffer) {
  using Kind = BufferRef::Kind;
  if (buffer.kind == Kind::Input || buffer.kind == Kind::Output) {
    size_t first = buffer.kind == Kind::Input ? 0 : signature.inputs.size();
    return r.get(Pointer, r.argument(1), first + *asConstant(buffer.position));
  }
  Value *start =
      buffer.kind == Kind::Constant ? constants : r.get(Pointer, r.argument(2), TeamWorkspace);
  return r.CreatePtrAdd(start, sizes.valueOf(buffer.position));
}

ProgramWriter::BoundLaunch ProgramWriter::bind(const Launch &launch) {
  BoundLaunch bound{r.localWords(launch.calls.size() * CallWords), r.getInt64(0), r.getInt64(0)};
  for (auto [number, call] : llvm::enumerate(launch.calls)) {
    Value *buffers = r.localWords(call.buffers.size());
    for (auto [k, buffer] : llvm::enumerate(call.buffers))
      r.set(buffers, k, addressOf(buffer));
    Value *parameters = r.localWords(call.parameters.size());
    for (auto [k, parameter] : llvm::enumerate(call.parameters))
      r.set(parameters, k, sizes.valueOf(parameter));
    Value *tasks = sizes.countOf(call.tasks);
    Value *work = r.max(sizes.valueOf(call.work), r.getInt64(1));
    Value *words = r.at(bound.calls, number * CallWords);
    r.set(words, CallKernel, kernels[call.function]);
    r.set(words, CallBuffers, buffers);
    r.set(words, CallParameters, parameters);
    r.set(words, CallTasks, tasks);
    r.set(words, CallWork, work);
    r.set(words, CallWorkBefore, bound.work);
    bound.tasks = sizes.add(bound.tasks, tasks);
    bound.work = sizes.add(bound.work, work);
  }
  return bound;
}

llvm::Function *ProgramWriter::run(llvm::Function *launcher) {
  // Every size is checked before anything is written.
  auto launches =
      llvm::map_to_vector(program.launches, [&](const Launch &launch) { return bind(launch); });
  sizes.refuseIfBad();
  Value *team = r.argument(2);
  for (auto [launch, bound] : llvm::zip(program.launches, launches)) {
    r.set(team, TeamCalls, bound.calls);
    r.set(team, TeamCallCount, r.getInt64(launch.calls.size()));
    r.set(team, TeamTasks, bound.tasks);
    r.set(team, TeamWork, bound.work);
    r.call(Void, launcher, {team});
  }
  r.CreateRet(r.null());
  return r.function();
}

/// `RegionComplaint` is the message for an overlap, and null for memory that is only read.
enum RegionWord : uint8_t { RegionBegin, RegionEnd, RegionComplaint, RegionWords };

/// `const char *findOverlap(int64_t *regions, int64_t count)` sweeps upwards with the region that
/// reaches furthest so far. If that one is only read, no written one can still be open.
llvm::Function *addFindOverlap(llvm::Module &module) {
  Routine order(module, ".compare", Int, {Pointer, Pointer});
  order.CreateRet(order.CreateIntrinsic(order.getInt32Ty(), llvm::Intrinsic::ucmp,
                                        {order.get(Word, order.argument(0), RegionBegin),
                                         order.get(Word, order.argument(1), RegionBegin)}));

  Routine r(module, ".find_overlap", Pointer, {Pointer, Word});
  r.call(Void, "qsort",
         {r.argument(0), r.argument(1), r.getInt64(8 * RegionWords), order.function()});
  Value *furthest = r.localWords(RegionWords);
  r.set(furthest, RegionEnd, r.getInt64(0));
  r.loop(0, r.argument(1), [&](Value *number) {
    Value *region = r.record(r.argument(0), number, RegionWords);
    Value *begin = r.get(Word, region, RegionBegin);
    Value *end = r.get(Word, region, RegionEnd);
    Value *complaint = r.get(Pointer, region, RegionComplaint);
    r.when(r.CreateICmpNE(begin, end), [&] {
      r.when(r.CreateICmpULT(begin, r.get(Word, furthest, RegionEnd)), [&] {
        r.propagate(complaint);
        r.propagate(r.get(Pointer, furthest, RegionComplaint));
      });
      r.when(r.CreateICmpUGT(end, r.get(Word, furthest, RegionEnd)), [&] {
        r.set(furthest, RegionEnd, end);
        r.set(furthest, RegionComplaint, complaint);
      });
    });
  });
  r.CreateRet(r.null());
  return r.function();
}

/// `const char *check(void *const *addresses, const NAME_shapes *shapes, void *workspace)`, with
/// the workspace's used bytes in `shapes`.
llvm::Function *addCheck(llvm::Module &module, const Interface &interface) {
  llvm::Function *findOverlap = addFindOverlap(module);
  Routine r(module, ".check", Pointer, {Pointer, Pointer, Pointer});
  Value *regions = r.localWords((interface.parameters.size() + 1) * RegionWords);
  size_t count = 0;
  auto add = [&](Value *address, Value *bytes, int64_t alignment, bool isWritten,
                 const std::string &name) {
    Value *begin = r.CreatePtrToInt(address, r.getInt64Ty());
    r.when(r.CreateIsNotNull(bytes), [&] {
      r.refuse(r.CreateIsNull(begin), name + " is a null pointer");
      r.refuse(r.CreateIsNotNull(r.CreateAnd(begin, alignment - 1)),
               name + " is not aligned to " + std::to_string(alignment) + " bytes");
    });
    Value *region = r.at(regions, count++ * RegionWords);
    r.set(region, RegionBegin, begin);
    r.set(region, RegionEnd, r.CreateAdd(begin, bytes));
    r.set(region, RegionComplaint,
          isWritten ? r.message(name + " is written, so it may not overlap another buffer")
                    : r.null());
  };
  ShapeWords words(interface);
  for (auto [parameter, start] : llvm::zip(interface.parameters, words.starts))
    add(r.get(Pointer, r.argument(0), parameter.address), r.get(Word, r.argument(1), start),
        scalarSize(parameter.tensor->type), parameter.isWritten, parameter.description);
  add(r.argument(2), r.get(Word, r.argument(1)), kBufferAlignment, true, "the workspace");
  r.CreateRet(r.call(Pointer, findOverlap, {regions, r.getInt64(count)}));
  return r.function();
}

class EntryWriter {
public:
  EntryWriter(llvm::Module &module, const Interface &interface)
      : module(module), interface(interface), programs(interface.image.programs),
        choose(addChoice(module, programs)), threadLimit(addThreadLimit(module)),
        measure(addMeasure(module, interface)) {}

  llvm::Function *addRun();
  llvm::Function *addInferShapes();
  llvm::Function *addArch();

private:
  /// The workspace is followed by the scratch memory of each thread.
  struct Memory {
    Value *workspace, *scratch, *threads, *total;
  };
  Memory plan(Routine &r, Value *options, Value *shapes);
  Value *select(Routine &r, Value *choice, llvm::function_ref<Value *(const Program &)> valueFor);

  llvm::Module &module;
  const Interface &interface;
  std::span<const Program> programs;
  llvm::Function *choose, *threadLimit, *measure;
};

/// The routine's first argument is the symbols.
EntryWriter::Memory EntryWriter::plan(Routine &r, Value *options, Value *shapes) {
  Value *words = r.localWords(MemoryWords);
  r.propagate(r.call(Pointer, measure, {r.argument(0), shapes, words}));
  Memory memory{r.get(Word, words, MemoryWorkspace), r.get(Word, words, MemoryScratch),
                r.call(Word, threadLimit, {options})};
  Sizes sizes(r, r.argument(0));
  memory.total = sizes.add(memory.workspace, sizes.multiply(memory.scratch, memory.threads));
  sizes.refuseIfBad();
  return memory;
}

/// Null if no program runs.
Value *EntryWriter::select(Routine &r, Value *choice,
                           llvm::function_ref<Value *(const Program &)> valueFor) {
  Value *chosen = r.null();
  for (auto [position, program] : llvm::enumerate(programs)) {
    Value *value = valueFor(program);
    chosen = r.CreateSelect(r.CreateICmpEQ(choice, r.getInt64(position)), value, chosen);
  }
  return chosen;
}

llvm::Function *EntryWriter::addRun() {
  llvm::Function *launcher = addLaunch(module);
  Routine r(module, ".run", Pointer, {Pointer, Pointer, Pointer});
  Value *options = r.argument(2);
  Value *chosen = select(r, r.call(Word, choose, {}), [&](const Program &program) {
    return ProgramWriter(module, interface.image.signature, program).run(launcher);
  });
  r.refuse(r.CreateIsNull(chosen),
           "this CPU cannot run the code, which needs " + interface.architectures());

  Value *shapes = r.localWords(ShapeWords(interface).count);
  Memory memory = plan(r, options, shapes);
  Value *team = r.localWords(TeamWords);
  Value *given = r.get(Pointer, options, OptionWorkspace);
  r.set(team, TeamWorkspace, given);
  r.set(team, TeamLimit, memory.threads);
  r.set(shapes, 0, r.getInt64(0));
  r.when(r.CreateIsNotNull(given), [&] {
    Value *bytes = r.get(Word, options, OptionWorkspaceBytes);
    r.refuse(r.CreateICmpULT(bytes, r.CreateAdd(memory.workspace, memory.scratch)),
             "the workspace is smaller than " + interface.prefix + "_infer_shapes asks for");
    r.set(shapes, 0, r.CreateBinaryIntrinsic(llvm::Intrinsic::umin, bytes, memory.total));
    r.when(r.CreateICmpULT(bytes, memory.total), [&] {
      r.set(team, TeamLimit, r.CreateUDiv(r.CreateSub(bytes, memory.workspace), memory.scratch));
    });
  });
  r.propagate(r.call(Pointer, addCheck(module, interface), {r.argument(1), shapes, given}));

  Value *allocates = r.CreateAnd(r.CreateIsNull(given), r.CreateIsNotNull(memory.total));
  r.when(allocates, [&] {
    Value *own = r.call(Pointer, "aligned_alloc", {r.getInt64(kBufferAlignment), memory.total});
    r.refuse(r.CreateIsNull(own), "out of memory for the workspace");
    r.set(team, TeamWorkspace, own);
  });
  Value *workspace = r.get(Pointer, team, TeamWorkspace);
  r.set(team, TeamOptions, options);
  r.set(team, TeamScratch, r.CreatePtrAdd(workspace, memory.workspace));
  r.set(team, TeamScratchStride, memory.scratch);
  Value *error = r.call(Pointer, chosen, {r.argument(0), r.argument(1), team});
  r.when(allocates, [&] { r.call(Void, "free", {workspace}); });
  r.CreateRet(error);
  return r.function();
}

llvm::Function *EntryWriter::addInferShapes() {
  Routine r(module, ".infer_shapes", Pointer, {Pointer, Pointer, Pointer});
  r.set(r.argument(2), 0, plan(r, r.argument(1), r.argument(2)).total);
  r.CreateRet(r.null());
  return r.function();
}

llvm::Function *EntryWriter::addArch() {
  Routine r(module, ".arch", Pointer, {});
  r.CreateRet(select(r, r.call(Word, choose, {}),
                     [&](const Program &program) { return r.CreateGlobalString(program.arch); }));
  return r.function();
}

} // namespace

Entries addCpuEntries(llvm::Module &module, const Interface &interface) {
  EntryWriter writer(module, interface);
  return {writer.addRun(), writer.addInferShapes(), writer.addArch()};
}

} // namespace opweld::object
