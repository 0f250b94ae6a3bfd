# Each folder holds the modules and the clients of one release or format. Nothing in it ever changes.

# The modules have code for x86 only.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
# The GPU modules go to the mock driver.
set(settings OPWELD_CACHE=off LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/test/runtime/cuda/mock)

file(GLOB clients CONFIGURE_DEPENDS */client.c)
foreach(client IN LISTS clients)
  cmake_path(GET client PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)
  set(name release-${release})
  add_executable(${name}-c ${client})
  target_link_libraries(${name}-c PRIVATE opweld::compiler m)
  target_compile_options(${name}-c PRIVATE -std=c11 -pedantic -Wall -Wextra -Werror)
  add_test(NAME ${name}-c COMMAND ${name}-c WORKING_DIRECTORY ${folder})
  add_test(NAME ${name}-python COMMAND ${OPWELD_TEST_PYTHON} client.py WORKING_DIRECTORY ${folder})
  set_property(TEST ${name}-c PROPERTY ENVIRONMENT ${settings})
  set_property(TEST ${name}-python PROPERTY ENVIRONMENT ${settings}
               PYTHONPATH=${PROJECT_BINARY_DIR}/python ${sanitizer_python_environment})
endforeach()
