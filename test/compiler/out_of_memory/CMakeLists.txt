# A program of its own, since api-tests replaces `new`. Sanitizers do not run under a cap on memory.
if(NOT OPWELD_SANITIZE)
  opweld_test(out-of-memory-tests opweld::compiler fmt::fmt-header-only)
endif()
