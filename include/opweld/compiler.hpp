// Strings and results over "opweld/compiler.h", which says what each function does. C++17.

#ifndef OPWELD_COMPILER_HPP
#define OPWELD_COMPILER_HPP

#include "opweld/compiler.h"
#include "opweld/runtime.hpp"

#include <functional>

namespace opweld {
inline namespace v1 {

/// A JSON description, MLIR text, or a module's bytes. The content decides which.
struct Source {
  /// Starts every error message.
  std::string name;
  std::string text;
};

struct CompileOptions {
  opweld_target target = OPWELD_CPU;
  std::vector<std::string> archs = {};
  bool fuse = true;
  /// MLIR texts whose `gk` functions define further composite ops.
  std::vector<Source> ops = {};
  /// The cache folder, or "off". Empty means `OPWELD_CACHE`, or else the user's cache folder.
  std::string cache = {};
  /// Asked now and then on the calling thread. True ends the call with `OPWELD_INTERRUPTED`.
  std::function<bool()> interrupted = {};
  /// In the `gk` text of `emit`, each op ends in the source op that it came from.
  bool printOrigins = false;
};

struct ObjectFile {
  std::string object;
  std::string header;
};

namespace detail {

/// These two hold the C structs for the length of a call.
class PlainSource {
public:
  explicit PlainSource(const Source &source)
      : plain{source.name.empty() ? nullptr : source.name.c_str(), source.text.data(),
              source.text.size()} {}
  const opweld_source *get() const { return &plain; }

private:
  opweld_source plain;
};

class PlainOptions {
public:
  explicit PlainOptions(const CompileOptions &options) {
    for (const std::string &arch : options.archs)
      archs.push_back(arch.c_str());
    for (const Source &file : options.ops)
      ops.push_back(*PlainSource(file).get());
    plain.size = sizeof plain;
    plain.target = options.target;
    plain.archs = archs.data();
    plain.arch_count = archs.size();
    plain.no_fuse = !options.fuse;
    plain.ops = ops.data();
    plain.op_count = ops.size();
    plain.cache = options.cache.empty() ? nullptr : options.cache.c_str();
    plain.print_origins = options.printOrigins;
    plain.interrupted_context = const_cast<CompileOptions *>(&options);
    if (options.interrupted)
      plain.interrupted = [](void *given) noexcept -> int {
        return static_cast<const CompileOptions *>(given)->interrupted();
      };
  }
  const opweld_compile_options *get() const { return &plain; }

private:
  std::vector<const char *> archs;
  std::vector<opweld_source> ops;
  opweld_compile_options plain{};
};

class Text {
public:
  explicit Text(opweld_buffer *owned) : buffer(owned) {}
  std::string str() const {
    return {opweld_buffer_data(buffer.get()), opweld_buffer_size(buffer.get())};
  }

private:
  std::unique_ptr<opweld_buffer, Deleter<opweld_buffer_free>> buffer;
};

template <typename Function, typename... Arguments>
Result<std::string> text(Function function, Arguments... arguments) {
  Result<Text> made = make<Text, opweld_buffer>(function, arguments...);
  return made ? Result<std::string>(made->str()) : made.error();
}

template <typename Function, typename... Rest>
Result<std::string> ask(Function function, const Source &source, const CompileOptions &options,
                        Rest... rest) {
  return text(function, PlainSource(source).get(), PlainOptions(options).get(), rest...);
}

} // namespace detail

inline Status checkOptions(const CompileOptions &options) {
  return detail::statusOf(opweld_check_options(detail::PlainOptions(options).get()));
}

/// Holds whether there is such an op, or the error in `options`.
inline Result<bool> findOp(const std::string &name, const CompileOptions &options = {}) {
  int found = 0;
  Status status =
      detail::statusOf(opweld_find_op(name.c_str(), detail::PlainOptions(options).get(), &found));
  return status ? Result<bool>(found != 0) : status.error();
}

/// False for an error too.
inline bool hasOp(const std::string &name, const CompileOptions &options = {}) {
  return opweld_has_op(name.c_str(), detail::PlainOptions(options).get()) != 0;
}

/// Whether the graph would compile. Generates no code.
inline Status check(const Source &source, const CompileOptions &options = {}) {
  return detail::statusOf(
      opweld_check(detail::PlainSource(source).get(), detail::PlainOptions(options).get()));
}

inline Result<Module> compile(const Source &source, const CompileOptions &options = {}) {
  return detail::make<Module, opweld_module>(opweld_compile, detail::PlainSource(source).get(),
                                             detail::PlainOptions(options).get());
}

/// Compares a run with a float64 evaluation, op by op. `inputs` are host memory.
inline Status checkRun(const std::string &name, const Module &module, Span<int64_t> symbols,
                       Span<const void *> inputs, int threads = 0) {
  return detail::statusOf(opweld_check_run(name.c_str(), module.get(), symbols.data(),
                                           symbols.size(), inputs.data(), inputs.size(), threads));
}

inline Result<std::string> emit(const Source &source, opweld_stage stage,
                                const CompileOptions &options = {}) {
  return detail::ask(opweld_emit, source, options, stage);
}

inline Result<ObjectFile> emitObject(const Source &source, const std::string &name,
                                     const CompileOptions &options = {}) {
  opweld_buffer *object = nullptr;
  Result<detail::Text> header = detail::make<detail::Text, opweld_buffer>(
      opweld_emit_object, detail::PlainSource(source).get(), detail::PlainOptions(options).get(),
      name.c_str(), &object);
  if (!header)
    return header.error();
  return ObjectFile{detail::Text(object).str(), header->str()};
}

inline Result<std::string> expand(const Source &source, const CompileOptions &options = {}) {
  return detail::ask(opweld_expand, source, options);
}

inline Result<std::string> split(const Source &source, const CompileOptions &options = {}) {
  return detail::ask(opweld_split, source, options);
}

inline Result<std::string> explain(const Source &source,
                                   opweld_report_format format = OPWELD_REPORT_TEXT,
                                   const CompileOptions &options = {}, Span<int64_t> symbols = {}) {
  return detail::ask(opweld_explain, source, options, symbols.data(), symbols.size(), format);
}

inline Result<std::string> listOps(opweld_op_list list = OPWELD_OPS_TABLE,
                                   const CompileOptions &options = {}) {
  return detail::text(opweld_list_ops, detail::PlainOptions(options).get(), list);
}

inline Result<std::string> describeOp(const std::string &name, const CompileOptions &options = {}) {
  return detail::text(opweld_describe_op, name.c_str(), detail::PlainOptions(options).get());
}

/// Infers each op's outputs while the caller writes a description. For one thread at a time.
class Builder {
public:
  static Result<Builder> create(const std::string &name, const CompileOptions &options = {}) {
    return detail::make<Builder, opweld_builder>(opweld_builder_create, name.c_str(),
                                                 detail::PlainOptions(options).get());
  }

  /// Takes ownership.
  explicit Builder(opweld_builder *owned) : handle(owned) {}

  /// The JSON of an input or op, completed as the description must have it.
  Result<std::string> add(std::string_view step) {
    return detail::text(opweld_builder_add, handle.get(), step.data(), step.size());
  }

private:
  std::unique_ptr<opweld_builder, detail::Deleter<opweld_builder_free>> handle;
};

} // namespace v1
} // namespace opweld

#endif // OPWELD_COMPILER_HPP
