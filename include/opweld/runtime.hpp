// Owning handles and results over "opweld/runtime.h", which says what each function does. C++17.

#ifndef OPWELD_RUNTIME_HPP
#define OPWELD_RUNTIME_HPP

#include "opweld/runtime.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace opweld {
/// Keeps these names apart from the libraries' own, and from those of a later version.
inline namespace v1 {

struct Error {
  std::string message;
  opweld_status status = OPWELD_INVALID;
};

/// What `Result::value` throws. Nothing else here throws, except for `std::bad_alloc`.
class Exception : public std::runtime_error {
public:
  explicit Exception(const Error &error) : std::runtime_error(error.message), code(error.status) {}
  opweld_status status() const { return code; }

private:
  opweld_status code;
};

/// A `T`, or the reason why there is none. Test it and use `*`, or call `value`.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T made) : state(std::in_place_index<1>, std::move(made)) {}
  Result(Error failure) : state(std::in_place_index<0>, std::move(failure)) {}

  explicit operator bool() const { return state.index() != 0; }
  const Error &error() const { return *std::get_if<0>(&state); }
  T *operator->() { return std::get_if<1>(&state); }
  const T *operator->() const { return std::get_if<1>(&state); }
  T &operator*() { return *operator->(); }
  const T &operator*() const { return *operator->(); }

  /// Throws `Exception` after a failure, or aborts in a program built without exceptions.
  T &value() & { return require(), **this; }
  const T &value() const & { return require(), **this; }
  T value() && { return require(), std::move(**this); }

private:
  void require() const {
    if (*this)
      return;
#ifdef __cpp_exceptions
    throw Exception(error());
#else
    std::abort();
#endif
  }

  std::variant<Error, T> state;
};

struct Success {};
using Status = Result<Success>;

/// A view of read-only elements: a container's, or a braced list's for the length of a call.
template <typename T>
class Span {
public:
  Span() = default;
  Span(const T *elements, size_t length) : first(elements), count(length) {}
  Span(const std::initializer_list<T> &list) : Span(std::data(list), list.size()) {}
  template <typename Range, typename = std::enable_if_t<std::is_convertible_v<
                                decltype(std::data(std::declval<const Range &>())), const T *>>>
  Span(const Range &range) : Span(std::data(range), std::size(range)) {}

  const T *data() const { return first; }
  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  const T *begin() const { return first; }
  const T *end() const { return first + count; }
  const T &operator[](size_t index) const { return first[index]; }

private:
  const T *first = nullptr;
  size_t count = 0;
};

/// An input or output. Its views live as long as the module or binding that gave it.
struct TensorInfo {
  std::string_view name;
  opweld_dtype dtype = OPWELD_FLOAT32;
  opweld_role role = OPWELD_READ;
  /// For an alias, the number of the input.
  size_t input = 0;
  Span<int64_t> shape;
  Span<int64_t> strides;
  int64_t bytes = 0;
  std::string_view declaredShape;
};

namespace detail {

template <auto Free>
struct Deleter {
  template <typename T>
  void operator()(T *handle) const {
    Free(handle);
  }
};

inline Status statusOf(opweld_status status) {
  return status == OPWELD_OK ? Status(Success{}) : Error{opweld_last_error(), status};
}

/// Calls a C function whose last parameter receives a handle, and gives that to an `Owner`.
template <typename Owner, typename Handle, typename Function, typename... Arguments>
Result<Owner> make(Function function, Arguments... arguments) {
  Handle *handle = nullptr;
  if (Status status = statusOf(function(arguments..., &handle)); !status)
    return status.error();
  return Owner(handle);
}

template <typename Handle, typename Function>
std::vector<TensorInfo> infosOf(const Handle *handle, Function function) {
  std::vector<TensorInfo> infos;
  while (const opweld_tensor_info *info = function(handle, infos.size())) {
    Span<int64_t> shape(info->shape, info->rank);
    Span<int64_t> strides(info->strides, info->rank);
    infos.push_back({info->name, info->dtype, info->role, info->input, shape, strides, info->bytes,
                     info->declared_shape});
  }
  return infos;
}

/// Allocates only for more than `Few` elements.
template <typename T, size_t Few>
class SmallArray {
public:
  explicit SmallArray(size_t count) : many(count > Few ? count : 0) {}
  T *data() { return many.empty() ? few.data() : many.data(); }
  const T *data() const { return many.empty() ? few.data() : many.data(); }

private:
  std::array<T, Few> few{};
  std::vector<T> many;
};

} // namespace detail

/// What a caller has for an input. It holds copies of the shape and the strides, and allocates only
/// for more than 8 axes.
class Layout {
public:
  /// `strides` has one for each axis, in elements, or is null for row-major.
  Layout(opweld_dtype dtype, Span<int64_t> shape, const int64_t *strides = nullptr)
      : dtype(dtype), isStrided(strides != nullptr), rank(shape.size()), numbers(2 * rank) {
    std::copy_n(shape.data(), rank, numbers.data());
    if (strides)
      std::copy_n(strides, rank, numbers.data() + rank);
  }

