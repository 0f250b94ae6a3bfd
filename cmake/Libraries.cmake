# One folder is one library, built from all the C++ sources in it that are not another library's.

add_library(opweld-options INTERFACE)
target_include_directories(opweld-options INTERFACE ${PROJECT_SOURCE_DIR})
# Generated headers count as system headers, which keeps warnings and linters out of them.
target_include_directories(opweld-options SYSTEM INTERFACE ${PROJECT_BINARY_DIR})
target_compile_options(opweld-options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fPIC
  -fvisibility=hidden -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
target_link_options(opweld-options INTERFACE LINKER:--gc-sections LINKER:--as-needed)

# A static library may use any symbol, since only the program that it goes into is linked. So each one
# is also linked whole into a shared library that nothing loads, with only the libraries made before
# it. A use of a later folder is an undefined symbol there.
function(opweld_check_order name)
  get_property(below GLOBAL PROPERTY OPWELD_LIBRARIES)
  set_property(GLOBAL APPEND PROPERTY OPWELD_LIBRARIES ${name})
  foreach(dependency IN LISTS ARGN)
    if(dependency MATCHES "^opweld" AND NOT TARGET ${dependency})
      message(FATAL_ERROR "${name} depends on ${dependency}, which is not in a folder before it")
    endif()
  endforeach()
  # A sanitizer's runtime is left for the program to bring.
  if(OPWELD_BUILD_TESTS AND NOT OPWELD_SANITIZE)
    # The shared MLIR and LLVM answer first, which spares copying in their archives.
    if(opweld-mlir IN_LIST ARGN)
      list(PREPEND below $<TARGET_NAME_IF_EXISTS:MLIR> $<TARGET_NAME_IF_EXISTS:LLVM>)
    endif()
    add_library(${name}-order SHARED $<TARGET_OBJECTS:${name}>)
    # Here, and not as link options, they come after the --gc-sections of opweld-options.
    target_link_libraries(${name}-order PRIVATE ${below} ${name}
                          -Wl,-z,defs,--no-gc-sections,--exclude-libs,ALL)
    set_target_properties(${name}-order PROPERTIES LINKER_LANGUAGE CXX)
  endif()
endfunction()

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
  opweld_check_order(${name} ${ARGN})
endfunction()

# opweld_public_library(NAME [DEPENDENCY...]) makes opweld::NAME, the shared library behind
# include/opweld/NAME.h.
function(opweld_public_library name)
  set(target opweld_${name})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} SHARED ${sources})
  add_library(opweld::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Worker threads outlive any dlclose, so their code has to stay.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  if(NOT OPWELD_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} SOVERSION 0 LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH $ORIGIN)
endfunction()
