opweld_test(runtime-tests opweld-runtime opweld-allocations)
if(OPWELD_SANITIZE)
  set_property(SOURCE PooledBufferTest.cpp PROPERTY COMPILE_DEFINITIONS OPWELD_SANITIZED)
endif()
