# Finds LLVM and MLIR 22, and offers them as the target `opweld-mlir`.

if(NOT MLIR_DIR)
  find_program(OPWELD_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
  if(OPWELD_LLVM_CONFIG)
    execute_process(COMMAND ${OPWELD_LLVM_CONFIG} --prefix
                    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
endif()
find_package(MLIR REQUIRED CONFIG HINTS ${llvm_prefix}/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "opweld needs LLVM and MLIR 22, but MLIR_DIR has ${LLVM_PACKAGE_VERSION}")
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
# TableGen takes its search path from the directory's.
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
include_directories(${PROJECT_SOURCE_DIR})

set(mlir_libraries
  MLIRArithDialect MLIRControlFlowDialect MLIRFuncDialect MLIRLLVMDialect MLIRMathDialect
  MLIROptLib MLIRParser MLIRPass MLIRSCFDialect MLIRTargetLLVMIRExport MLIRTransforms
  MLIRVectorDialect MLIRLinalgDialect MLIRMLProgramDialect MLIRTosaDialect)
llvm_map_components_to_libnames(llvm_libraries
  Core Object Passes Support TargetParser X86AsmParser X86CodeGen X86Desc X86Info
  AArch64AsmParser AArch64CodeGen AArch64Desc AArch64Info NVPTXCodeGen NVPTXDesc NVPTXInfo
  FrontendOpenMP IRReader AsmParser BitReader BitWriter)

# Distributions point MLIR's archives at the shared libLLVM. Its archives start in a tenth of the
# time and can be hidden inside a library, so the shared one is taken out of every target we reach.
set(pending ${mlir_libraries})
set(visited)
while(pending)
  list(POP_FRONT pending library)
  if(TARGET ${library} AND NOT library IN_LIST visited)
    list(APPEND visited ${library})
    get_target_property(dependencies ${library} INTERFACE_LINK_LIBRARIES)
    if(dependencies)
      list(FILTER dependencies EXCLUDE REGEX "^(\\$<LINK_ONLY:)?LLVM>?$")
      set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${dependencies}")
      list(TRANSFORM dependencies REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1")
      list(APPEND pending ${dependencies})
    endif()
  endif()
endwhile()

add_library(opweld-mlir INTERFACE)
target_link_libraries(opweld-mlir INTERFACE ${mlir_libraries} ${llvm_libraries})
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(opweld-mlir INTERFACE -fno-rtti)
endif()

# The headers of MLIR and of the dialect take most of a file's compile time, so all that uses them
# shares one precompiled copy.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(opweld-precompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(opweld-precompiled PRIVATE opweld-options opweld-mlir)
target_precompile_headers(opweld-precompiled PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h> <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Vector/IR/VectorOps.h> <mlir/IR/BuiltinOps.h> <mlir/IR/PatternMatch.h>
  <mlir/Pass/Pass.h> <mlir/Pass/PassManager.h> <llvm/Support/FormatVariadic.h>
  <llvm/Support/Error.h> <variant> <ir/Graph.h>)
add_dependencies(opweld-precompiled opweld-ir-tablegen)

# opweld_mlir_library(NAME [DEPENDENCY...])
function(opweld_mlir_library name)
  opweld_library(${name} ${ARGN} opweld-mlir)
  target_precompile_headers(${name} REUSE_FROM opweld-precompiled)
endfunction()
