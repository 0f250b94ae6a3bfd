// Python ends a daemon thread that asks for the GIL while the interpreter shuts down, by unwinding
// its stack. C++ frames do not survive that: their destructors touch Python's objects, and nanobind
// catches the unwinding, which aborts the process.

#ifndef OPWELD_PYTHON_NATIVE_GIL_H
#define OPWELD_PYTHON_NATIVE_GIL_H

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace opweld::python {

/// Runs `call`, which may take the GIL or run Python code, through Python's C interface and with no
/// objects of its own. A thread that Python ends there sleeps until the process has gone.
template <typename Call>
auto enterPython(Call call) {
  struct Sleeper {
    bool hasReturned = false;
    ~Sleeper() {
      while (!hasReturned)
        pause();
    }
  } sleeper;
  auto result = call();
  sleeper.hasReturned = true;
  return result;
}

/// Lets other Python threads run for its lifetime.
class ReleasedGil {
public:
  ReleasedGil() = default;
  ~ReleasedGil() { take(); }
  ReleasedGil(const ReleasedGil &) = delete;
  ReleasedGil &operator=(const ReleasedGil &) = delete;

  /// As `enterPython`, with the GIL.
  template <typename Call>
  auto withGil(Call call) {
    take();
    auto result = enterPython(call);
    PyEval_SaveThread();
    return result;
  }

private:
  void take() {
    enterPython([&] { return PyEval_RestoreThread(thread), true; });
  }

  PyThreadState *thread = PyEval_SaveThread();
};

} // namespace opweld::python

#endif // OPWELD_PYTHON_NATIVE_GIL_H
