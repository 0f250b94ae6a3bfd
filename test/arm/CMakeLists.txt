# Arm's code under QEMU. On an Arm machine, all the other tests run that code.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR OPWELD_SANITIZE)
  return()
endif()

# Here the linter sees it.
add_library(arm-runner-source OBJECT EXCLUDE_FROM_ALL Runner.cpp)
target_link_libraries(arm-runner-source PRIVATE opweld-options opweld::runtime)

# As a glob, so that CMake runs again once scripts/setup.sh has installed it.
file(GLOB libraries CONFIGURE_DEPENDS /usr/aarch64-linux-gnu/include/c+[+])
if(libraries)
  include(ExternalProject)
  ExternalProject_Add(arm-runner
    SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/Inputs BINARY_DIR ${PROJECT_BINARY_DIR}/arm
    CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/Aarch64.cmake -DCMAKE_BUILD_TYPE=Debug
               -DCMAKE_CXX_FLAGS_DEBUG=
    INSTALL_COMMAND "" BUILD_ALWAYS ON)
else()
  message(WARNING "Arm's C++ library is missing, so its tests will fail; run scripts/setup.sh")
endif()

find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
add_test(NAME arm COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider
                          ${CMAKE_CURRENT_SOURCE_DIR})
string(JOIN : paths ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/test/end_to_end
       ${PROJECT_BINARY_DIR}/python)
set_property(TEST arm PROPERTY ENVIRONMENT OPWELD=$<TARGET_FILE:opweld> OPWELD_TARGET=cpu
             PYTHONPATH=${paths})
