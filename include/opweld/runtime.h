// The runtime's C interface: load a module, read its signature, infer shapes, launch.
//
// It needs neither LLVM nor CUDA. Every function may be called from any thread, and none aborts,
// prints or throws. A struct that the caller fills starts with its size, so that later versions can
// add fields; zero is every field's default.

#ifndef OPWELD_RUNTIME_H
#define OPWELD_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#define OPWELD_API __attribute__((visibility("default")))

// An enum holds any number in C++ too, such as a value that a later version adds.
#ifdef __cplusplus
#define OPWELD_ENUM_TYPE : unsigned
extern "C" {
#else
#define OPWELD_ENUM_TYPE
#endif

// NOLINTBEGIN(readability-identifier-naming)

typedef enum opweld_status OPWELD_ENUM_TYPE {
  OPWELD_OK = 0,
  /// A graph, module or argument is wrong.
  OPWELD_INVALID = 1,
  /// The graph is sound, but has an op, type or format that opweld does not cover.
  OPWELD_UNSUPPORTED = 2,
  /// This machine cannot run the module, or the device failed.
  OPWELD_UNAVAILABLE = 3,
  OPWELD_OUT_OF_MEMORY = 4,
  /// A file cannot be read or written.
  OPWELD_IO = 5,
  /// A fault in opweld.
  OPWELD_INTERNAL = 6,
  /// The caller's callback has ended a compilation.
  OPWELD_INTERRUPTED = 7
} opweld_status;

/// The message of the calling thread's latest failure, valid until its next one.
OPWELD_API const char *opweld_last_error(void);
/// For a callback that fails, and for libraries that build on this one and report in the same way.
OPWELD_API void opweld_set_last_error(const char *message);
/// Such as "0.1.0".
OPWELD_API const char *opweld_version(void);
/// The latest version of the `.weld` format that this library reads.
OPWELD_API uint32_t opweld_format_version(void);

typedef enum opweld_dtype OPWELD_ENUM_TYPE {
  OPWELD_BOOL = 0,
  OPWELD_INT8,
  OPWELD_INT16,
  OPWELD_INT32,
  OPWELD_INT64,
  OPWELD_UINT8,
  OPWELD_UINT16,
  OPWELD_UINT32,
  OPWELD_UINT64,
  OPWELD_FLOAT16,
  OPWELD_BFLOAT16,
  OPWELD_FLOAT32,
  OPWELD_FLOAT64,
  OPWELD_COMPLEX64,
  OPWELD_COMPLEX128
} opweld_dtype;

/// Null and 0 for a number that is no type.
OPWELD_API const char *opweld_dtype_name(opweld_dtype dtype);
OPWELD_API size_t opweld_dtype_size(opweld_dtype dtype);

typedef enum opweld_target OPWELD_ENUM_TYPE {
  OPWELD_CPU = 0,
  OPWELD_CUDA,
  OPWELD_CUDA_SIM
} opweld_target;

// Modules

/// A compiled graph. Immutable, so many threads may launch it at once.
typedef struct opweld_module opweld_module;

/// The most that a module without its weights, a graph's text or a file of ops may have.
#define OPWELD_MAX_FILE_BYTES ((size_t)1 << 30)

/// Whether the bytes start as a module does, even if it is cut short or damaged later on.
OPWELD_API int opweld_is_module(const void *bytes, size_t size);

/// Null stands for all defaults wherever these are taken.
typedef struct opweld_load_options {
  size_t size;
  /// One of the module's architectures. Null means the best that this machine runs.
  const char *arch;
  /// The most threads that check and prepare the weights. 0 means as for a launch.
  size_t threads;
} opweld_load_options;

/// Copies the bytes of a `.weld` file. A module is executable code: load only what you trust.
OPWELD_API opweld_status opweld_module_load(const void *bytes, size_t size,
                                            const opweld_load_options *options,
                                            opweld_module **module);
/// Maps a file that has weights. While the module lives, the file may be replaced or deleted, but
/// not written in place.
OPWELD_API opweld_status opweld_module_load_file(const char *path,
                                                 const opweld_load_options *options,
                                                 opweld_module **module);
/// The same for a module that is the `size` bytes of `head`, and then the first `length` bytes of
/// an open file. The head is empty, or ends where the weights begin. The file may be closed at
/// once.
OPWELD_API opweld_status opweld_module_load_descriptor(const void *head, size_t size,
                                                       int descriptor, size_t length,
                                                       const opweld_load_options *options,
                                                       opweld_module **module);
/// Loads no code, so this machine need not be able to run the module. It stands for `arch` or else
/// its first architecture, and serves for everything but a launch.
OPWELD_API opweld_status opweld_module_inspect(const void *bytes, size_t size,
                                               const opweld_load_options *options,
                                               opweld_module **module);
OPWELD_API opweld_status opweld_module_inspect_file(const char *path,
                                                    const opweld_load_options *options,
                                                    opweld_module **module);
/// On failure, an older file at `path` stays as it was.
OPWELD_API opweld_status opweld_module_save(const opweld_module *module, const char *path);
/// Accepts null, as does every `_free`.
OPWELD_API void opweld_module_free(opweld_module *module);

// What these return lives as long as the module.
OPWELD_API const void *opweld_module_bytes(const opweld_module *module, size_t *size);
/// The description or MLIR text that it was compiled from, without the values of parameters.
OPWELD_API const void *opweld_module_source(const opweld_module *module, size_t *size);
OPWELD_API const char *opweld_module_name(const opweld_module *module);
OPWELD_API opweld_target opweld_module_target(const opweld_module *module);
/// The architecture that was picked at loading.
OPWELD_API const char *opweld_module_arch(const opweld_module *module);
/// The bytes of all its parameters, with equal ones counted once.
OPWELD_API size_t opweld_module_weight_bytes(const opweld_module *module);
/// The number of the GPU that it was loaded on, or -1 if it is on none.
OPWELD_API int opweld_module_gpu(const opweld_module *module);

/// A size or stride that is known only at run time.
#define OPWELD_DYNAMIC INT64_C(-1)

typedef enum opweld_role OPWELD_ENUM_TYPE {
  OPWELD_READ = 0,
  /// An input that the graph overwrites.
  OPWELD_UPDATED,
  OPWELD_WRITTEN,
  /// An output that is the new value of an updated input, and has no memory of its own.
  OPWELD_ALIAS,
  /// An output that is never written.
  OPWELD_PLACEHOLDER,
  /// An input that is a number n, from 0 up, on which sizes may depend. Its layout is that of n
  /// `OPWELD_INT64` along one axis, but it has no memory, and its address is ignored.
  OPWELD_SIZE
} opweld_role;

/// An input or output. The library owns it, and may add fields at the end.
typedef struct opweld_tensor_info {
  const char *name;
  opweld_dtype dtype;
  opweld_role role;
  /// For an alias, the number of the input.
  size_t input;
  size_t rank;
  const int64_t *shape;
  /// In elements.
  const int64_t *strides;
  /// From the first element to the end of the last.
  int64_t bytes;
  /// The shape as the module declares it, such as "[s0, 768]".
  const char *declared_shape;
} opweld_tensor_info;

OPWELD_API size_t opweld_module_input_count(const opweld_module *module);
OPWELD_API size_t opweld_module_output_count(const opweld_module *module);
/// How many independent run-time sizes and strides the module has. They are called s0, s1, ...
OPWELD_API size_t opweld_module_symbol_count(const opweld_module *module);
/// Null past the end.
OPWELD_API const opweld_tensor_info *opweld_module_input(const opweld_module *module, size_t index);
OPWELD_API const opweld_tensor_info *opweld_module_output(const opweld_module *module,
                                                          size_t index);

// Bindings

/// A module with its run-time sizes given values. Immutable. It keeps its module's code alive.
typedef struct opweld_binding opweld_binding;

/// What a caller has for an input. This struct is used in arrays, and so never grows.
typedef struct opweld_layout {
  opweld_dtype dtype;
  size_t rank;
  const int64_t *shape;
  /// In elements. Null means row-major.
  const int64_t *strides;
} opweld_layout;

/// Checks the inputs against the signature, and infers the outputs' shapes and the workspace.
OPWELD_API opweld_status opweld_bind(const opweld_module *module, const opweld_layout *inputs,
                                     size_t count, opweld_binding **binding);
/// The same from the symbols' values. A module of fixed sizes needs none.
OPWELD_API opweld_status opweld_bind_symbols(const opweld_module *module, const int64_t *symbols,
                                             size_t count, opweld_binding **binding);
/// Whether the binding also serves these inputs. Allocates nothing.
OPWELD_API int opweld_binding_fits(const opweld_binding *binding, const opweld_layout *inputs,
                                   size_t count);
OPWELD_API void opweld_binding_free(opweld_binding *binding);

/// For inputs that the caller will copy into place: the symbols' values from the types and shapes
/// alone, with strides as `opweld_pack_strides` chooses them. `symbols` has room for all. `labels`
/// is null, or has for each input null or a text, such as a node's name, to start errors about it.
OPWELD_API opweld_status opweld_infer_symbols(const opweld_module *module,
                                              const opweld_layout *inputs, size_t count,
                                              const char *const *labels, int64_t *symbols);
/// For a caller that chooses sizes before it has any tensors, as a tuner does. Replaces the symbols
/// that are only strides, so that each input is packed without overlap.
OPWELD_API opweld_status opweld_pack_strides(const opweld_module *module, int64_t *symbols,
                                             size_t count);

/// One value for each of the module's symbols.
OPWELD_API const int64_t *opweld_binding_symbols(const opweld_binding *binding, size_t *count);
/// As the module's, without `OPWELD_DYNAMIC`.
OPWELD_API const opweld_tensor_info *opweld_binding_input(const opweld_binding *binding,
                                                          size_t index);
OPWELD_API const opweld_tensor_info *opweld_binding_output(const opweld_binding *binding,
                                                           size_t index);
OPWELD_API size_t opweld_binding_workspace_bytes(const opweld_binding *binding);
/// The time of a launch, estimated as the bytes that a copy would move in it.
OPWELD_API int64_t opweld_binding_work(const opweld_binding *binding);

// Launching

#define OPWELD_WORKSPACE_ALIGNMENT 64
#define OPWELD_MAX_THREADS 1024

typedef void (*opweld_task)(void *context, int index);
/// Calls `task(context, i)` once for each i in [0, count), on any threads and in any order, and
/// returns when all have. The tasks never wait for each other.
typedef void (*opweld_parallel_for)(void *pool, int count, opweld_task task, void *context);

/// The CPUs that the process may use, by its affinity mask and its cgroups.
OPWELD_API int opweld_default_threads(void);
/// The `opweld_parallel_for` of the runtime's own threads. It ignores `pool`.
OPWELD_API void opweld_run_tasks(void *pool, int count, opweld_task task, void *context);

typedef struct opweld_launch_options {
  size_t size;
  /// The most threads to use. 0 means the CPUs that the process may use.
  int threads;
  /// Replaces the runtime's own threads, and receives `pool`.
  opweld_parallel_for parallel_for;
  void *pool;
  /// The `CUstream` that a GPU module's kernels are queued on.
  void *stream;
  /// Without it, a CPU module uses memory that the runtime keeps between launches, and a GPU
  /// module that needs some is refused.
  void *workspace;
  size_t workspace_bytes;
  /// If not null, a CPU module runs one kernel at a time, and adds the time of each to its entry.
  /// They are in the order of `opweld_explain`. Kernels past `kernel_count` are not timed.
  double *kernel_seconds;
  size_t kernel_count;
  /// A GPU module waits for the stream at each check on the data, such as that of an index's range.
  /// If this is not 0, it makes none, so that a CUDA graph can capture the launch.
  size_t skip_gpu_checks;
} opweld_launch_options;

/// One address for each input and each output; those of aliases and placeholders are ignored.
/// `options` may be null. On a GPU the addresses are the device's, and the kernels are only queued.
OPWELD_API opweld_status opweld_launch(const opweld_binding *binding, void *const *inputs,
                                       void *const *outputs, const opweld_launch_options *options);

// Devices

/// Memory and timing for a caller that has no framework to provide them. On a GPU it is the calling
/// thread's CUDA context, or else the first device's primary context, as for loading a module.
typedef struct opweld_device opweld_device;

OPWELD_API opweld_status opweld_device_open(opweld_target target, opweld_device **device);
OPWELD_API void opweld_device_free(opweld_device *device);
/// The GPU's model, or "host".
OPWELD_API const char *opweld_device_name(const opweld_device *device);

/// Uninitialised, and aligned as a workspace must be. On a GPU, 0 bytes give null.
OPWELD_API opweld_status opweld_device_allocate(const opweld_device *device, size_t bytes,
                                                void **address);
OPWELD_API void opweld_device_deallocate(const opweld_device *device, void *address);
/// Both follow the work on the default stream, and return when the bytes have arrived.
OPWELD_API opweld_status opweld_device_upload(const opweld_device *device, void *to,
                                              const void *from, size_t bytes);
OPWELD_API opweld_status opweld_device_download(const opweld_device *device, void *to,
                                                const void *from, size_t bytes);
/// Queues a copy within the device.
OPWELD_API opweld_status opweld_device_copy(const opweld_device *device, void *to, const void *from,
                                            size_t bytes, void *stream);
/// Waits for the stream, and reports the faults of its kernels.
OPWELD_API opweld_status opweld_device_synchronize(const opweld_device *device, void *stream);
/// The time, by the device's clock, of what `work` queues on the stream. If `work` fails, its
/// status and the thread's last error are passed on.
OPWELD_API opweld_status opweld_device_time(const opweld_device *device, void *stream,
                                            opweld_status (*work)(void *context), void *context,
                                            double *seconds);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif // OPWELD_RUNTIME_H
