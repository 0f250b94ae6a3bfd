opweld_mlir_library(opweld-cache opweld-driver)
# The cache tells builds of the compiler apart by it.
target_link_options(opweld-cache INTERFACE LINKER:--build-id=sha1)
