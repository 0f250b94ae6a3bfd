file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(opweld ${sources})
target_link_libraries(opweld PRIVATE opweld-options opweld::compiler fmt::fmt-header-only
                                     nlohmann_json::nlohmann_json)
set_target_properties(opweld PROPERTIES EXPORT_NAME command BUILD_RPATH $ORIGIN/../lib)
add_executable(opweld::command ALIAS opweld)
target_precompile_headers(opweld PRIVATE <fmt/format.h> <algorithm> <filesystem>
                                         <opweld/opweld.hpp>)
# The yardstick for all kernels is optimised in every kind of build.
set_source_files_properties(bench/PlainCopy.cpp PROPERTIES COMPILE_OPTIONS -O2
                                                           SKIP_PRECOMPILE_HEADERS ON)
