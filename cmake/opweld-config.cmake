# find_package(opweld) gives opweld::runtime and opweld::compiler. With `COMPONENTS runtime`, the
# compiler need not be installed.

include(${CMAKE_CURRENT_LIST_DIR}/opweld-runtime.cmake)
if(NOT opweld_FIND_COMPONENTS OR "compiler" IN_LIST opweld_FIND_COMPONENTS)
  include(${CMAKE_CURRENT_LIST_DIR}/opweld-compiler.cmake)
endif()

foreach(_opweld_component IN LISTS opweld_FIND_COMPONENTS)
  if(TARGET opweld::${_opweld_component})
    set(opweld_${_opweld_component}_FOUND TRUE)
  elseif(opweld_FIND_REQUIRED_${_opweld_component})
    set(opweld_FOUND FALSE)
    set(opweld_NOT_FOUND_MESSAGE
        "unknown component '${_opweld_component}', expected runtime or compiler")
  endif()
endforeach()
