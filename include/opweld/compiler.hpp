// Strings and results over "opweld/compiler.h", which says what each function does. C++17.

#ifndef OPWELD_COMPILER_HPP
#define OPWELD_COMPILER_HPP

#include "opweld/compiler.h"
#include "opweld/runtime.hpp"

#include <functional>
#include <list>
#include <optional>

namespace opweld {
inline namespace v1 {

/// A JSON description, MLIR text, or a module's bytes. The content decides which.
struct Source {
  /// Starts every error message.
  std::string name;
  std::string text;
  /// Stands in for an empty `text`, which spares a copy of a large module. The caller keeps it.
  std::string_view borrowed = {};

  std::string_view bytes() const { return text.empty() ? borrowed : text; }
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
      : plain{source.name.empty() ? nullptr : source.name.c_str(), source.bytes().data(),
              source.bytes().size()} {}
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

/// `in` and `out` have an address for each of the binding's inputs and outputs.
inline Result<std::string> timeKernels(const Module &module, const Binding &binding,
                                       Span<const void *> in, Span<void *> out,
                                       opweld_report_format format = OPWELD_REPORT_TEXT,
                                       int threads = 0, double seconds = 1) {
  if (in.size() != binding.inputs().size() || out.size() != binding.outputs().size())
    return Error{"each input and output needs an address"};
  return detail::text(opweld_time_kernels, module.get(), binding.get(),
                      const_cast<void *const *>(in.data()), out.data(), threads, seconds, format);
}

inline Result<std::string> listOps(opweld_op_list list = OPWELD_OPS_TABLE,
                                   const CompileOptions &options = {}) {
  return detail::text(opweld_list_ops, detail::PlainOptions(options).get(), list);
}

inline Result<std::string> describeOp(const std::string &name, const CompileOptions &options = {}) {
  return detail::text(opweld_describe_op, name.c_str(), detail::PlainOptions(options).get());
}

/// Declares a value. Only an op's output may leave its type or shape open.
struct Tensor {
  /// Empty makes one up.
  std::string name = {};
  std::optional<opweld_dtype> dtype = {};
  std::optional<std::vector<opweld_size>> shape = {};
  /// In elements, and only for an input. Empty means row-major.
  std::vector<opweld_size> strides = {};
  std::string format = {};
};

/// A bool, a number, a text, or a list of literals.
class Literal {
public:
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Literal(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      scalar.kind = OPWELD_LITERAL_REAL;
      scalar.real = number;
    } else {
      scalar.integer = static_cast<int64_t>(number);
      bool isHuge = std::is_unsigned_v<T> && scalar.integer < 0;
      scalar.kind = isHuge ? OPWELD_LITERAL_UNSIGNED : OPWELD_LITERAL_INTEGER;
      scalar.kind = std::is_same_v<T, bool> ? OPWELD_LITERAL_BOOL : scalar.kind;
    }
  }
  Literal(std::string given) : text(std::move(given)) { scalar.kind = OPWELD_LITERAL_TEXT; }
  Literal(const char *given) : Literal(std::string(given)) {}
  template <typename T>
  Literal(const std::vector<T> &list) : items(list.begin(), list.end()) {
    scalar.kind = OPWELD_LITERAL_LIST;
  }

  /// The C struct, which points into this object and into `lists`.
  opweld_literal get(std::list<std::vector<opweld_literal>> &lists) const {
    opweld_literal plain = scalar;
    plain.text = text.c_str();
    std::vector<opweld_literal> &list = lists.emplace_back();
    for (const Literal &item : items)
      list.push_back(item.get(lists));
    plain.items = list.data();
    plain.item_count = list.size();
    return plain;
  }

private:
  opweld_literal scalar{};
  std::string text;
  std::vector<Literal> items;
};

/// A step of a `Builder`.
struct Op {
  std::string name;
  std::vector<opweld_value> operands = {};
  std::vector<std::pair<std::string, Literal>> attrs = {};
  /// The first few, as far as they are not to be inferred.
  std::vector<Tensor> outputs = {};
  /// For the first few operands, a format to take each in, or else nothing.
  std::vector<std::string> formats = {};
  std::string origin = {};
  std::string place = {};
};

/// What a `Builder` finishes. Many threads may compile it at once.
class Graph {
public:
  /// Takes ownership.
  explicit Graph(opweld_graph *owned) : handle(owned) {}
  const opweld_graph *get() const { return handle.get(); }

  /// Its description, for `check`, `explain`, `split` and the like.
  Source source() const {
    const opweld_source *plain = opweld_graph_source(get());
    return {plain->name, {static_cast<const char *>(plain->data), plain->size}};
  }

private:
  std::unique_ptr<opweld_graph, detail::Deleter<opweld_graph_free>> handle;
};

inline Result<Module> compileGraph(const Graph &graph, const CompileOptions &options = {}) {
  return detail::make<Module, opweld_module>(opweld_compile_graph, graph.get(),
                                             detail::PlainOptions(options).get());
}

/// Takes a graph step by step. A refused step leaves it as it was. For one thread at a time.
class Builder {
public:
  static Result<Builder> create(const std::string &name, const CompileOptions &options = {}) {
    return detail::make<Builder, opweld_builder>(opweld_builder_create, name.c_str(),
                                                 detail::PlainOptions(options).get());
  }

  /// Takes ownership.
  explicit Builder(opweld_builder *owned) : handle(owned) {}

  Result<opweld_size> symbol(const std::string &name) {
    return step<opweld_size>(opweld_builder_symbol, name.c_str());
  }
  Result<opweld_size> formula(opweld_size_operator op, opweld_size left, opweld_size right) {
    return step<opweld_size>(opweld_builder_formula, op, left, right);
  }
  Result<opweld_value> input(const Tensor &tensor) {
    Result<opweld_tensor> plain = plainTensor(tensor);
    return plain ? step<opweld_value>(opweld_builder_input, &*plain) : plain.error();
  }
  Status sizeInput(const std::string &name, opweld_size size) {
    return detail::statusOf(opweld_builder_size_input(handle.get(), unlessEmpty(name), size));
  }
  Result<opweld_value> constant(const Tensor &tensor, const void *data, size_t bytes) {
    Result<opweld_tensor> plain = plainTensor(tensor);
    return plain ? step<opweld_value>(opweld_builder_constant, &*plain, data, bytes)
                 : plain.error();
  }
  Result<opweld_value> parameter(const Tensor &tensor, const void *data, size_t bytes) {
    Result<opweld_tensor> plain = plainTensor(tensor);
    return plain ? step<opweld_value>(opweld_builder_parameter, &*plain, data, bytes)
                 : plain.error();
  }
  Result<opweld_value> number(const Literal &number) {
    std::list<std::vector<opweld_literal>> lists;
    opweld_literal plain = number.get(lists);
    return step<opweld_value>(opweld_builder_number, &plain);
  }
  /// Gives its outputs.
  Result<std::vector<opweld_value>> op(const Op &op);
  Status forbid(opweld_value condition, const std::string &message) {
    return detail::statusOf(opweld_builder_forbid(handle.get(), condition, message.c_str()));
  }
  Status require(opweld_size low, opweld_size high, const std::string &message) {
    return detail::statusOf(opweld_builder_require(handle.get(), low, high, message.c_str()));
  }
  /// The JSON of an input or op, completed as the description must have it.
  Result<std::string> add(std::string_view step) {
    return detail::text(opweld_builder_add, handle.get(), step.data(), step.size());
  }
  Result<Graph> finish(Span<opweld_result> results) {
    return detail::make<Graph, opweld_graph>(opweld_builder_finish, handle.get(), results.data(),
                                             results.size());
  }

  Result<std::string> text(Span<opweld_result> results) {
    return detail::text(opweld_builder_text, handle.get(), results.data(), results.size());
  }

  /// These two may give null, and else something that lives as long as the builder.
  const opweld_tensor *tensor(opweld_value value) const {
    return opweld_builder_tensor(handle.get(), value);
  }
  const char *sizeName(opweld_size size) const {
    return opweld_builder_size_name(handle.get(), size);
  }

private:
  template <typename T, typename Function, typename... Arguments>
  Result<T> step(Function function, Arguments... arguments) {
    T made{};
    Status status = detail::statusOf(function(handle.get(), arguments..., &made));
    return status ? Result<T>(made) : status.error();
  }

  static const char *unlessEmpty(const std::string &text) {
    return text.empty() ? nullptr : text.c_str();
  }

  static Result<opweld_tensor> plainTensor(const Tensor &tensor) {
    size_t rank = tensor.shape ? tensor.shape->size() : 0;
    if (!tensor.strides.empty() && tensor.strides.size() != rank)
      return Error{"a tensor needs one stride for each axis, or none"};
    return opweld_tensor{unlessEmpty(tensor.name),
                         tensor.dtype.value_or(OPWELD_FLOAT32),
                         rank,
                         tensor.shape ? tensor.shape->data() : nullptr,
                         tensor.strides.empty() ? nullptr : tensor.strides.data(),
                         unlessEmpty(tensor.format),
                         (tensor.dtype ? 0 : OPWELD_INFER_DTYPE) |
                             (tensor.shape ? 0 : OPWELD_INFER_SHAPE)};
  }

  std::unique_ptr<opweld_builder, detail::Deleter<opweld_builder_free>> handle;
};

inline Result<std::vector<opweld_value>> Builder::op(const Op &op) {
  std::list<std::vector<opweld_literal>> lists;
  std::vector<opweld_attr> attrs;
  attrs.reserve(op.attrs.size());
  for (const auto &[name, value] : op.attrs)
    attrs.push_back({name.c_str(), value.get(lists)});
  std::vector<opweld_tensor> outputs;
  for (const Tensor &output : op.outputs) {
    Result<opweld_tensor> plain = plainTensor(output);
    if (!plain)
      return plain.error();
    outputs.push_back(*plain);
  }
  std::vector<const char *> formats(op.operands.size());
  for (size_t k = 0; k < formats.size() && k < op.formats.size(); ++k)
    formats[k] = unlessEmpty(op.formats[k]);

  opweld_op plain{sizeof plain,   op.name.c_str(),   op.operands.data(), op.operands.size(),
                  formats.data(), attrs.data(),      attrs.size(),       outputs.data(),
                  outputs.size(), op.origin.c_str(), op.place.c_str()};
  opweld_value first = 0;
  Result<size_t> count = step<size_t>(opweld_builder_op, &plain, &first);
  if (!count)
    return count.error();
  std::vector<opweld_value> values(*count);
  for (opweld_value &value : values)
    value = first++;
  return values;
}

} // namespace v1
} // namespace opweld

#endif // OPWELD_COMPILER_HPP
