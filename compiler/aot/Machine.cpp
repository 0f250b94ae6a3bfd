#include "compiler/aot/Machine.h"

#include "runtime/Arguments.h"
#include "runtime/cpu/Features.h"

#include "llvm/IR/IntrinsicsX86.h"

#include <map>

namespace opweld::object {
namespace {

using enum Routine::Type;

/// Waking a pool's thread pays from this much work on, as in the runtime.
constexpr int64_t kWorkPerPooledThread = 128 << 10;
/// The work that takes as long as starting and joining a thread: 30 µs on Zen 4. With n threads a
/// launch then costs n·kWorkPerStart + work/n, so thread n + 1 pays if n·(n + 1) ≤
/// work/kWorkPerStart.
constexpr int64_t kWorkPerStart = 1 << 20;
/// A new thread is at work only after 90 µs, so on Zen 4 a second one breaks even at 6 MB.
constexpr int64_t kMinWorkForStarts = 8 << 20;
/// Round to nearest, keep subnormals, trap on nothing.
constexpr uint32_t kDefaultFloatMode = 0x1f80;
/// Room for the 8,192 CPUs that Linux can be built for.
constexpr size_t kAffinityWords = 128;

/// `void cpuid(uint32_t leaf, uint32_t subleaf, uint32_t registers[4])`. LLVM has no intrinsic.
constexpr auto kCpuid = std::to_array<uint8_t>({
    0x53,                   // push rbx
    0x49, 0x89, 0xd0,       // mov r8, rdx
    0x89, 0xf8,             // mov eax, edi
    0x89, 0xf1,             // mov ecx, esi
    0x0f, 0xa2,             // cpuid
    0x41, 0x89, 0x00,       // mov [r8], eax
    0x41, 0x89, 0x58, 0x04, // mov [r8 + 4], ebx
    0x41, 0x89, 0x48, 0x08, // mov [r8 + 8], ecx
    0x41, 0x89, 0x50, 0x0c, // mov [r8 + 12], edx
    0x5b,                   // pop rbx
    0xc3,                   // ret
});
constexpr uint32_t kExtendedLeaves = 0x80000000;
/// OSXSAVE: the operating system allows XGETBV.
constexpr CpuFeatureBit kSavesRegisters{.leaf = 1, .word = 2, .bit = 27};

/// Asks for each leaf once, as CPUID traps in a virtual machine.
class Prober {
public:
  Prober(llvm::Module &module, Routine &routine)
      : r(routine), cpuid(addMachineCode(module, kCpuid, 16)), saved(routine.localWords(1)) {
    r.function()->addFnAttr("target-features", "+xsave");
    r.set(saved, 0, r.getInt64(0));
    r.when(isSet(kSavesRegisters), [&] {
      r.set(saved, 0, r.CreateIntrinsic(llvm::Intrinsic::x86_xgetbv, {r.getInt32(0)}));
    });
  }

  Value *has(std::string_view feature) {
    std::optional<CpuFeatureBit> bit = cpuFeatureBit(feature);
    if (!bit)
      return r.getFalse();
    Value *isReported = isSet(*bit);
    Value *registers = r.CreateAnd(r.get(Word, saved), bit->registers);
    return r.CreateAnd(isReported, r.CreateICmpEQ(registers, r.getInt64(bit->registers)));
  }

private:
  Value *read(uint32_t leaf, uint32_t subleaf, unsigned word) {
    Value *&registers = leaves[{leaf, subleaf}];
    if (!registers) {
      registers = r.localWords(2);
      r.call(Void, cpuid, {r.getInt32(leaf), r.getInt32(subleaf), registers});
    }
    return r.CreateLoad(r.getInt32Ty(), r.CreateConstGEP1_64(r.getInt32Ty(), registers, word));
  }

  /// A leaf beyond the last answers with the bits of another.
  Value *isSet(const CpuFeatureBit &bit) {
    Value *exists = r.CreateICmpUGE(read(bit.leaf & kExtendedLeaves, 0, 0), r.getInt32(bit.leaf));
    Value *word = read(bit.leaf, bit.subleaf, bit.word);
    return r.CreateAnd(exists, r.CreateIsNotNull(r.CreateAnd(word, uint32_t{1} << bit.bit)));
  }

