#include "opweld/compiler.h"
#include "python/native/Extension.h"
#include "python/native/LoadedModule.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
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

LoadedModule *compile(const Source &source, const Options &options) {
  opweld_source input = sourceOf(source);
  opweld_module *module = nullptr;
  options.run([&](auto *polled) { return opweld_compile(&input, polled, &module); });
  return new LoadedModule(module);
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

/// A step is quick, so it keeps the GIL, which lets one thread in at a time.
class Builder {
public:
  Builder(const nb::bytes &name, const Options &options) {
    check(opweld_builder_create(name.c_str(), options.get(), &handle));
  }
  Builder(const Builder &) = delete;
  Builder &operator=(const Builder &) = delete;
  ~Builder() { opweld_builder_free(handle); }

  nb::bytes add(const nb::bytes &step) {
    opweld_buffer *completed = nullptr;
    check(opweld_builder_add(handle, step.c_str(), step.size(), &completed));
    return takeOver(completed);
  }

private:
  opweld_builder *handle = nullptr;
};

} // namespace

void defineCompiler(nb::module_ &scope) {
  using namespace nb::literals;
  nb::class_<Options>(scope, "Options")
      .def(nb::init<int, std::vector<std::string>, bool, std::vector<Source>,
                    std::optional<nb::bytes>, nb::callable>(),
           "target"_a, "archs"_a, "fuse"_a, "ops"_a, "cache"_a.none(), "poll"_a);
  nb::class_<Builder>(scope, "Builder")
      .def(nb::init<const nb::bytes &, const Options &>())
      .def("add", &Builder::add);
  scope.attr("compiler_build") = opweld_compiler_build();
  scope.def("compile", compile);
  scope.def("check", checkSupport);
  scope.def("emit", emit);
  scope.def("explain", explain);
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

} // namespace opweld::python
