# The guides link plain programs against the libraries, which a sanitizer's build does not allow.
if(OPWELD_SANITIZE)
  return()
endif()

find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
add_test(NAME docs COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider
                           ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST docs PROPERTY ENVIRONMENT
  OPWELD_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_BINARY_DIR}/python OPWELD_CACHE=off
  CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
