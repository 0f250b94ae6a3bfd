#include "ir/Graph.h"
#include "passes/Passes.h"

namespace opweld {
#define GEN_PASS_DEF_PREPAREPASS
#include "passes/Passes.h.inc"

namespace {

struct PreparePass : impl::PreparePassBase<PreparePass> {
  void runOnOperation() override {}
};

} // namespace
} // namespace opweld
