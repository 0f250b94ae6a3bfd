# What `cmake --install` gives, in the components runtime, compiler, command, opt and development.
# All paths in it are relative, so the installed tree can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opweld)

# pkg-config knows only where its own file lies.
set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkgconfig_includedir ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(runtime_description "Loads and launches opweld modules")
set(compiler_description "Compiles graphs of tensor ops into fused kernels")
set(compiler_requires "opweld-runtime = ${PROJECT_VERSION}")

foreach(name runtime compiler)
  if(NOT TARGET opweld_${name})
    continue()
  endif()
  install(TARGETS opweld_${name} EXPORT opweld-${name}
          LIBRARY COMPONENT ${name} NAMELINK_COMPONENT development)
  install(EXPORT opweld-${name} NAMESPACE opweld:: DESTINATION ${package_folder}
          COMPONENT development)
  set(description ${${name}_description})
  set(requires ${${name}_requires})
  configure_file(cmake/opweld.pc.in package/opweld-${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/opweld-${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endforeach()

install(DIRECTORY include/opweld TYPE INCLUDE COMPONENT development)
write_basic_package_version_file(package/opweld-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/opweld-config.cmake ${PROJECT_BINARY_DIR}/package/opweld-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)
set(licence_folder ${CMAKE_INSTALL_DATADIR}/doc/opweld/licenses)
install(FILES LICENSE RENAME opweld.txt DESTINATION ${licence_folder} COMPONENT runtime)

if(OPWELD_RUNTIME_ONLY)
  return()
endif()

# Plain `opweld` means all of it.
install(FILES ${PROJECT_BINARY_DIR}/package/opweld-compiler.pc RENAME opweld.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(opweld PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN")
install(TARGETS opweld EXPORT opweld-command RUNTIME COMPONENT command)
install(EXPORT opweld-command NAMESPACE opweld:: DESTINATION ${package_folder}
        COMPONENT development)
install(TARGETS opweld-opt RUNTIME COMPONENT opt)

# opweld-opt needs neither library, since it has its own copy of the compiler and of LLVM.
install(FILES LICENSE RENAME opweld.txt DESTINATION ${licence_folder} COMPONENT opt)
foreach(component compiler opt)
  install(DIRECTORY ${notice_folder}/ DESTINATION ${licence_folder} COMPONENT ${component})
endforeach()
