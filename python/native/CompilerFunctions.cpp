// `opweld._compiler`. It is an extension of its own, so that a process that only runs modules does
// not load the compiler's library.

#include "opweld/compiler.hpp"
#include "python/native/LoadedModule.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace opweld::python {
namespace {

/// A name and a content.
using Source = std::pair<nb::bytes, nb::bytes>;

opweld_source sourceOf(const Source &source) {
  return {source.first.size() == 0 ? nullptr : source.first.c_str(), source.second.data(),
          source.second.size()};
}

/// Stands for a compilation's time without the GIL, in which it calls back into Python.
struct Poller {
  static int raises(void *context) {
    Poller &self = *static_cast<Poller *>(context);
    return self.gil.withGil([&] {
      PyObject *result = PyErr_CheckSignals() == 0 ? PyObject_CallNoArgs(self.function) : nullptr;
      Py_XDECREF(result);
      return result == nullptr;
    });
  }

  PyObject *function;
  ReleasedGil gil;
};

/// Owns what the C struct points at.
class Options {
public:
  Options(int target, std::vector<std::string> archs, bool fuse, std::vector<Source> ops,
          std::optional<nb::bytes> cache, nb::callable poll)
      : archs(std::move(archs)), ops(std::move(ops)), cache(std::move(cache)),
        poll(std::move(poll)) {
    for (const std::string &arch : this->archs)
      archNames.push_back(arch.c_str());
    for (const Source &file : this->ops)
      opSources.push_back(sourceOf(file));
    options = {.size = sizeof(options),
               .target = static_cast<opweld_target>(target),
               .archs = archNames.data(),
               .arch_count = archNames.size(),
               .no_fuse = !fuse,
               .ops = opSources.data(),
               .op_count = opSources.size(),
               .cache = this->cache ? this->cache->c_str() : nullptr};
  }
  Options(const Options &) = delete;
  Options &operator=(const Options &) = delete;

  const opweld_compile_options *get() const { return &options; }

  /// Calls `work(options)` without the GIL. An exception from `poll`, or from a signal's handler,
  /// interrupts it and is raised here.
  template <typename Work>
  void run(Work work) const {
    opweld_status status = [&] {
      Poller poller{poll.ptr()};
      opweld_compile_options polled = options;
      polled.interrupted = Poller::raises;
      polled.interrupted_context = &poller;
      return work(&polled);
    }();
    if (PyErr_Occurred())
      nb::raise_python_error();
    check(status);
  }

private:
  std::vector<std::string> archs;
  std::vector<Source> ops;
  std::optional<nb::bytes> cache;
  nb::callable poll;
  std::vector<const char *> archNames;
  std::vector<opweld_source> opSources;
  opweld_compile_options options = {};
};

nb::bytes takeOver(opweld_buffer *buffer) {
  std::unique_ptr<opweld_buffer, decltype(&opweld_buffer_free)> owner(buffer, opweld_buffer_free);
  return nb::bytes(opweld_buffer_data(buffer), opweld_buffer_size(buffer));
}

/// Calls `function(arguments..., &buffer)`.
template <typename Function, typename... Arguments>
nb::bytes produce(Function function, Arguments... arguments) {
  opweld_buffer *buffer = nullptr;
  checkWithoutGil([&] { return function(arguments..., &buffer); });
  return takeOver(buffer);
}

template <auto function, typename... Rest>
nb::bytes transform(const Source &source, const Options &options, Rest... rest) {
  opweld_source input = sourceOf(source);
  opweld_buffer *buffer = nullptr;
  options.run([&](auto *polled) { return function(&input, polled, rest..., &buffer); });
  return takeOver(buffer);
}

/// `opweld._native` takes the module over.
nb::object loaded(opweld_module *module) { return nb::type<LoadedModule>()(nb::capsule(module)); }

nb::object compile(const Source &source, const Options &options) {
  opweld_source input = sourceOf(source);
  opweld_module *module = nullptr;
  options.run([&](auto *polled) { return opweld_compile(&input, polled, &module); });
  return loaded(module);
}

void checkSupport(const Source &source, const Options &options) {
  opweld_source input = sourceOf(source);
  options.run([&](auto *polled) { return opweld_check(&input, polled); });
}

nb::bytes emit(const Source &source, const Options &options, int stage) {
  return transform<opweld_emit>(source, options, static_cast<opweld_stage>(stage));
}

nb::bytes explain(const Source &source, const Options &options, const std::vector<int64_t> &symbols,
                  int format) {
  return transform<opweld_explain>(source, options, symbols.data(), symbols.size(),
                                   static_cast<opweld_report_format>(format));
}

nb::bytes explainLoaded(const LoadedModule &module, const Options &options,
                        const std::vector<int64_t> &symbols, int format) {
  opweld_source input{};
  input.data = opweld_module_bytes(module.get(), &input.size);
  opweld_buffer *buffer = nullptr;
  options.run([&](auto *polled) {
    return opweld_explain(&input, polled, symbols.data(), symbols.size(),
                          static_cast<opweld_report_format>(format), &buffer);
  });
  return takeOver(buffer);
}

nb::bytes timeKernels(const LoadedModule &module, const Binding &binding,
                      const std::vector<uintptr_t> &inputs, const std::vector<uintptr_t> &outputs,
                      int threads, double seconds, int format) {
  if (inputs.size() != binding.inputs.size() || outputs.size() != binding.outputs.size())
    fail(OPWELD_INVALID, "a launch takes one address for each input and each output");
  return produce(opweld_time_kernels, module.get(), binding.get(),
                 reinterpret_cast<void *const *>(inputs.data()),
                 reinterpret_cast<void *const *>(outputs.data()), threads, seconds,
                 static_cast<opweld_report_format>(format));
}

nb::object compileBuilt(const Graph &graph, const Options &options) {
  opweld_module *module = nullptr;
  options.run([&](auto *polled) { return opweld_compile_graph(graph.get(), polled, &module); });
  return loaded(module);
}

template <typename T>
T valueOf(Result<T> result) {
  if (!result)
    fail(result.error().status, result.error().message.c_str());
  return std::move(*result);
}

/// Takes a bool, an int of 64 bits, a float, a string, or a list or tuple of those.
Literal literalOf(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value))
    return nb::cast<bool>(value);
  if (nb::isinstance<nb::float_>(value))
    return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value))
    return nb::cast<std::string>(value);
  if (int64_t number = 0; nb::isinstance<nb::int_>(value))
    return nb::try_cast(value, number) ? Literal(number) : Literal(nb::cast<uint64_t>(value));
  std::vector<Literal> items;
  for (nb::handle item : value)
    items.push_back(literalOf(item));
  return items;
}

