# The runtime library and the runner, for AArch64. They are built as quickly as can be, since it is
# the kernels that take an emulator's time.

cmake_minimum_required(VERSION 3.25)
project(opweld-arm-runner LANGUAGES CXX)

set(OPWELD_RUNTIME_ONLY ON CACHE BOOL "")
add_subdirectory(../../.. opweld)
set(headers algorithm atomic chrono filesystem functional map memory mutex optional span string
            variant vector)
list(TRANSFORM headers REPLACE ".+" "<\\0>")
target_precompile_headers(opweld-runtime PRIVATE ${headers})
target_precompile_headers(opweld_runtime PRIVATE ${headers})
# It declares the C library's functions itself.
set_property(SOURCE ../../../runtime/launcher/Cpu.cpp TARGET_DIRECTORY opweld-runtime
             PROPERTY SKIP_PRECOMPILE_HEADERS ON)

add_executable(runner ../Runner.cpp)
target_compile_features(runner PRIVATE cxx_std_20)
target_link_libraries(runner PRIVATE opweld-options opweld::runtime)
