#include "runtime/cuda/Driver.h"

#include <dlfcn.h>
#include <mutex>

namespace opweld::cuda {

Error Driver::failure(const char *function, Code code) const {
  const char *name = nullptr;
  std::string text = std::string(function) + " failed with ";
  if (getErrorName(code, &name) == Code::Success && name)
    text += name;
  else
    text += "CUDA error " + std::to_string(static_cast<int>(code));
  std::string diagnosis = takeDiagnosis ? takeDiagnosis() : "";
  return {diagnosis.empty() ? text : text + ": " + diagnosis,
          code == Code::OutOfMemory ? Error::Kind::OutOfMemory : Error::Kind::Unavailable};
}

Result<Driver> openDriver(const char *library) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return Error{std::string("no NVIDIA driver was found: ") + dlerror(), Error::Kind::Unavailable};
  Driver driver;
  const char *missing = nullptr;
  auto find = [&]<typename T>(T &member, const char *symbol) {
    member = reinterpret_cast<T>(dlsym(handle, symbol));
    missing = member ? missing : symbol;
  };
#define OPWELD_FIND(member, symbol, ...) find(driver.member, #symbol);
  OPWELD_CUDA_FUNCTIONS(OPWELD_FIND)
#undef OPWELD_FIND
  if (missing) {
    dlclose(handle);
    return Error{std::string("the NVIDIA driver ") + library + " lacks " + missing,
                 Error::Kind::Unavailable};
  }
  find(driver.pointerGetAttributes, "cuPointerGetAttributes");
  if (Status status = driver.check("cuInit", driver.init(0)); !status)
    return Error{"no usable CUDA device was found: " + status.error().message,
                 Error::Kind::Unavailable};
  return driver;
}

const Result<Driver> &systemDriver() {
  // Never destroyed, since a module in a static variable may outlive it.
  static constinit const Result<Driver> *driver = nullptr;
  // Unlike a static initialiser, this starts again in the child of a `fork` that cut it short.
  static constinit std::once_flag once;
  std::call_once(once, [] { driver = new Result<Driver>(openDriver("libcuda.so.1")); });
  return *driver;
}

} // namespace opweld::cuda
