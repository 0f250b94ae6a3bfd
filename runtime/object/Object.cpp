// An object binds at every call, and lends the launcher its stack. Each object has its own copy of
// this file, and so of its static variables.

#include "runtime/object/Object.h"

#include "include/opweld/runtime.h"
#include "runtime/launcher/Regions.h"
#include "runtime/launcher/Run.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *aligned_alloc(size_t alignment, size_t bytes);
void free(void *memory);
int pthread_create(uintptr_t *thread, const void *attributes, void *(*run)(void *), void *argument);
int pthread_join(uintptr_t thread, void **result);
}
// NOLINTEND(readability-identifier-naming)

/// Uninitialised, until the function returns.
#define OPWELD_ON_STACK(Type, count)                                                               \
  (static_cast<Type *>(__builtin_alloca_with_align((count) * sizeof(Type), 8 * alignof(Type))))

namespace opweld::launcher {
namespace {

// `NAME_options`, as the header declares it.
struct CpuOptions {
  char *workspace;
  size_t workspaceBytes;
  ParallelFor parallelFor;
  void *pool;
  int threads;
};
struct GpuOptions {
  void *workspace;
  size_t workspaceBytes;
  void *stream;
};

template <typename Options>
Options readOptions(const void *given) {
  return given ? *static_cast<const Options *>(given) : Options{};
}

const char *messageFor(const Object &object, Failure failure) {
  const char *message = object.messages[failure.cause];
  for (const char *next = message; failure.subject != 0; --failure.subject) {
    while (*next++ != '\0')
      continue;
    if (*next == '\0')
      break;
    message = next;
  }
  return message;
}

/// Null if the CPU can run none.
const ObjectProgram *chooseProgram(const Object &object) {
  for (const ObjectProgram &program : object.programs)
    if ((program.features & ~hostFeatures()) == 0)
      return &program;
  return nullptr;
}

int threadLimit(int wanted) {
  static constinit int cpus = 0;
  if (wanted <= 0 && __atomic_load_n(&cpus, __ATOMIC_RELAXED) == 0)
    __atomic_store_n(&cpus, affinityCount(), __ATOMIC_RELAXED);
  int limit = wanted > 0 ? wanted : __atomic_load_n(&cpus, __ATOMIC_RELAXED);
  return limit < kMaxThreads ? limit : kMaxThreads;
}

/// The caller's workspace holds the intermediates, and then each thread's scratch memory.
struct WorkspaceLayout {
  WorkspaceLayout(const Binding &binding, int threads)
      : intermediates(alignUp(binding.workspaceBytes)), scratch(alignUp(binding.scratchBytes)) {
    overflows = __builtin_mul_overflow(scratch, threads, &total) ||
                __builtin_add_overflow(total, intermediates, &total) || total > INT64_MAX;
  }
  static size_t alignUp(size_t bytes) { return (bytes + kBufferAlignment - 1) & -kBufferAlignment; }

