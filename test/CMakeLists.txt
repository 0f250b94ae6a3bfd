# Each folder of Catch2 sources is one program. lit runs every .mlir and .test file.

find_package(Catch2 REQUIRED)
add_library(opweld-catch STATIC CatchMain.cpp)
target_link_libraries(opweld-catch PUBLIC opweld-options Catch2::Catch2)
if(Catch2_VERSION_MAJOR GREATER 2)
  target_compile_definitions(opweld-catch PUBLIC OPWELD_CATCH_3)
endif()

add_library(opweld-allocations OBJECT Allocations.cpp)
target_link_libraries(opweld-allocations PUBLIC opweld-options)

# opweld_test(NAME [DEPENDENCY...])
function(opweld_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE opweld-catch ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  set_property(TEST ${name} PROPERTY ENVIRONMENT OPWELD_CACHE=off)
endfunction()

# opweld_mlir_test(NAME [DEPENDENCY...])
function(opweld_mlir_test name)
  opweld_test(${name} ${ARGN})
  target_precompile_headers(${name} REUSE_FROM opweld-precompiled)
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX "/Inputs/")
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  if(NOT folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_subdirectory(${folder})
  endif()
endforeach()

# Here the linter sees it. test/install builds and runs it against the installed package.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/cpp examples-cpp EXCLUDE_FROM_ALL)

find_program(OPWELD_LIT NAMES lit-22 lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${OPWELD_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})
