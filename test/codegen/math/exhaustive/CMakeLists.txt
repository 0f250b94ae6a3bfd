add_executable(math-exhaustive Main.cpp Reference.cpp)
target_link_libraries(math-exhaustive PRIVATE opweld-options opweld::compiler fmt::fmt-header-only)
target_compile_options(math-exhaustive PRIVATE -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Every such CPU that opweld compiles for has AVX2.
  target_compile_options(math-exhaustive PRIVATE -march=x86-64-v3)
endif()

# One block in 1021, which reaches every binade.
add_test(NAME math-exhaustive-slice COMMAND math-exhaustive --every 1021)
