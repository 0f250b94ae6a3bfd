#include "codegen/cpu/Backend.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct CpuTarget final : Target {
  StringRef name() const override { return "cpu"; }

  ArrayRef<const Scheduler *> schedulers() const override {
    static const auto all = std::to_array<const Scheduler *>(
        {&kMap, &kTranspose, &kRow, &kSplit, &kStrip, &kColumn, &kRowColumn, &kContraction, &kScan,
         &kScatter, &kSegment, &kTopK});
    return all;
  }

  Size partialBytes(const Body &body, const Schedule &schedule) const override {
    return Partials(body, schedule).bytes;
  }
};

} // namespace

constexpr const Target &kTarget = CpuTarget();

} // namespace opweld::codegen::cpu
