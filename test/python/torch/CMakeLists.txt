# One process for all, as importing PyTorch takes longer than most of these tests. Its idle threads
# must not spin, since other tests run beside it.
set(settings PYTHONPATH=${PROJECT_BINARY_DIR}/python OPWELD_CACHE=off OMP_WAIT_POLICY=passive)
add_test(NAME torch-backend
         COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME torch-example
         COMMAND ${OPWELD_TEST_PYTHON} ${PROJECT_SOURCE_DIR}/examples/finetune.py)
set_property(TEST torch-backend torch-example PROPERTY ENVIRONMENT ${settings})
set_property(TEST torch-backend PROPERTY COST 1000)
