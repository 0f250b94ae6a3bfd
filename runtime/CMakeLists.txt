find_package(Threads REQUIRED)
opweld_library(opweld-runtime Threads::Threads ${CMAKE_DL_LIBS})
# This code is on the path of every launch, whatever level the compiler is built at.
target_compile_options(opweld-runtime PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
# These run once for a module, so their size counts for more.
file(GLOB once CONFIGURE_DEPENDS weights/*.cpp)
set_property(SOURCE ModuleFormat.cpp PlanWriter.cpp Validate.cpp cpu/Preparation.cpp ${once}
             PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
