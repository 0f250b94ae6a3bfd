# The package lies in the build folder's python/, so that PYTHONPATH can name it.

# Built alone, it takes the libraries of another build. That is how a wheel reuses them.
if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "The Python package is left out: it needs Python's headers, NumPy and nanobind")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/opweld)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(opweld-python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(opweld-python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(opweld-python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(opweld-python PRIVATE opweld::compiler Python::NumPy ${CMAKE_DL_LIBS})
target_compile_options(opweld-python PRIVATE
  -Wall -Wextra -Wno-missing-field-initializers $<$<NOT:$<CONFIG:Debug>>:-O2>)

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opweld opweld/[!_.]* opweld/*.py*)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opweld/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
