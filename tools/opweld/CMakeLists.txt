file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(opweld ${sources})
target_link_libraries(opweld PRIVATE opweld-driver opweld-runtime fmt::fmt
                                     nlohmann_json::nlohmann_json)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS OPWELD_VERSION="${PROJECT_VERSION}")
# The yardstick for all kernels is optimised in every kind of build.
set_source_files_properties(bench/PlainCopy.cpp PROPERTIES COMPILE_OPTIONS -O2)
