opweld_mlir_library(opweld-aot opweld-driver)

# The launcher as LLVM bitcode, for each CPU that objects are made for. Only a clang of LLVM's own
# version can write that, whichever compiler builds the rest.
set(cpus x86_64 aarch64)
# Atomics would be calls into the compiler's support library.
set(aarch64_flags -mno-outline-atomics)
find_program(OPWELD_BITCODE_COMPILER NAMES clang++ HINTS ${LLVM_TOOLS_BINARY_DIR}
             NO_DEFAULT_PATH REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/launcher/*.cpp
                                    ${PROJECT_SOURCE_DIR}/runtime/object/*.cpp)
list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
string(CONCAT unity ${sources})
file(CONFIGURE OUTPUT Launcher.cpp CONTENT "${unity}")
foreach(cpu IN LISTS cpus)
  add_custom_command(OUTPUT ${cpu}.bc DEPFILE ${cpu}.d
    COMMAND ${OPWELD_BITCODE_COMPILER} --target=${cpu}-unknown-linux-gnu -std=c++20 -O2 -fPIC
            -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-ident -fno-unroll-loops
            -fno-vectorize -fno-stack-protector -fstack-clash-protection
            -fasynchronous-unwind-tables ${${cpu}_flags} -I${PROJECT_SOURCE_DIR} -c -emit-llvm
            Launcher.cpp -o ${cpu}.bc -MD -MF ${cpu}.d)
  list(APPEND bitcode ${cpu}.bc)
  string(APPEND table "{\"${cpu}\", {\n#embed \"${cpu}.bc\"\n}},\n")
endforeach()
file(CONFIGURE OUTPUT Launchers.c CONTENT "${table}")
add_custom_command(OUTPUT Launchers.inc DEPENDS ${bitcode} ${CMAKE_CURRENT_BINARY_DIR}/Launchers.c
  COMMAND ${OPWELD_BITCODE_COMPILER} -xc -std=c23 -E -P Launchers.c -o Launchers.inc)
target_sources(opweld-aot PRIVATE Launchers.inc)
