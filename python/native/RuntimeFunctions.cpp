#include "python/native/Callable.h"
#include "python/native/DirectCall.h"
#include "python/native/Extension.h"
#include "python/native/OpenMp.h"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cfenv>

namespace opweld::python {
namespace {

using namespace nb::literals;
using Numbers = std::vector<int64_t>;

nb::object tupleOf(const int64_t *numbers, size_t count) {
  return numbers || count == 0 ? nb::tuple(nb::cast(Numbers(numbers, numbers + count)))
                               : nb::object(nb::none());
}

opweld_dtype typeNamed(const std::string &name) {
  for (unsigned number = 0; number <= OPWELD_COMPLEX128; ++number)
    if (name == opweld_dtype_name(static_cast<opweld_dtype>(number)))
      return static_cast<opweld_dtype>(number);
  fail(OPWELD_UNSUPPORTED, ("the type " + name + " is not supported").c_str());
}

nb::list describeTensors(std::span<const opweld_tensor_info *const> tensors) {
  nb::list rows;
  for (const opweld_tensor_info *x : tensors)
    rows.append(nb::make_tuple(decode(x->name), opweld_dtype_name(x->dtype), int(x->role), x->input,
                               tupleOf(x->shape, x->rank), tupleOf(x->strides, x->rank),
                               decode(x->declared_shape)));
  return rows;
}

nb::object describeArray(nb::handle array) {
  StrideStore store;
  ArrayView view;
  if (!viewCapsule(array.ptr(), view) && !viewArray(array.ptr(), store, view))
    return nb::none();
  const opweld_layout &layout = view.layout;
  return nb::make_tuple(reinterpret_cast<uintptr_t>(view.data), opweld_dtype_name(layout.dtype),
                        tupleOf(layout.shape, layout.rank), tupleOf(layout.strides, layout.rank),
                        nb::make_tuple(int(view.device.device_type), view.device.device_id),
                        view.isWritable);
}

/// Type, shape and strides.
using Layouts = std::vector<std::tuple<std::string, Numbers, Numbers>>;

/// If the strides do not suit the module, the binding has others, which the inputs must be given.
SharedBinding bindOrPack(LoadedModule &module, const Layouts &inputs) {
  std::vector<opweld_layout> layouts;
  for (const auto &[type, shape, strides] : inputs)
    layouts.push_back({typeNamed(type), shape.size(), shape.data(),
                       strides.size() == shape.size() ? strides.data() : nullptr});
  if (SharedBinding binding = module.bind(layouts))
    return binding;
  Numbers symbols(opweld_module_symbol_count(module.get()));
  check(
      opweld_infer_symbols(module.get(), layouts.data(), layouts.size(), nullptr, symbols.data()));
  return module.bindSymbols(symbols);
}

void *pointerTo(uintptr_t address) { return std::bit_cast<void *>(address); }

void launchOnAddresses(const Binding &binding, const std::vector<uintptr_t> &inputs,
                       const std::vector<uintptr_t> &outputs, int threads, bool onOpenMp,
                       uintptr_t stream, uintptr_t workspace, bool skipsChecks) {
  if (inputs.size() != binding.inputs.size() || outputs.size() != binding.outputs.size())
    fail(OPWELD_INVALID, "a launch takes one address for each input and each output");
  opweld_launch_options options{.size = sizeof(options),
                                .threads = threads,
                                .stream = pointerTo(stream),
                                .workspace = pointerTo(workspace),
                                .workspace_bytes = workspace ? binding.workspaceBytes : 0,
                                .skip_gpu_checks = skipsChecks};
  if (onOpenMp)
    runOnOpenMp(options);
  binding.launch(reinterpret_cast<void *const *>(inputs.data()),
                 reinterpret_cast<void *const *>(outputs.data()), options);
}

void synchronize(uintptr_t stream) {
  checkWithoutGil([&] {
    opweld_device *device = nullptr;
    opweld_status status = opweld_device_open(OPWELD_CUDA, &device);
    if (status == OPWELD_OK)
      status = opweld_device_synchronize(device, pointerTo(stream));
    opweld_device_free(device);
    return status;
  });
}

LoadedModule *loadWith(auto function, const std::string &arch, size_t threads, auto... source) {
  opweld_load_options options{sizeof options, arch.empty() ? nullptr : arch.c_str(), threads};
  opweld_module *module = nullptr;
  checkWithoutGil([&] { return function(source..., &options, &module); });
  return new LoadedModule(module);
}

template <auto function>
nb::bytes bytesFrom(LoadedModule &module) {
  size_t size = 0;
  const void *data = function(module.get(), &size);
  return nb::bytes(data, size);
}

void defineLoaded(nb::module_ &scope) {
  nb::class_<Binding>(scope, "Binding")
      .def_prop_ro("inputs", [](const Binding &self) { return describeTensors(self.inputs); })
      .def_prop_ro("outputs", [](const Binding &self) { return describeTensors(self.outputs); })
      .def_ro("workspace_bytes", &Binding::workspaceBytes)
      .def("launch", launchOnAddresses, "inputs"_a, "outputs"_a, "threads"_a = 0,
           "openmp"_a = false, "stream"_a = 0, "workspace"_a = 0, "skip_gpu_checks"_a = false);

  using Self = LoadedModule &;
  nb::class_<LoadedModule>(scope, "Loaded")
      .def("__init__",
           [](LoadedModule *self, const nb::capsule &module) {
             new (self) LoadedModule(static_cast<opweld_module *>(module.data()));
           })
      .def_prop_ro("name", [](Self self) { return decode(opweld_module_name(self.get())); })
      .def_prop_ro("arch", [](Self self) { return opweld_module_arch(self.get()); })
      .def_prop_ro("target", [](Self self) { return int(self.target); })
      .def_ro("gpu", &LoadedModule::gpu)
      .def_prop_ro("symbol_count", [](Self self) { return opweld_module_symbol_count(self.get()); })
      .def_prop_ro("weight_bytes", [](Self self) { return opweld_module_weight_bytes(self.get()); })
      .def_prop_ro("inputs", [](Self self) { return describeTensors(self.inputs); })
      .def_prop_ro("outputs", [](Self self) { return describeTensors(self.outputs); })
      .def_prop_ro("data", bytesFrom<opweld_module_bytes>)
      .def_prop_ro("source", bytesFrom<opweld_module_source>)
      .def("save",
           [](Self self, const nb::bytes &path) {
             checkWithoutGil(
                 [&, name = path.c_str()] { return opweld_module_save(self.get(), name); });
           })
      .def("bind", bindOrPack)
      .def("bind_symbols", &LoadedModule::bindSymbols);
}

void defineFloatMode(nb::module_ &scope) {
  struct Scope {
    std::fenv_t saved{};
  };
  nb::class_<Scope>(scope, "DefaultFloatMode")
      .def(nb::init<>())
      .def("__enter__",
           [](Scope &self) {
             std::fegetenv(&self.saved);
             std::fesetenv(FE_DFL_ENV);
           })
      .def("__exit__", [](Scope &self, const nb::args &) { std::fesetenv(&self.saved); });
}

/// The names of `opweld._compiler` count as this extension's. The first use of one loads it.
nb::object findInCompiler(const std::string &name) {
  if (name.starts_with('_'))
    throw nb::attribute_error(name.c_str());
  return nb::module_::import_("opweld._compiler").attr(name.c_str());
}

} // namespace

void defineRuntime(nb::module_ &scope) {
  importNumPy();
  defineLoaded(scope);
  defineFloatMode(scope);
  scope.attr("Callable") = createCallableType();
  scope.attr("version") = opweld_version();
  scope.attr("max_threads") = OPWELD_MAX_THREADS;
  scope.attr("workspace_alignment") = OPWELD_WORKSPACE_ALIGNMENT;
  scope.def(
      "load",
      [](const nb::bytes &bytes, const std::string &arch, size_t threads) {
        return loadWith(opweld_module_load, arch, threads, bytes.data(), bytes.size());
      },
      "data"_a, "arch"_a, "threads"_a = 0);
  scope.def(
      "load_file",
      [](const nb::bytes &path, const std::string &arch, size_t threads) {
        return loadWith(opweld_module_load_file, arch, threads, path.c_str());
      },
      "path"_a, "arch"_a, "threads"_a = 0);
  scope.def("describe_array", describeArray, "array"_a.none());
  scope.def("relabel_as_bfloat16", relabelAsBFloat16);
  scope.def("empty", [](const Numbers &shape, const std::string &type) {
    return newNumPyArray(typeNamed(type), shape.size(), shape.data()).object;
  });
  scope.def("synchronize", synchronize);
  scope.def("has_openmp", findOpenMp);
}

} // namespace opweld::python

// NOLINTNEXTLINE: the macro takes the module by value.
NB_MODULE(_native, scope) {
  // A module that lives until the interpreter ends is no leak.
  nanobind::set_leak_warnings(false);
  opweld::python::defineRuntime(scope);
  opweld::python::defineTorch(scope);
  // It comes last, since each `def` first looks its name up.
  scope.def("__getattr__", opweld::python::findInCompiler);
}
