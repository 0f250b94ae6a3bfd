# Importing the packages takes longer than most of these tests, so they share one process.
set(pytest ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider)
add_test(NAME onnx-front-door COMMAND ${pytest} .)
add_test(NAME onnx-node-tests COMMAND ${OPWELD_TEST_PYTHON} node_tests.py)
set(settings PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR} OPWELD_CACHE=off
             OMP_WAIT_POLICY=passive PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
             OPWELD_BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(onnx-front-door onnx-node-tests PROPERTIES
                     ENVIRONMENT "${settings}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COST 500)
