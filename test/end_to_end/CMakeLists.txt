# Each test_*.py is one ctest test. The Python needs what scripts/requirements.txt lists.

find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)

# opweld_python_test(PREFIX FILE [VARIABLE=VALUE...])
function(opweld_python_test prefix file)
  cmake_path(GET file STEM name)
  string(REGEX REPLACE "^test_" "${prefix}-" name ${name})
  add_test(NAME ${name} COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${file})
  set_property(TEST ${name} PROPERTY ENVIRONMENT OPWELD=$<TARGET_FILE:opweld> OPWELD_CACHE=off
               ${ARGN})
endfunction()

# A test runs each case on the CPU and in the simulator, and compares the bits. A few files check
# other things on each target, so they are two tests, of which the simulator's does the comparing.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  if(file MATCHES "/test_(fusion|gpu_[a-z_]+|random_graphs|shared_sums)[.]py$")
    opweld_python_test(cpu ${file} OPWELD_TARGET=cpu)
    opweld_python_test(cuda-sim ${file} OPWELD_TARGET=cuda-sim)
  else()
    opweld_python_test(cpu ${file} OPWELD_TARGET=cpu OPWELD_PEER=cuda-sim)
  endif()
endforeach()
set_property(TEST cpu-random_graphs cuda-sim-random_graphs cpu-guarded_loops cpu-short_rows APPEND
             PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python ${sanitizer_python_environment})
