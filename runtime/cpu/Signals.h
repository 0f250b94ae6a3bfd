// Leaves signals to the application's own threads.

#ifndef OPWELD_RUNTIME_CPU_SIGNALS_H
#define OPWELD_RUNTIME_CPU_SIGNALS_H

#include <csignal>
#include <initializer_list>
#include <pthread.h>

namespace opweld {

/// As `pthread_create`, but the thread takes no signal that is sent to the process. Its own faults
/// still reach the application's handlers; if they were blocked, they would end the process.
inline bool startThreadWithoutSignals(pthread_t &thread, const pthread_attr_t *attributes,
                                      void *(*run)(void *), void *argument) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  bool hasStarted = pthread_create(&thread, attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return hasStarted;
}

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_SIGNALS_H
