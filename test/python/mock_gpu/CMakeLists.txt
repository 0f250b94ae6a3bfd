# These tests have a process of their own, in which the mock is the CUDA driver.
opweld_python_tests(python-mock-gpu PYTHONPATH=${PROJECT_BINARY_DIR}/python
                    OPWELD_MOCK_CUDA=${PROJECT_BINARY_DIR}/test/runtime/cuda/mock/libcuda.so.1
                    ${sanitizer_python_environment})
