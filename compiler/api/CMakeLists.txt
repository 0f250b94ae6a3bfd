opweld_public_library(compiler opweld-builder opweld-cache opweld-aot opweld-explain opweld-mindspore)
target_link_libraries(opweld_compiler PUBLIC opweld::runtime)
target_precompile_headers(opweld_compiler REUSE_FROM opweld-precompiled)

# `--wrap` sends the library's calls of these functions, and LLVM's, through the files named.
set(wrapped
  # Abandon.cpp
  malloc calloc realloc aligned_alloc
  # SharedState.cpp
  __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort pthread_once pthread_mutex_lock
  pthread_mutex_unlock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock
  # Destructors.cpp
  __cxa_atexit __cxa_thread_atexit)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(opweld_compiler PRIVATE ${wrapped})

# With a hidden copy of the C++ library, `new` reaches the wrapped `malloc` too, and never the
# process's `std::new_handler`. Sanitizers need to intercept the shared one.
if(NOT OPWELD_SANITIZE)
  target_link_options(opweld_compiler PRIVATE -static-libstdc++)
endif()
