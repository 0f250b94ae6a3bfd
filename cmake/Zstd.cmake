# LLVM refers to zstd, which not every Linux has. Its archive is taken in place of the shared library
# where that can go into a shared library.

if(NOT TARGET zstd::libzstd_shared OR NOT TARGET zstd::libzstd_static)
  return()
endif()

include(CheckCSourceCompiles)
block()
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:--exclude-libs,ALL)
  set(CMAKE_REQUIRED_LIBRARIES zstd::libzstd_static)
  check_c_source_compiles("
    int ZSTD_compress2(void), ZSTD_decompress(void);
    int main(void) { return ZSTD_compress2() + ZSTD_decompress(); }" OPWELD_STATIC_ZSTD)
endblock()

if(OPWELD_STATIC_ZSTD)
  get_target_property(dependencies LLVMSupport INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM dependencies REPLACE "zstd::libzstd_shared" "zstd::libzstd_static")
  set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${dependencies}")
endif()
