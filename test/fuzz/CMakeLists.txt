# Programs in the asan preset. Elsewhere they are only known to the linter.

# opweld_fuzzer(NAME SOURCE [DEPENDENCY...])
function(opweld_fuzzer name source)
  if(OPWELD_SANITIZE STREQUAL "address")
    add_executable(${name} ${source})
    # -fsanitize=fuzzer would put libstdc++ before ASan's shared runtime, which has to be first.
    target_link_libraries(${name} PRIVATE
                          ${sanitizer_folder}/libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(${name} PRIVATE opweld-options ${ARGN})
endfunction()

opweld_fuzzer(json-fuzzer JsonFuzzer.cpp opweld::compiler nlohmann_json::nlohmann_json)
opweld_fuzzer(npy-fuzzer NpyFuzzer.cpp opweld::runtime fmt::fmt-header-only)
opweld_fuzzer(weld-fuzzer WeldFuzzer.cpp opweld-runtime opweld::runtime)
if(OPWELD_SANITIZE STREQUAL "address")
  set(command ${PROJECT_SOURCE_DIR}/tools/opweld)
  target_sources(npy-fuzzer PRIVATE ${command}/Npy.cpp ${command}/Layouts.cpp ${command}/Files.cpp)
endif()