/// The name, type, shape and format, each of which may be left open.
using Declaration = std::tuple<std::string, std::optional<std::string>,
                               std::optional<std::vector<opweld_size>>, std::string>;

Tensor tensorOf(const Declaration &declaration, std::vector<opweld_size> strides = {}) {
  const auto &[name, type, shape, format] = declaration;
  Tensor tensor{name, std::nullopt, shape, std::move(strides), format};
  for (int k = 0; const char *known = opweld_dtype_name(static_cast<opweld_dtype>(k)); ++k)
    if (type == known)
      tensor.dtype = static_cast<opweld_dtype>(k);
  if (type && !tensor.dtype)
    fail(OPWELD_UNSUPPORTED, ("unknown data_type \"" + *type +
                              "\"; expected bool, float16, bfloat16, float32, float64, int8 to "
                              "int64, uint8 to uint64, complex64 or complex128")
                                 .c_str());
  return tensor;
}

std::vector<opweld_value> addOp(Builder &builder, std::string name,
                                std::vector<opweld_value> operands, const nb::dict &attrs,
                                const std::vector<Declaration> &outputs,
                                std::vector<std::string> formats, std::string origin,
                                std::string place) {
  Op op{std::move(name),   std::move(operands), {}, {}, std::move(formats),
        std::move(origin), std::move(place)};
  for (auto [key, value] : attrs)
    op.attrs.emplace_back(nb::cast<std::string>(key), literalOf(value));
  for (const Declaration &output : outputs)
    op.outputs.push_back(tensorOf(output));
  return valueOf(builder.op(op));
}

nb::tuple describeValue(const Builder &builder, opweld_value value) {
  const opweld_tensor *tensor = builder.tensor(value);
  if (!tensor)
    fail(OPWELD_INVALID, "the value is no tensor of this builder");
  nb::list shape;
  for (opweld_size size : Span(tensor->shape, tensor->rank))
    shape.append(size >= 0 ? nb::cast(size) : nb::cast(builder.sizeName(size)));
  return nb::make_tuple(tensor->name, opweld_dtype_name(tensor->dtype), nb::tuple(shape));
}

opweld_value addParameter(Builder &builder, const Declaration &tensor, nb::handle data) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(data.ptr(), &buffer, PyBUF_SIMPLE) != 0)
    nb::raise_python_error();
  std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> owner(&buffer, PyBuffer_Release);
  return valueOf(builder.parameter(tensorOf(tensor), buffer.buf, buffer.len));
}

