#include "runtime/Arguments.h"

#include "runtime/PerThread.h"

#include <algorithm>
#include <numeric>

namespace opweld {
namespace {

struct Region {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  uintptr_t alignment = 1;
  bool written = false;
};

/// The inputs, then the outputs, then the workspace.
struct Regions {
  std::vector<Region> all;
  /// Their numbers by address. A caller tends to pass the same buffers again, so it is kept.
  std::vector<uint32_t> order;

  void collect(const Signature &signature, const Binding &binding, const Arguments &arguments,
               TargetKind target) {
    all.resize(signature.inputs.size() + signature.outputs.size() + 1);
    auto add = [next = all.data()](const void *data, int64_t bytes, int64_t alignment,
                                   bool written) mutable {
      auto begin = reinterpret_cast<uintptr_t>(data);
      *next++ = {begin, begin + bytes, static_cast<uintptr_t>(alignment), written};
    };
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const InputSpec &spec = signature.inputs[i];
      int64_t alignment = target == TargetKind::Cpu ? 1 : scalarSize(spec.type);
      add(arguments.inputs[i], binding.inputs[i].bytes, alignment, spec.updated);
    }
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      const OutputSpec &spec = signature.outputs[i];
      int64_t bytes = spec.kind == OutputSpec::Kind::Written ? binding.outputs[i].bytes : 0;
      add(arguments.outputs[i], bytes, scalarSize(spec.type), true);
    }
    std::byte *workspace = arguments.workspace.data();
    add(workspace, workspace ? binding.workspaceBytes : 0, kBufferAlignment, true);
  }

  void sort() {
    if (order.size() != all.size()) {
      order.resize(all.size());
      std::iota(order.begin(), order.end(), 0);
    }
    auto address = [&](uint32_t number) { return all[number].begin; };
    if (!std::ranges::is_sorted(order, {}, address))
      std::ranges::sort(order, {}, address);
  }
};

std::string describeRegion(const Signature &signature, size_t number) {
  if (number < signature.inputs.size())
    return describeInput(signature, number);
  number -= signature.inputs.size();
  return number < signature.outputs.size() ? describeOutput(signature, number) : "the workspace";
}

Error wrongCount(const char *what, size_t found, size_t expected) {
  return {"found " + std::to_string(found) + what + ", expected " + std::to_string(expected)};
}

Error overlap(const Signature &signature, size_t written, size_t other) {
  return {describeRegion(signature, written) + " is written, so it may not overlap " +
          describeRegion(signature, other)};
}

/// Sweeps upwards, with the region that reaches furthest so far. If that one is only read, no
/// written one can still be open: the two would have met already.
Status checkRegions(const Signature &signature, const Regions &regions) {
  Region furthest;
  uint32_t furthestNumber = 0;
  for (uint32_t number : regions.order) {
    const Region &region = regions.all[number];
    if (region.begin == region.end)
      continue;
    if (region.begin == 0)
      return Error{describeRegion(signature, number) + " is a null pointer"};
    if ((region.begin & (region.alignment - 1)) != 0)
      return Error{describeRegion(signature, number) + " is not aligned to " +
                   std::to_string(region.alignment) + " bytes"};
    if (region.begin < furthest.end && region.written)
      return overlap(signature, number, furthestNumber);
    if (region.begin < furthest.end && furthest.written)
      return overlap(signature, furthestNumber, number);
    if (region.end > furthest.end) {
      furthest = region;
      furthestNumber = number;
    }
  }
  return Success{};
}

} // namespace

Status checkArguments(const Signature &signature, const Binding &binding,
                      const Arguments &arguments, TargetKind target) {
  if (arguments.inputs.size() != signature.inputs.size())
    return wrongCount(" inputs", arguments.inputs.size(), signature.inputs.size());
  if (arguments.outputs.size() != signature.outputs.size())
    return wrongCount(" outputs", arguments.outputs.size(), signature.outputs.size());
  if (arguments.workspace.data() && std::ssize(arguments.workspace) < binding.workspaceBytes)
    return wrongCount(" bytes of workspace", arguments.workspace.size(), binding.workspaceBytes);
  Regions &regions = PerThread<Regions>::get();
  regions.collect(signature, binding, arguments, target);
  regions.sort();
  return checkRegions(signature, regions);
}

} // namespace opweld