  /// Points into this layout.
  opweld_layout get() const {
    return {dtype, rank, numbers.data(), isStrided ? numbers.data() + rank : nullptr};
  }

private:
  opweld_dtype dtype;
  bool isStrided;
  size_t rank;
  detail::SmallArray<int64_t, 16> numbers;
};

inline Layout layout(opweld_dtype dtype, Span<int64_t> shape, const int64_t *strides = nullptr) {
  return {dtype, shape, strides};
}

/// For an input whose role is `OPWELD_SIZE`.
inline Layout sizeLayout(int64_t number) { return {OPWELD_INT64, {&number, 1}}; }

namespace detail {

inline SmallArray<opweld_layout, 16> plainLayouts(Span<Layout> layouts) {
  SmallArray<opweld_layout, 16> plain(layouts.size());
  for (size_t i = 0; i < layouts.size(); ++i)
    plain.data()[i] = layouts[i].get();
  return plain;
}

} // namespace detail

struct LoadOptions {
  /// One of the module's architectures. Empty means the best that this machine runs.
  std::string arch = {};
  /// The most threads that check and prepare the weights. 0 means as for a launch.
  size_t threads = 0;
};

struct LaunchOptions {
  int threads = 0;
  opweld_parallel_for parallelFor = nullptr;
  void *pool = nullptr;
  void *stream = nullptr;
  void *workspace = nullptr;
  size_t workspaceBytes = 0;
  bool skipGpuChecks = false;

  /// `own(count, task)` must call `task(i)` for each i in [0, count), and return when all have.
  template <typename Pool>
  void usePool(Pool &own) {
    pool = const_cast<std::remove_const_t<Pool> *>(&own);
    parallelFor = [](void *self, int count, opweld_task task, void *context) {
      (*static_cast<Pool *>(self))(count, [task, context](int index) { task(context, index); });
    };
  }
};

/// A module with its run-time sizes given values. It keeps the module's code alive.
class Binding {
public:
  /// Takes ownership.
  explicit Binding(opweld_binding *owned)
      : handle(owned), inputInfos(detail::infosOf(owned, opweld_binding_input)),
        outputInfos(detail::infosOf(owned, opweld_binding_output)) {}
  const opweld_binding *get() const { return handle.get(); }

  const std::vector<TensorInfo> &inputs() const { return inputInfos; }
  const std::vector<TensorInfo> &outputs() const { return outputInfos; }
  Span<int64_t> symbols() const {
    size_t count = 0;
    const int64_t *values = opweld_binding_symbols(get(), &count);
    return {values, count};
  }
  size_t workspaceBytes() const { return opweld_binding_workspace_bytes(get()); }
  int64_t work() const { return opweld_binding_work(get()); }

  /// Allocates only for more than 16 inputs.
  bool fits(Span<Layout> layouts) const {
    return opweld_binding_fits(get(), detail::plainLayouts(layouts).data(), layouts.size()) != 0;
  }

  /// An input whose role is `OPWELD_UPDATED` is written.
  Status launch(Span<const void *> in, Span<void *> out, const LaunchOptions &options = {}) const {
    if (in.size() != inputInfos.size() || out.size() != outputInfos.size())
      return Error{"found " + counts(in.size(), out.size()) + ", expected " +
                   counts(inputInfos.size(), outputInfos.size())};
    opweld_launch_options plain{};
    plain.size = sizeof plain;
    plain.threads = options.threads;
    plain.parallel_for = options.parallelFor;
    plain.pool = options.pool;
    plain.stream = options.stream;
    plain.workspace = options.workspace;
    plain.workspace_bytes = options.workspaceBytes;
    plain.skip_gpu_checks = options.skipGpuChecks;
    return detail::statusOf(
        opweld_launch(get(), const_cast<void *const *>(in.data()), out.data(), &plain));
  }

private:
  static std::string counts(size_t in, size_t out) {
    return std::to_string(in) + " inputs and " + std::to_string(out) + " outputs";
  }

  std::unique_ptr<opweld_binding, detail::Deleter<opweld_binding_free>> handle;
  std::vector<TensorInfo> inputInfos;
  std::vector<TensorInfo> outputInfos;
};

class Module {
public:
  static Result<Module> load(std::string_view bytes, const LoadOptions &options = {}) {
    return open(opweld_module_load, options, bytes.data(), bytes.size());
  }
  static Result<Module> loadFile(const std::string &path, const LoadOptions &options = {}) {
    return open(opweld_module_load_file, options, path.c_str());
  }
  /// Loads no code, so it serves on any machine, for everything but a launch.
  static Result<Module> inspect(std::string_view bytes, const LoadOptions &options = {}) {
    return open(opweld_module_inspect, options, bytes.data(), bytes.size());
  }
  static Result<Module> inspectFile(const std::string &path, const LoadOptions &options = {}) {
    return open(opweld_module_inspect_file, options, path.c_str());
  }

  /// Takes ownership.
  explicit Module(opweld_module *owned)
      : handle(owned), inputInfos(detail::infosOf(owned, opweld_module_input)),
        outputInfos(detail::infosOf(owned, opweld_module_output)) {}
  const opweld_module *get() const { return handle.get(); }

