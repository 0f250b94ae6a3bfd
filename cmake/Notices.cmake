# The licence notices of the code that is linked into the binaries. They are taken from the packages
# that the build uses. OPWELD_NOTICE_<name> names a file that lies elsewhere.

set(notice_folder ${PROJECT_BINARY_DIR}/notices)
file(MAKE_DIRECTORY ${notice_folder})

# opweld_notice(NAME PATTERN...) takes the first file that matches below a prefix's share/.
function(opweld_notice name)
  set(found ${OPWELD_NOTICE_${name}})
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH CMAKE_SYSTEM_PREFIX_PATH)
    foreach(pattern IN LISTS ARGN)
      if(NOT found)
        file(GLOB found LIST_DIRECTORIES false ${prefix}/share/${pattern})
      endif()
    endforeach()
  endforeach()
  if(NOT found)
    message(WARNING "The licence of ${name} was not found, so the install will lack it. "
                    "Before passing the binaries on, set OPWELD_NOTICE_${name} to its file.")
    return()
  endif()
  list(GET found 0 file)
  configure_file(${file} ${notice_folder}/${name}.txt COPYONLY)
endfunction()

# Debian's place comes first, and then that of Fedora and Arch.
opweld_notice(llvm doc/llvm-22-dev/copyright licenses/llvm*/LICENSE*)
opweld_notice(fmt doc/libfmt-dev/copyright licenses/fmt/LICENSE*)
opweld_notice(json doc/nlohmann-json3-dev/copyright licenses/nlohmann*json/LICENSE*
              licenses/json-devel/LICENSE*)
if(OPWELD_STATIC_ZSTD)
  opweld_notice(zstd doc/libzstd-dev/copyright licenses/*zstd/LICENSE*)
endif()
