// Every lock and one-time initialisation in the library first takes one lock of this file's. So a
// thread only ever waits here, where it can be turned away, and a `fork` that holds this lock finds
// nothing half done. A compilation has its own context, and spends next to no time under it.
//
// In return, nothing in the library may wait for another of its threads while it holds a lock.

#include "compiler/api/SharedState.h"

#include "compiler/api/Abandon.h"

#include "llvm/ADT/ScopeExit.h"

#include <atomic>
#include <cstdint>
#include <pthread.h>

extern "C" {
int realGuardAcquire(uint64_t *guard) __asm__("__real___cxa_guard_acquire");
void realGuardRelease(uint64_t *guard) __asm__("__real___cxa_guard_release");
void realGuardAbort(uint64_t *guard) __asm__("__real___cxa_guard_abort");
int realOnce(pthread_once_t *once, void (*run)()) __asm__("__real_pthread_once");
int realLock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_lock");
int realUnlock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_unlock");
int realReadLock(pthread_rwlock_t *lock) __asm__("__real_pthread_rwlock_rdlock");
int realWriteLock(pthread_rwlock_t *lock) __asm__("__real_pthread_rwlock_wrlock");
int realReadWriteUnlock(pthread_rwlock_t *lock) __asm__("__real_pthread_rwlock_unlock");

int wrappedGuardAcquire(uint64_t *guard) __asm__("__wrap___cxa_guard_acquire");
void wrappedGuardRelease(uint64_t *guard) __asm__("__wrap___cxa_guard_release");
void wrappedGuardAbort(uint64_t *guard) __asm__("__wrap___cxa_guard_abort");
int wrappedOnce(pthread_once_t *once, void (*run)()) __asm__("__wrap_pthread_once");
int wrappedLock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_lock");
int wrappedUnlock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_unlock");
int wrappedReadLock(pthread_rwlock_t *lock) __asm__("__wrap_pthread_rwlock_rdlock");
int wrappedWriteLock(pthread_rwlock_t *lock) __asm__("__wrap_pthread_rwlock_wrlock");
int wrappedReadWriteUnlock(pthread_rwlock_t *lock) __asm__("__wrap_pthread_rwlock_unlock");
}

namespace opweld::api {
namespace {

/// It is held so briefly that a waiting thread does better to spin first.
constinit pthread_mutex_t outerLock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
constinit std::atomic<bool> isBroken = false;
/// How many locks and initialisations this thread is inside.
constinit thread_local int depth = 0;

void lock() {
  if (depth++ == 0)
    realLock(&outerLock);
}

void leave() {
  if (--depth == 0)
    realUnlock(&outerLock);
}

void enter() {
  lock();
  if (isBroken)
    abandon();
}

/// Stays inside if `status`, of one of pthread's functions, says that it has got its lock.
int leaveOnFailure(int status) {
  if (status != 0)
    leave();
  return status;
}

[[gnu::constructor]] void prepareForForks() { pthread_atfork(lock, leave, leave); }

} // namespace

bool isInSharedState() { return depth > 0; }

bool isSharedStateBroken() { return isBroken; }

void abandonSharedState() {
  if (depth == 0)
    return;
  isBroken = true;
  depth = 1;
  leave();
}

} // namespace opweld::api

using namespace opweld::api;

int wrappedGuardAcquire(uint64_t *guard) {
  enter();
  int initialises = realGuardAcquire(guard);
  if (!initialises)
    leave();
  return initialises;
}

void wrappedGuardRelease(uint64_t *guard) {
  realGuardRelease(guard);
  leave();
}

void wrappedGuardAbort(uint64_t *guard) {
  realGuardAbort(guard);
  leave();
}

int wrappedOnce(pthread_once_t *once, void (*run)()) {
  enter();
  llvm::scope_exit done(leave);
  return realOnce(once, run);
}

int wrappedLock(pthread_mutex_t *mutex) {
  enter();
  return leaveOnFailure(realLock(mutex));
}

int wrappedUnlock(pthread_mutex_t *mutex) {
  llvm::scope_exit done(leave);
  return realUnlock(mutex);
}

int wrappedReadLock(pthread_rwlock_t *lock) {
  enter();
  return leaveOnFailure(realReadLock(lock));
}

int wrappedWriteLock(pthread_rwlock_t *lock) {
  enter();
  return leaveOnFailure(realWriteLock(lock));
}

int wrappedReadWriteUnlock(pthread_rwlock_t *lock) {
  llvm::scope_exit done(leave);
  return realReadWriteUnlock(lock);
}
