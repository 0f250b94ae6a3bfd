// Runs a CPU module as the worst threads might. The runtime keeps a small launch on one thread, and
// has no guard pages around the memory that it owns.

#include "runtime/Binding.h"
#include "runtime/ModuleFormat.h"
#include "runtime/PlanWriter.h"
#include "runtime/cpu/LoadedCode.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <random>

namespace opweld::test {
namespace {

using launcher::BoundCall;
using launcher::BoundLaunch;

/// Returns guarded memory: a read-only copy of `data`, or for null, memory to write to.
using Allocate = std::byte *(*)(const void *data, int64_t bytes);

constexpr int64_t kMaxPiecesOfCall = 12;

struct Piece {
  const BoundCall *call;
  int64_t begin, end;
  std::byte *scratch;
};

/// Buffers by their offsets in a region.
using Slots = std::map<int64_t, std::byte *>;

/// Gives each buffer in a region of `bytes` memory of its own.
Slots separateSlots(const Binding &binding, size_t region, int64_t bytes, Allocate allocate) {
  Slots slots;
  for (launcher::BoundBuffer buffer : binding.buffers)
    if (buffer.region == region)
      slots[buffer.offset] = nullptr;
  int64_t end = bytes;
  for (auto slot = slots.rbegin(); slot != slots.rend(); end = slot++->first)
    slot->second = allocate(nullptr, end - slot->first);
  return slots;
}

/// What a module's programs share.
struct Arguments {
  void *const *inputs;
  void *const *outputs;
  Slots parameters, prepared;
};

std::vector<void *> addressesOf(const Binding &binding, const Program &program,
                                Arguments &arguments, Allocate allocate) {
  const launcher::Plan &plan = *binding.plan;
  Slots slots = separateSlots(binding, plan.workspaceRegion(), binding.workspaceBytes, allocate);
  if (arguments.prepared.empty())
    arguments.prepared =
        separateSlots(binding, plan.preparedRegion(), plan.preparedBytes, allocate);
  const std::vector<uint8_t> &table = program.constants;
  std::byte *constants = table.empty() ? nullptr : allocate(table.data(), std::ssize(table));
  std::vector<void *> addresses;
  addresses.reserve(binding.buffers.size);
  for (auto [region, offset] : binding.buffers)
    addresses.push_back(region < plan.inputCount     ? arguments.inputs[region]
                        : region < plan.tensors.size ? arguments.outputs[region - plan.inputCount]
                        : region == plan.workspaceRegion() ? slots[offset]
                        : region == plan.weightsRegion()   ? arguments.parameters[offset]
                        : region == plan.preparedRegion()  ? arguments.prepared[offset]
                                                           : constants + offset);
  return addresses;
}

std::vector<Piece> shuffledPieces(const Binding &binding, const BoundLaunch &launch,
                                  Allocate allocate, std::mt19937 &random) {
  std::vector<Piece> pieces;
  for (const BoundCall &call : launch.calls) {
    int64_t scratchBytes = binding.sizes[call.call->scratchBytes];
    std::byte *scratch = scratchBytes != 0 ? allocate(nullptr, scratchBytes) : nullptr;
    std::vector<int64_t> cuts = {0, call.tasks};
    for (int64_t k = 1; k < kMaxPiecesOfCall; ++k)
      cuts.push_back(std::uniform_int_distribution<int64_t>(0, call.tasks)(random));
    std::ranges::sort(cuts);
    for (size_t k = 1; k < cuts.size(); ++k)
      if (cuts[k - 1] != cuts[k])
        pieces.push_back({&call, cuts[k - 1], cuts[k], scratch});
  }
  std::ranges::shuffle(pieces, random);
  return pieces;
}

bool run(const ModuleImage &image, const Signature &signature, const Program &program,
         std::span<const int64_t> symbols, Arguments &arguments, Allocate allocate,
         std::mt19937 &random) {
  PlanBytes plan = writePlan(signature, program, /*alignsInputs=*/false, layoutInFile(image));
  Result<Binding> binding = makeBinding(signature, *plan, symbols);
  Result<LoadedCode> code = LoadedCode::load(program, signature.name);
  if (!binding || !code)
    return false;

  std::vector<void *> addresses = addressesOf(*binding, program, arguments, allocate);
  for (const BoundLaunch &launch : binding->launches)
    for (auto [call, begin, end, scratch] : shuffledPieces(*binding, launch, allocate, random)) {
      if (scratch)
        std::memset(scratch, 0xff, binding->sizes[call->call->scratchBytes]);
      reinterpret_cast<CpuKernel>(code->data() + call->call->codeOffset)(
          addresses.data() + call->firstBuffer, call->parameters, begin, end, scratch);
    }
  return true;
}

} // namespace

/// Cuts each launch's tasks at random, and runs the pieces in a random order, each on scratch
/// memory that is full of NaN. The preparation goes first, in the same way. False if the module
/// cannot be loaded or bound.
extern "C" [[gnu::visibility("default")]] bool
runShuffled(const char *bytes, size_t size, const int64_t *symbols, size_t symbolCount,
            void *const *inputs, void *const *outputs, Allocate allocate, unsigned seed) {
  Result<ModuleImage> image = parseModule({bytes, size});
  if (!image)
    return false;
  Arguments arguments{inputs, outputs};
  const char *weights = bytes + size - image->weights.bytes;
  for (const ParameterSpec &parameter : image->weights.parameters)
    if (parameter.bytes != 0)
      arguments.parameters[static_cast<int64_t>(parameter.offset)] =
          allocate(weights + parameter.offset, static_cast<int64_t>(parameter.bytes));
  std::mt19937 random(seed);
  return (image->preparations.empty() ||
          run(*image, {}, image->preparations.front(), {}, arguments, allocate, random)) &&
         run(*image, image->signature, image->programs.front(), {symbols, symbolCount}, arguments,
             allocate, random);
}

} // namespace opweld::test
