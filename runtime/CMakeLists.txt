find_package(Threads REQUIRED)
opweld_library(opweld-runtime Threads::Threads ${CMAKE_DL_LIBS})
# This code is on the path of every launch, whatever level the compiler is built at.
target_compile_options(opweld-runtime PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
