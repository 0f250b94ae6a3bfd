# Each test_*.py here is one ctest test, on the package in the build folder.

# opweld_python_tests(PREFIX [VARIABLE=VALUE...])
function(opweld_python_tests prefix)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    opweld_python_test(${prefix} ${file} ${ARGN})
  endforeach()
endfunction()

if(NOT TARGET opweld-python)
  message(WARNING "The Python package is not built, so its tests will fail; run scripts/setup.sh")
  add_test(NAME python-tests-need-the-package COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

set(package PYTHONPATH=${PROJECT_BINARY_DIR}/python ${sanitizer_python_environment})
opweld_python_tests(python ${package} OPWELD_TARGET=cuda-sim)
add_test(NAME python-example
         COMMAND ${OPWELD_TEST_PYTHON} ${PROJECT_SOURCE_DIR}/examples/layernorm_graph.py)
set_property(TEST python-example PROPERTY ENVIRONMENT ${package} OPWELD_CACHE=off)
