cmake_minimum_required(VERSION 3.25)

# pip passes on the GCC that built Python. The compiler of CMakePresets.json is the tested one.
if(SKBUILD AND NOT CMAKE_CXX_COMPILER AND "$ENV{CXX}" MATCHES "^$|(^|[-/])[gc]\\+\\+$")
  find_program(OPWELD_CLANG clang++-22)
  if(OPWELD_CLANG)
    set(CMAKE_CXX_COMPILER ${OPWELD_CLANG})
  endif()
endif()

project(opweld VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(OPWELD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPWELD_RUNTIME_ONLY "Build only the runtime library, which needs no other package" OFF)

include(GNUInstallDirs)
include(cmake/Sanitizers.cmake)
include(cmake/Libraries.cmake)

if(OPWELD_RUNTIME_ONLY)
  add_subdirectory(runtime)
  add_subdirectory(runtime/api)
  include(cmake/Install.cmake)
  return()
endif()

include(cmake/Mlir.cmake)
include(cmake/Zstd.cmake)
include(cmake/Notices.cmake)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# A folder uses only folders before it.
foreach(folder runtime runtime/api runtime/object ir expanders passes
               codegen/common codegen/cpu codegen/cuda codegen/cuda/sim
               compiler/import compiler/reference compiler/driver compiler/cache compiler/aot
               compiler/builder compiler/explain compiler/mindspore compiler/api
               tools/opweld tools/opweld-opt python)
  add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)

if(OPWELD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