  Routine &r;
  llvm::Function *cpuid;
  Value *saved;
  std::map<std::pair<uint32_t, uint32_t>, Value *> leaves;
};

/// How many of the call's tasks lie before `position` in the launch's work. It need not be exact,
/// only the same on every thread and never falling.
Value *tasksBefore(Routine &r, Value *call, Value *position) {
  auto real = [&](Value *word) { return r.CreateSIToFP(word, r.getDoubleTy()); };
  Value *tasks = r.get(Word, call, CallTasks);
  Value *work = r.get(Word, call, CallWork);
  Value *offset = r.max(r.CreateSub(position, r.get(Word, call, CallWorkBefore)), r.getInt64(0));
  Value *share = r.CreateFMul(r.CreateFDiv(real(offset), real(work)), real(tasks));
  Value *rounded =
      r.CreateIntrinsic(r.getInt64Ty(), llvm::Intrinsic::fptosi_sat,
                        {r.CreateFAdd(share, llvm::ConstantFP::get(r.getDoubleTy(), 0.5))});
  return r.CreateSelect(r.CreateICmpSGE(offset, work), tasks, r.min(rounded, tasks));
}

/// `void share(int64_t *team, int thread)`. The calls' work is laid end to end and cut evenly.
llvm::Function *addShare(llvm::Module &module) {
  Routine r(module, ".share", Void, {Pointer, Int});
  Value *team = r.argument(0);
  Value *thread = r.CreateSExt(r.argument(1), r.getInt64Ty());
  Value *threads = r.get(Word, team, TeamThreads);
  Value *work = r.get(Word, team, TeamWork);
  Value *each = r.CreateUDiv(work, threads);
  Value *from = r.CreateMul(each, thread);
  Value *isLast = r.CreateICmpEQ(r.CreateAdd(thread, r.getInt64(1)), threads);
  Value *to = r.CreateSelect(isLast, work, r.CreateAdd(from, each));
  Value *offset = r.CreateMul(r.get(Word, team, TeamScratchStride), thread);
  Value *scratch = r.CreatePtrAdd(r.get(Pointer, team, TeamScratch), offset);

  r.loop(0, r.get(Word, team, TeamCallCount), [&](Value *number) {
    Value *call = r.record(r.get(Pointer, team, TeamCalls), number, CallWords);
    Value *begin = tasksBefore(r, call, from);
    Value *end = tasksBefore(r, call, to);
    r.when(r.CreateICmpSLT(begin, end), [&] {
      r.call(Void, r.get(Pointer, call, CallKernel),
             {r.get(Pointer, call, CallBuffers), r.get(Pointer, call, CallParameters), begin, end,
              scratch});
    });
  });
  r.CreateRetVoid();
  return r.function();
}

/// Wraps a `void body(void *context, int index)`, to keep the thread's floating-point mode out.
llvm::Function *addInDefaultFloatMode(llvm::Module &module, llvm::Function *body) {
  Routine r(module, ".task", Void, {Pointer, Int});
  Value *modes = r.localWords(2);
  r.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {modes});
  r.set(modes, 1, r.getInt32(kDefaultFloatMode));
  r.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {r.at(modes, 1)});
  r.call(Void, body, {r.argument(0), r.argument(1)});
  r.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {modes});
  r.CreateRetVoid();
  return r.function();
}

/// `void spawn(void *context, int64_t count)` runs `task` on the caller and on new threads.
llvm::Function *addSpawn(llvm::Module &module, llvm::Function *task) {
  enum WorkerWord : uint8_t { Thread, Context, Index, Failure, Words };
  Routine worker(module, ".worker", Pointer, {Pointer});
  worker.call(Void, task,
              {worker.get(Pointer, worker.argument(0), Context),
               worker.get(Int, worker.argument(0), Index)});
  worker.CreateRet(worker.null());

  Routine r(module, ".spawn", Void, {Pointer, Word});
  Value *workers = r.localWords(kMaxThreads * Words);
  r.loop(1, r.argument(1), [&](Value *index) {
    Value *own = r.record(workers, index, Words);
    r.set(own, Context, r.argument(0));
    r.set(own, Index, index);
    r.set(own, Failure,
          r.call(Int, "pthread_create", {r.at(own, Thread), r.null(), worker.function(), own}));
  });
  r.call(Void, task, {r.argument(0), r.getInt32(0)});
  r.loop(1, r.argument(1), [&](Value *index) {
    Value *own = r.record(workers, index, Words);
    Value *isStarted = r.CreateIsNull(r.get(Int, own, Failure));
    r.when(isStarted, [&] { r.call(Int, "pthread_join", {r.get(Word, own, Thread), r.null()}); });
    r.when(r.CreateNot(isStarted), [&] { r.call(Pointer, worker.function(), {own}); });
  });
  r.CreateRetVoid();
  return r.function();
}

