# find_package(opweld) gives opweld::runtime, opweld::compiler and opweld::command. With COMPONENTS,
# it gives the runtime and those named, and the others need not be installed.

set(_opweld_components ${opweld_FIND_COMPONENTS})
if(NOT _opweld_components)
  set(_opweld_components compiler command)
endif()
list(PREPEND _opweld_components runtime)
list(REMOVE_DUPLICATES _opweld_components)

foreach(_opweld_component IN LISTS _opweld_components)
  if(_opweld_component MATCHES "^(runtime|compiler|command)$")
    include(${CMAKE_CURRENT_LIST_DIR}/opweld-${_opweld_component}.cmake)
    set(opweld_${_opweld_component}_FOUND TRUE)
  elseif(opweld_FIND_REQUIRED_${_opweld_component})
    set(opweld_FOUND FALSE)
    set(opweld_NOT_FOUND_MESSAGE
        "unknown component '${_opweld_component}', expected runtime, compiler or command")
  endif()
endforeach()
