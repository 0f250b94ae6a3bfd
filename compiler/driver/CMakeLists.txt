opweld_mlir_library(opweld-driver
  opweld-formats opweld-reference opweld-passes opweld-codegen-cpu opweld-codegen-cuda
  opweld-codegen-sim fmt::fmt-header-only nlohmann_json::nlohmann_json)
# The cache tells builds of the compiler apart by it.
target_link_options(opweld-driver INTERFACE LINKER:--build-id=sha1)
