opweld_mlir_test(driver-tests opweld-cache opweld-explain opweld-mindspore)

find_program(OPWELD_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
foreach(name objects pictures)
  add_test(NAME ${name} COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider
                                ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_SOURCE_DIR}/test/end_to_end:${PROJECT_BINARY_DIR}/python
    ${sanitizer_python_environment} OPWELD=$<TARGET_FILE:opweld> OPWELD_TARGET=cpu
    OPWELD_RUNTIME=$<TARGET_FILE:opweld_runtime> CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
endforeach()
