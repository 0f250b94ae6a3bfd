# scripts/setup.sh puts NVIDIA's wheels in .venv where there is no CUDA Toolkit.
file(GLOB wheel_folders CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/nvidia/cu13/include)
find_path(OPWELD_CUDA_INCLUDE_DIR cuda.h
          HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include ${wheel_folders})
if(NOT OPWELD_CUDA_INCLUDE_DIR)
  message(WARNING "cuda.h is missing, so the CUDA driver's tests will fail; run scripts/setup.sh")
  add_test(NAME cuda-driver-tests-need-cuda.h COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

add_library(opweld-mock-cuda SHARED mock/MockDriver.cpp)
set_target_properties(opweld-mock-cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
target_include_directories(opweld-mock-cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(opweld-mock-cuda SYSTEM PUBLIC ${OPWELD_CUDA_INCLUDE_DIR})

# `dlopen` finds a library that is loaded already, and an RPATH outranks LD_LIBRARY_PATH, so these
# tests reach the mock even on a machine with a real driver.
opweld_test(cuda-driver-tests opweld-runtime opweld-mock-cuda)
target_link_options(cuda-driver-tests PRIVATE LINKER:--disable-new-dtags)
