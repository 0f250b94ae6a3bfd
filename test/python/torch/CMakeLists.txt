# Importing PyTorch takes longer than most of these tests, so they share two processes of about equal
# length. Idle threads must not spin, since other tests run beside them.
set(pytest ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider)
set(models test_benchmark_cases.py test_distributed.py test_example.py test_hugging_face.py
           test_models.py export)
list(TRANSFORM models PREPEND --ignore= OUTPUT_VARIABLE without_models)
add_test(NAME torch-backend COMMAND ${pytest} ${without_models} .)
add_test(NAME torch-models COMMAND ${pytest} ${models})
set(settings PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR} OPWELD_CACHE=off
             OMP_WAIT_POLICY=passive PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
             OPWELD_BUILD=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER})
set_tests_properties(torch-backend torch-models PROPERTIES
                     ENVIRONMENT "${settings}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COST 1000)
