# One folder is one library, built from all the C++ sources in it that are not another library's.

add_library(opweld-options INTERFACE)
target_include_directories(opweld-options INTERFACE ${PROJECT_SOURCE_DIR})
# Generated headers count as system headers, which keeps warnings and linters out of them.
target_include_directories(opweld-options SYSTEM INTERFACE ${PROJECT_BINARY_DIR})
target_compile_options(opweld-options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fPIC
  -fvisibility=hidden -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
target_link_options(opweld-options INTERFACE LINKER:--gc-sections LINKER:--as-needed)

# opweld_library(NAME [DEPENDENCY...])
function(opweld_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB nested */CMakeLists.txt)
  foreach(list IN LISTS nested)
    cmake_path(GET list PARENT_PATH folder)
    file(GLOB_RECURSE theirs ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC opweld-options ${ARGN})
endfunction()