Value *countCpus(Routine &r) {
  Value *mask = r.localWords(kAffinityWords);
  Value *count = r.localWords(1);
  r.set(count, 0, r.getInt64(0));
  Value *failure =
      r.call(Int, "sched_getaffinity", {r.getInt32(0), r.getInt64(8 * kAffinityWords), mask});
  r.when(r.CreateIsNull(failure), [&] {
    r.loop(0, r.getInt64(kAffinityWords), [&](Value *index) {
      Value *cpus =
          r.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, r.get(Word, r.record(mask, index, 1)));
      r.set(count, 0, r.CreateAdd(r.get(Word, count), cpus));
    });
  });
  return r.max(r.get(Word, count), r.getInt64(1));
}

} // namespace

llvm::Function *addChoice(llvm::Module &module, std::span<const Program> programs) {
  Routine r(module, ".choose", Word, {});
  Value *countedFromOne = r.once([&] {
    Prober prober(module, r);
    Value *choice = r.getInt64(programs.size() + 1);
    for (size_t position = programs.size(); position > 0; --position) {
      Value *runs = r.getTrue();
      for (const std::string &feature : programs[position - 1].features)
        runs = r.CreateAnd(runs, prober.has(feature));
      choice = r.CreateSelect(runs, r.getInt64(position), choice);
    }
    return choice;
  });
  r.CreateRet(r.CreateSub(countedFromOne, r.getInt64(1)));
  return r.function();
}

llvm::Function *addThreadLimit(llvm::Module &module) {
  Routine r(module, ".thread_limit", Word, {Pointer});
  Value *most = r.getInt64(kMaxThreads);
  Value *wanted = r.CreateSExt(r.get(Int, r.argument(0), OptionThreads), r.getInt64Ty());
  r.when(r.CreateICmpSGT(wanted, r.getInt64(0)), [&] { r.CreateRet(r.min(wanted, most)); });
  r.CreateRet(r.min(r.once([&] { return countCpus(r); }), most));
  return r.function();
}

llvm::Function *addLaunch(llvm::Module &module) {
  llvm::Function *task = addInDefaultFloatMode(module, addShare(module));
  llvm::Function *spawn = addSpawn(module, task);
  Routine r(module, ".launch", Void, {Pointer});
  Value *team = r.argument(0);
  Value *options = r.get(Pointer, team, TeamOptions);
  Value *parallelFor = r.get(Pointer, options, OptionParallelFor);
  Value *work = r.get(Word, team, TeamWork);
  auto run = [&](Value *worthwhile, llvm::function_ref<void(Value *)> inParallel) {
    Value *limit = r.get(Word, team, TeamLimit);
    Value *threads = r.min(worthwhile, r.min(limit, r.get(Word, team, TeamTasks)));
    r.when(r.CreateICmpSGT(threads, r.getInt64(1)), [&] {
      r.set(team, TeamThreads, threads);
      inParallel(threads);
      r.CreateRetVoid();
    });
  };
  r.when(r.CreateIsNotNull(parallelFor), [&] {
    run(r.CreateUDiv(work, r.getInt64(kWorkPerPooledThread)), [&](Value *threads) {
      r.call(Void, parallelFor,
             {r.get(Pointer, options, OptionPool), r.CreateTrunc(threads, r.getInt32Ty()), task,
              team});
    });
  });
  Value *isLong = r.CreateICmpSGE(work, r.getInt64(kMinWorkForStarts));
  r.when(r.CreateAnd(r.CreateIsNull(parallelFor), isLong), [&] {
    Value *count = r.localWords(1);
    r.set(count, 0, r.getInt64(1));
    Value *starts = r.CreateUDiv(work, r.getInt64(kWorkPerStart));
    r.loop(1, r.min(starts, r.get(Word, team, TeamLimit)), [&](Value *fewer) {
      Value *more = r.CreateAdd(fewer, r.getInt64(1));
      r.when(r.CreateICmpSLE(r.CreateMul(fewer, more), starts), [&] { r.set(count, 0, more); });
    });
    run(r.get(Word, count), [&](Value *threads) { r.call(Void, spawn, {team, threads}); });
  });
  r.set(team, TeamThreads, r.getInt64(1));
  r.call(Void, task, {team, r.getInt32(0)});
  r.CreateRetVoid();
  return r.function();
}

} // namespace opweld::object