/// Each has a value, a name, and the input that it overwrites.
using Results = std::vector<std::tuple<opweld_value, std::string, opweld_value>>;

std::vector<opweld_result> resultsOf(const Results &given) {
  std::vector<opweld_result> results;
  results.reserve(given.size());
  for (const auto &[value, name, target] : given)
    results.push_back({value, name.empty() ? nullptr : name.c_str(), target});
  return results;
}

Graph finish(Builder &builder, const Results &given) {
  return valueOf(builder.finish(resultsOf(given)));
}

nb::bytes textOf(Builder &builder, const Results &given) {
  std::string text = valueOf(builder.text(resultsOf(given)));
  return nb::bytes(text.data(), text.size());
}

/// A step is quick, so it keeps the GIL, which lets one thread in at a time.
void defineBuilder(nb::module_ &scope) {
  using namespace nb::literals;
  nb::class_<Graph>(scope, "Graph").def_prop_ro("source", [](const Graph &graph) {
    const opweld_source *source = opweld_graph_source(graph.get());
    return nb::bytes(source->data, source->size);
  });
  nb::class_<Builder>(scope, "Builder")
      .def("__init__",
           [](Builder *self, const char *name, const Options &options) {
             opweld_builder *handle = nullptr;
             check(opweld_builder_create(name, options.get(), &handle));
             new (self) Builder(handle);
           })
      .def("symbol", [](Builder &self, const char *name) { return valueOf(self.symbol(name)); })
      .def("formula",
           [](Builder &self, int op, opweld_size left, opweld_size right) {
             return valueOf(self.formula(static_cast<opweld_size_operator>(op), left, right));
           })
      .def("size_name", &Builder::sizeName)
      .def("input",
           [](Builder &self, const Declaration &tensor, std::vector<opweld_size> strides) {
             return valueOf(self.input(tensorOf(tensor, std::move(strides))));
           })
      .def("constant",
           [](Builder &self, const Declaration &tensor, const nb::bytes &data) {
             return valueOf(self.constant(tensorOf(tensor), data.data(), data.size()));
           })
      .def("parameter", addParameter)
      .def("number",
           [](Builder &self, nb::handle number) { return valueOf(self.number(literalOf(number))); })
      .def("size_input", [](Builder &self, const char *name,
                            opweld_size size) { valueOf(self.sizeInput(name, size)); })
      .def("forbid", [](Builder &self, opweld_value condition,
                        const char *message) { valueOf(self.forbid(condition, message)); })
      .def("require", [](Builder &self, opweld_size low, opweld_size high,
                         const char *message) { valueOf(self.require(low, high, message)); })
      .def("op", addOp, "name"_a, "operands"_a, "attrs"_a, "outputs"_a, "formats"_a, "origin"_a,
           "place"_a = "")
      .def("describe", describeValue)
      .def("text", textOf)
      .def("finish", finish);
}

void defineCompiler(nb::module_ &scope) {
  using namespace nb::literals;
  nb::class_<Options>(scope, "Options")
      .def(nb::init<int, std::vector<std::string>, bool, std::vector<Source>,
                    std::optional<nb::bytes>, nb::callable>(),
           "target"_a, "archs"_a, "fuse"_a, "ops"_a, "cache"_a.none(), "poll"_a);
  defineBuilder(scope);
  scope.attr("compiler_build") = opweld_compiler_build();
  scope.def("compile", compile);
  scope.def("compile", compileBuilt);
  scope.def("check", checkSupport);
  scope.def("emit", emit);
  scope.def("explain", explain);
  scope.def("explain", explainLoaded);
  scope.def("time_kernels", timeKernels);
  scope.def("expand", transform<opweld_expand>);
  scope.def("split", transform<opweld_split>);
  scope.def("describe_op", [](const char *name, const Options &options) {
    return produce(opweld_describe_op, name, options.get());
  });
  scope.def("expandable_ops", [](const Options &options) {
    return produce(opweld_list_ops, options.get(), OPWELD_OPS_EXPANDABLE);
  });
  scope.def("ops_as_json", [](const Options &options) {
    return produce(opweld_list_ops, options.get(), OPWELD_OPS_JSON);
  });
}

} // namespace
} // namespace opweld::python

// NOLINTNEXTLINE: the macro takes the module by value.
NB_MODULE(_compiler, scope) { opweld::python::defineCompiler(scope); }
