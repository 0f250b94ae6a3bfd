# OPWELD_SANITIZE instruments all of opweld, with clang. LLVM's archives stay as they are.

set(OPWELD_SANITIZE "" CACHE STRING "address (with UBSan and the fuzzers), thread, or empty")

if(OPWELD_SANITIZE STREQUAL "address")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER}
                          -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
                  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT EXISTS "${sanitizer_runtime}")
    message(FATAL_ERROR "clang's ASan runtime is missing; run scripts/setup.sh --sanitizers")
  endif()
  cmake_path(GET sanitizer_runtime PARENT_PATH sanitizer_folder)
  # Python has to preload the runtime, and the C++ library whose exceptions it follows. It frees
  # little when it ends.
  set(sanitizer_python_environment LD_PRELOAD=${sanitizer_runtime}:libstdc++.so.6
                                   ASAN_OPTIONS=abort_on_error=1:detect_leaks=0)
  set(sanitizer_link_flags -fsanitize=address,undefined -shared-libsan
                           -Wl,-rpath,${sanitizer_folder})
  set(ignored ${CMAKE_CURRENT_LIST_DIR}/sanitizer-ignorelist.txt)
  # The check of indirect calls reads a mark before the callee, which generated kernels lack. Frames
  # that outlive their return would have to follow the simulator's fibers.
  add_compile_options(
    -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
    -fno-sanitize=function -fsanitize-address-use-after-return=never
    -fsanitize-ignorelist=${ignored} -fsanitize-coverage-ignorelist=${ignored})
  # LLVM's inline allocators would poison memory here that their copies in the archives hand out.
  add_compile_definitions(__asan_poison_memory_region=__asan_unpoison_memory_region
                          _GLIBCXX_ASSERTIONS)
elseif(OPWELD_SANITIZE STREQUAL "thread")
  # Some tests replace `new`, which TSan's C++ part would define too. It still sees `malloc`.
  set(sanitizer_link_flags -fsanitize=thread -fno-sanitize-link-c++-runtime)
  add_compile_options(-fsanitize=thread)
elseif(OPWELD_SANITIZE)
  message(FATAL_ERROR "OPWELD_SANITIZE is ${OPWELD_SANITIZE}, expected address, thread or nothing")
endif()

add_link_options(${sanitizer_link_flags})
