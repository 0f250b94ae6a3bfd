# Importing JAX takes longer than most of these tests, so they share one process.
add_test(NAME jax-front-door COMMAND ${OPWELD_TEST_PYTHON} -m pytest -q -p no:cacheprovider .)
set(settings PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR} OPWELD_CACHE=off
             JAX_PLATFORMS=cpu PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
set_tests_properties(jax-front-door PROPERTIES
                     ENVIRONMENT "${settings}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COST 500)
