# In the build folder, the package is python/opweld, made of links to its sources. In a wheel, it has
# the libraries and the command inside it.

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  # Built alone, it takes those from an installed opweld. So one build serves several Pythons.
  cmake_minimum_required(VERSION 3.25)
  project(opweld-python LANGUAGES CXX)
  find_package(opweld REQUIRED)
  find_program(command opweld REQUIRED)
  cmake_path(SET notice_folder NORMALIZE ${command}/../../share/doc/opweld/licenses)
endif()

# As a glob, so that CMake runs again once scripts/setup.sh has filled or updated .venv.
file(GLOB filled CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.venv/requirements.tx[t])
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${filled})
if(SKBUILD)
  set(need REQUIRED)
elseif(filled AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 ${need} COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET ${need})
  # DLPack's authors publish its header in apache-tvm-ffi. Debian's lacks versioned tensors.
  execute_process(COMMAND ${Python_EXECUTABLE} -c
                          "import importlib.util as u; print(u.find_spec('tvm_ffi').origin)"
                  OUTPUT_VARIABLE tvm_ffi ERROR_QUIET)
  cmake_path(GET tvm_ffi PARENT_PATH tvm_ffi)
  find_path(OPWELD_DLPACK_DIR dlpack/dlpack.h PATHS ${tvm_ffi}/include NO_DEFAULT_PATH NO_CACHE ${need})
endif()
if(NOT nanobind_FOUND OR NOT OPWELD_DLPACK_DIR)
  message(STATUS "The Python package is left out: it needs Python's headers, NumPy, nanobind and "
                 "apache-tvm-ffi, which `make setup` installs")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/opweld)
function(opweld_extension target name library)
  nanobind_add_module(${target} NOMINSIZE NB_SUPPRESS_WARNINGS ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_include_directories(${target} SYSTEM PRIVATE ${OPWELD_DLPACK_DIR})
  target_link_libraries(${target} PRIVATE ${library} Python::NumPy ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<NOT:$<CONFIG:Debug>>:-O2>)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
list(FILTER sources EXCLUDE REGEX "/CompilerFunctions.cpp$")
opweld_extension(opweld-python _native opweld::runtime ${sources})
opweld_extension(opweld-python-compiler _compiler opweld::compiler native/CompilerFunctions.cpp)
add_dependencies(opweld-python opweld-python-compiler)

if(NOT SKBUILD)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opweld
       opweld/[!_.]* opweld/_[!_]* opweld/*.py*)
  file(MAKE_DIRECTORY ${package}/bin)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opweld/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/opweld ${package}/bin/opweld SYMBOLIC)
  # The entry point of pyproject.toml, by which torch.compile finds the backend.
  set(metadata ${CMAKE_CURRENT_BINARY_DIR}/opweld.dist-info)
  file(WRITE ${metadata}/METADATA "Name: opweld\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE ${metadata}/entry_points.txt
       "[torch_dynamo_backends]\nopweld = opweld.torch:backend\n")
  return()
endif()

# A wheel holds no links, so each library goes in once, under the name that it is loaded by.
install(TARGETS opweld-python opweld-python-compiler LIBRARY DESTINATION opweld COMPONENT python)
if(TARGET opweld_compiler)
  add_dependencies(opweld-python opweld)
  install(TARGETS opweld_runtime opweld_compiler opweld
          LIBRARY DESTINATION opweld/lib COMPONENT python NAMELINK_SKIP
          RUNTIME DESTINATION opweld/bin COMPONENT python)
else()
  install(IMPORTED_RUNTIME_ARTIFACTS opweld::runtime opweld::compiler
          LIBRARY DESTINATION opweld/lib COMPONENT python)
  install(PROGRAMS ${command} DESTINATION opweld/bin COMPONENT python)
endif()

# The extension adds nanobind to what the libraries hold, and the hash map that comes with it, whose
# licence is at the top of its header.
set(licences ${SKBUILD_METADATA_DIR}/licenses/third-party)
file(GLOB nanobind_licence ${NB_DIR}/LICENSE ${NB_DIR}-*.dist-info/licenses/LICENSE)
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(REGEX MATCH "^[^#]*" robin_map_licence "${header}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${robin_map_licence}")
install(FILES ${nanobind_licence} RENAME nanobind.txt DESTINATION ${licences} COMPONENT python)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt DESTINATION ${licences} COMPONENT python)
install(DIRECTORY ${notice_folder}/ DESTINATION ${licences} COMPONENT python
        PATTERN opweld.txt EXCLUDE)
