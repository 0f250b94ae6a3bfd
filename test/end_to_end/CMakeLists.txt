# Each test_*.py is one ctest test. The Python needs what scripts/requirements.txt lists.

find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)

# opweld_python_tests(PREFIX [VARIABLE=VALUE...])
function(opweld_python_tests prefix)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    string(REGEX REPLACE "^test_" "${prefix}-" name ${name})
    add_test(NAME ${name} COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${file})
    set_property(TEST ${name} PROPERTY ENVIRONMENT OPWELD=$<TARGET_FILE:opweld> OPWELD_CACHE=off
                 ${ARGN})
  endforeach()
endfunction()

foreach(target cpu cuda-sim)
  opweld_python_tests(${target} OPWELD_TARGET=${target})
  set_property(TEST ${target}-random_graphs ${target}-guarded_loops APPEND PROPERTY ENVIRONMENT
               PYTHONPATH=${PROJECT_BINARY_DIR}/python ${sanitizer_python_environment})
endforeach()