  size_t intermediates, scratch, total = 0;
  bool overflows;
};

/// `NAME_shapes` is the workspace's bytes, and then each parameter's bytes and sizes.
Failure inferShapes(const Plan &plan, const int64_t *symbols, int threads, int64_t *shapes) {
  Binding binding;
  if (!shapes)
    return Failure::NullShapes;
  if (Failure failure = bind(plan, symbols, __builtin_alloca(bindingBytes(plan)), binding))
    return failure;
  WorkspaceLayout layout(binding, threads);
  if (layout.overflows)
    return Failure::Overflow;
  *shapes++ = layout.total;
  for (size_t i = 0; i < plan.tensors.size; ++i)
    if (const Tensor &tensor = plan[plan.tensors][i]; tensor.access != Tensor::Access::None) {
      *shapes++ = binding.tensorBytes[i];
      for (SizeId id : plan[tensor.shape])
        *shapes++ = binding.sizes[id];
    }
  return {};
}

/// With a workspace that serves whichever of `programs` runs.
const char *inferShapes(const Object &object, Span<const ObjectProgram> programs,
                        const int64_t *symbols, int threads, void *result) {
  auto *shapes = static_cast<int64_t *>(result);
  int64_t workspaceBytes = 0;
  for (const ObjectProgram &program : programs) {
    if (Failure failure = inferShapes(*program.plan, symbols, threads, shapes))
      return messageFor(object, failure);
    workspaceBytes = shapes[0] > workspaceBytes ? shapes[0] : workspaceBytes;
    shapes[0] = workspaceBytes;
  }
  return nullptr;
}

/// The `ParallelFor` of a caller without a pool. It starts a thread for each index but 0.
void forkJoin(void * /*pool*/, int count, ParallelBody body, void *context) {
  struct Thread {
    ParallelBody body;
    void *context;
    int index;
    bool isStarted;
    uintptr_t handle;
  };
  auto run = [](void *self) -> void * {
    Thread &thread = *static_cast<Thread *>(self);
    thread.body(thread.context, thread.index);
    return nullptr;
  };
  auto *threads = static_cast<Thread *>(__builtin_alloca(count * sizeof(Thread)));
  for (int i = 0; i < count; ++i) {
    threads[i] = {body, context, i};
    threads[i].isStarted =
        i != 0 && pthread_create(&threads[i].handle, nullptr, run, &threads[i]) == 0;
  }
  for (int i = 0; i < count; ++i)
    if (threads[i].isStarted)
      pthread_join(threads[i].handle, nullptr);
    else
      run(&threads[i]);
}

/// For `runLaunches`.
struct ObjectHost {
  /// The work that takes as long as starting and joining a thread: 30 µs on Zen 4. With n threads
  /// a launch then costs n·kWorkPerStart + work/n, so thread n + 1 pays if n·(n + 1) ≤
  /// work/kWorkPerStart.
  static constexpr int64_t kWorkPerStart = 1 << 20;
  /// A new thread is at work only after 90 µs, so on Zen 4 a second one breaks even at 6 MB.
  static constexpr int64_t kMinWorkForStarts = 8 << 20;

  int threadsFor(const BoundLaunch &launch) const {
    int pooled = launcher::threadsFor(launch, limit);
    if (parallelFor != forkJoin)
      return pooled;
    int started = 1;
    while (launch.work >= kMinWorkForStarts && started < pooled &&
           started * (started + 1) <= launch.work / kWorkPerStart)
      ++started;
    return started;
  }
  WorkQueue *queues(int /*threads*/) const { return allQueues; }
  bool withScratch(int thread, auto use) const {
    use(scratch + thread * scratchStride);
    return true;
  }

