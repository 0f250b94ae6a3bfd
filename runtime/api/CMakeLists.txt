opweld_public_library(runtime opweld-runtime)
target_compile_options(opweld_runtime PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_compile_definitions(opweld_runtime PRIVATE OPWELD_VERSION="${PROJECT_VERSION}")
set_property(SOURCE ModuleFile.cpp Modules.cpp PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