  Status save(const std::string &path) const {
    return detail::statusOf(opweld_module_save(get(), path.c_str()));
  }
  std::string_view bytes() const { return viewOf(opweld_module_bytes); }
  std::string_view source() const { return viewOf(opweld_module_source); }
  std::string_view name() const { return opweld_module_name(get()); }
  opweld_target target() const { return opweld_module_target(get()); }
  std::string_view arch() const { return opweld_module_arch(get()); }
  const std::vector<TensorInfo> &inputs() const { return inputInfos; }
  const std::vector<TensorInfo> &outputs() const { return outputInfos; }
  size_t symbolCount() const { return opweld_module_symbol_count(get()); }
  size_t weightBytes() const { return opweld_module_weight_bytes(get()); }

  Result<Binding> bind(Span<Layout> layouts) const {
    return detail::make<Binding, opweld_binding>(
        opweld_bind, get(), detail::plainLayouts(layouts).data(), layouts.size());
  }
  /// A module of fixed sizes needs no symbols.
  Result<Binding> bindSymbols(Span<int64_t> symbols = {}) const {
    return detail::make<Binding, opweld_binding>(opweld_bind_symbols, get(), symbols.data(),
                                                 symbols.size());
  }

  /// From the types and shapes alone, for inputs that will be copied into place.
  Result<std::vector<int64_t>> inferSymbols(Span<Layout> layouts,
                                            const char *const *labels = nullptr) const {
    std::vector<int64_t> symbols(symbolCount());
    Status status = detail::statusOf(opweld_infer_symbols(
        get(), detail::plainLayouts(layouts).data(), layouts.size(), labels, symbols.data()));
    return status ? Result<std::vector<int64_t>>(std::move(symbols)) : status.error();
  }
  Status packStrides(std::vector<int64_t> &symbols) const {
    return detail::statusOf(opweld_pack_strides(get(), symbols.data(), symbols.size()));
  }

private:
  template <typename Function, typename... Arguments>
  static Result<Module> open(Function function, const LoadOptions &options, Arguments... from) {
    opweld_load_options plain{};
    plain.size = sizeof plain;
    plain.arch = options.arch.empty() ? nullptr : options.arch.c_str();
    plain.threads = options.threads;
    return detail::make<Module, opweld_module>(function, from..., &plain);
  }

  std::string_view viewOf(const void *(*function)(const opweld_module *, size_t *)) const {
    size_t size = 0;
    const void *data = function(get(), &size);
    return {static_cast<const char *>(data), size};
  }

  std::unique_ptr<opweld_module, detail::Deleter<opweld_module_free>> handle;
  std::vector<TensorInfo> inputInfos;
  std::vector<TensorInfo> outputInfos;
};

/// Memory and timing for a caller that has no framework to provide them. Copies share the device.
class Device {
public:
  struct Deallocate {
    std::shared_ptr<const opweld_device> device;
    void operator()(void *address) const { opweld_device_deallocate(device.get(), address); }
  };
  using Buffer = std::unique_ptr<void, Deallocate>;

  static Result<Device> open(opweld_target target) {
    return detail::make<Device, opweld_device>(opweld_device_open, target);
  }

  /// Takes ownership.
  explicit Device(opweld_device *owned) : handle(owned, opweld_device_free) {}
  const opweld_device *get() const { return handle.get(); }
  std::string_view name() const { return opweld_device_name(get()); }

  Result<Buffer> allocate(size_t bytes) const {
    void *address = nullptr;
    Status status = detail::statusOf(opweld_device_allocate(get(), bytes, &address));
    return status ? Result<Buffer>(Buffer(address, Deallocate{handle})) : status.error();
  }
  Status upload(void *to, const void *from, size_t bytes) const {
    return detail::statusOf(opweld_device_upload(get(), to, from, bytes));
  }
  Status download(void *to, const void *from, size_t bytes) const {
    return detail::statusOf(opweld_device_download(get(), to, from, bytes));
  }
  Status copy(void *to, const void *from, size_t bytes, void *stream = nullptr) const {
    return detail::statusOf(opweld_device_copy(get(), to, from, bytes, stream));
  }
  Status synchronize(void *stream = nullptr) const {
    return detail::statusOf(opweld_device_synchronize(get(), stream));
  }

  /// The seconds taken by what `work()` queues on the stream. It returns a `Status`.
  template <typename Work>
  Result<double> time(Work work, void *stream = nullptr) const {
    auto call = [](void *self) {
      Status done = (*static_cast<Work *>(self))();
      if (!done)
        opweld_set_last_error(done.error().message.c_str());
      return done ? OPWELD_OK : done.error().status;
    };
    double seconds = 0;
    Status status = detail::statusOf(opweld_device_time(get(), stream, call, &work, &seconds));
    return status ? Result<double>(seconds) : status.error();
  }

private:
  std::shared_ptr<const opweld_device> handle;
};

} // namespace v1
} // namespace opweld

#endif // OPWELD_RUNTIME_HPP