  int limit;
  ParallelFor parallelFor;
  void *pool;
  char *scratch = nullptr;
  size_t scratchStride = 0;
  WorkQueue *allQueues = nullptr;
};

Failure run(const Object &object, const ObjectProgram &program, const int64_t *symbols,
            void *const *pointers) {
  const Plan &plan = *program.plan;
  Binding binding;
  if (Failure failure = bind(plan, symbols, __builtin_alloca(bindingBytes(plan)), binding))
    return failure;
  auto options = readOptions<CpuOptions>(pointers[plan.tensors.size]);
  ObjectHost host{threadLimit(options.threads),
                  options.parallelFor ? options.parallelFor : forkJoin, options.pool};
  WorkspaceLayout layout(binding, host.limit);
  if (layout.overflows)
    return Failure::Overflow;
  Span<char> given{options.workspace, options.workspace ? layout.total : 0};
  if (options.workspaceBytes < given.size) {
    if (options.workspaceBytes < layout.intermediates + layout.scratch)
      return Failure::SmallWorkspace;
    given.size = options.workspaceBytes;
    host.limit = (given.size - layout.intermediates) / layout.scratch;
  }

  Frame frame{OPWELD_ON_STACK(Region, plan.regionCount()),
              OPWELD_ON_STACK(uint32_t, plan.regionCount()),
              OPWELD_ON_STACK(void *, binding.buffers.size)};
  for (uint32_t i = 0; i < plan.regionCount(); ++i)
    frame.order[i] = i;
  if (Failure failure = checkRegions(binding, pointers, pointers + plan.inputCount, given, frame))
    return failure;

  char *workspace = given.data;
  if (!workspace && layout.total != 0) {
    workspace = static_cast<char *>(aligned_alloc(kBufferAlignment, layout.total));
    if (!workspace)
      return Failure::OutOfMemory;
  }
  int maxThreads = 0;
  for (const BoundLaunch &launch : binding.launches)
    if (int threads = host.threadsFor(launch); threads > maxThreads)
      maxThreads = threads;
  host.allQueues = OPWELD_ON_STACK(WorkQueue, maxThreads);
  host.scratch = workspace + layout.intermediates;
  host.scratchStride = layout.scratch;
  frame.regions[plan.weightsRegion()].begin = const_cast<char *>(object.weights);
  frame.regions[plan.preparedRegion()].begin = const_cast<char *>(object.prepared);
  resolveAddresses(binding, workspace, program.constants, frame);
  Failure failure = runLaunches(binding, {program.code, frame.addresses}, host);
  if (workspace != given.data)
    free(workspace);
  return failure;
}

/// A GPU object hands its module to the runtime library. Null after a failure, and the next call
/// then tries again.
opweld_module *loadedModule(const Object &object) {
  static constinit opweld_module *loaded = nullptr;
  opweld_module *earlier = __atomic_load_n(&loaded, __ATOMIC_ACQUIRE);
  opweld_module *own = nullptr;
  if (earlier || opweld_module_load(object.module.data, object.module.size, nullptr, &own))
    return earlier;
  if (__atomic_compare_exchange_n(&loaded, &earlier, own, /*weak=*/false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    return own;
  opweld_module_free(own);
  return earlier;
}

} // namespace

const char *runOnCpu(const Object &object, const int64_t *symbols, void *const *pointers) {
  const ObjectProgram *program = chooseProgram(object);
  Failure failure = program ? run(object, *program, symbols, pointers) : Failure::UnsupportedCpu;
  return failure ? messageFor(object, failure) : nullptr;
}

const char *inferShapesOnCpu(const Object &object, const int64_t *symbols, void *const *pointers) {
  const ObjectProgram *program = chooseProgram(object);
  return inferShapes(object, program ? Span<const ObjectProgram>{program, 1} : object.programs,
                     symbols, threadLimit(readOptions<CpuOptions>(pointers[0]).threads),
                     pointers[1]);
}

const char *archOnCpu(const Object &object, const int64_t *, void *const *) {
  const ObjectProgram *program = chooseProgram(object);
  return program ? program->arch : nullptr;
}

const char *runOnGpu(const Object &object, const int64_t *symbols, void *const *pointers) {
  const Plan &plan = *object.programs[0].plan;
  opweld_module *module = loadedModule(object);
  opweld_binding *binding = nullptr;
  if (!module || opweld_bind_symbols(module, symbols, plan.symbolCount, &binding))
    return opweld_last_error();
  auto given = readOptions<GpuOptions>(pointers[plan.tensors.size]);
  opweld_launch_options options{.size = sizeof options,
                                .stream = given.stream,
                                .workspace = given.workspace,
                                .workspace_bytes = given.workspaceBytes};
  opweld_status status = opweld_launch(binding, pointers, pointers + plan.inputCount, &options);
  opweld_binding_free(binding);
  return status == OPWELD_OK ? nullptr : opweld_last_error();
}

const char *inferShapesOnGpu(const Object &object, const int64_t *symbols, void *const *pointers) {
  // A GPU's scratch memory is its shared memory, and no part of the workspace.
  return inferShapes(object, object.programs, symbols, /*threads=*/0, pointers[1]);
}

const char *archOnGpu(const Object &object, const int64_t *, void *const *) {
  opweld_module *module = loadedModule(object);
  return module ? opweld_module_arch(module) : nullptr;
}

} // namespace opweld::launcher
