find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
add_test(NAME benchmarks COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider
                                 ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST benchmarks PROPERTY ENVIRONMENT OPWELD_CACHE=off OPWELD=$<TARGET_FILE:opweld>
  ${sanitizer_python_environment}
  PYTHONPATH=${PROJECT_SOURCE_DIR}:${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR})
