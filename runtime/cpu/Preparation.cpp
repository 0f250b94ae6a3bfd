// A launch's calls are many and alike, so a thread takes whole ones: no two threads then wait for
// the same fresh page. Only a call on a large weight is cut into pieces.

#include "runtime/cpu/Preparation.h"

#include "runtime/AlignedBuffer.h"
#include "runtime/Binding.h"
#include "runtime/PlanWriter.h"
#include "runtime/cpu/LoadedCode.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/launcher/Cpu.h"
#include "runtime/launcher/Regions.h"

#include <algorithm>
#include <atomic>
#include <map>

namespace opweld {
namespace {

constexpr uint64_t kPieceBytes = 12 << 20;
/// A piece that reads columns maps all of its weight, so there must not be too many.
constexpr int64_t kMaxPieces = 32;
/// Each thread holds a piece in memory, which has to stay a small part of the weights.
constexpr uint64_t kWeightBytesPerThread = 128 << 20;
constexpr uint64_t kFewWeightBytes = 4 << 20;

struct Piece {
  const launcher::BoundCall *call;
  int64_t begin, end;
};

class Preparer {
public:
  Preparer(const ModuleImage &image, const Binding &binding, const SharedBytes &weights)
      : binding(binding), weights(weights) {
    for (const ParameterSpec &parameter : image.weights.parameters)
      bytesAt[parameter.offset] = std::max(bytesAt[parameter.offset], parameter.bytes);
  }

  std::vector<Piece> piecesOf(const launcher::BoundLaunch &launch) const {
    std::vector<Piece> pieces;
    for (const launcher::BoundCall &call : launch.calls) {
      uint64_t read = 0;
      forEachWeight(call, [&](uint64_t, uint64_t bytes) { read += bytes; });
      int64_t count = std::min<int64_t>(read / kPieceBytes + 1, kMaxPieces);
      int64_t each = (call.tasks - 1) / count + 1;
      for (int64_t begin = 0; begin < call.tasks; begin += each)
        pieces.push_back({&call, begin, std::min(call.tasks, begin + each)});
    }
    return pieces;
  }

  void run(const Piece &piece, uint8_t *code, void *const *addresses, void *scratch) const {
    const launcher::BoundCall &bound = *piece.call;
    launcher::DefaultFloatMode mode;
    reinterpret_cast<CpuKernel>(code + bound.call->codeOffset)(
        addresses + bound.firstBuffer, bound.parameters, piece.begin, piece.end, scratch);
    forEachWeight(bound, [&](uint64_t offset, uint64_t bytes) { weights.release(offset, bytes); });
  }

private:
  void forEachWeight(const launcher::BoundCall &bound, auto visit) const {
    for (size_t k = 0; k < bound.call->buffers.size; ++k)
      if (auto [region, offset] = binding.buffers[bound.firstBuffer + k];
          region == binding.plan->weightsRegion())
        visit(offset, bytesAt.at(offset));
  }

  const Binding &binding;
  const SharedBytes &weights;
  std::map<uint64_t, uint64_t> bytesAt;
};

} // namespace

Status prepareOnHost(const ModuleImage &image, const Program &preparation,
                     const SharedBytes &weights, std::byte *prepared, int threads) {
  Result<LoadedCode> code = LoadedCode::load(preparation, image.signature.name + " (preparation)");
  if (!code)
    return Error{"the code that prepares the weights " + code.error().message,
                 Error::Kind::Unavailable};
  PlanBytes planBytes = writePlan({}, preparation, /*alignsInputs=*/false, layoutInFile(image));
  const launcher::Plan &plan = *planBytes;
  Result<Binding> binding = makeBinding({}, plan, {});
  if (!binding)
    return binding.error();

  uint64_t bytes = image.weights.bytes;
  size_t worthwhile = bytes < kFewWeightBytes ? 1 : 2 + bytes / kWeightBytesPerThread;
  std::vector<AlignedBuffer> scratch(std::min<size_t>(worthwhile, threads));
  AlignedBuffer workspace;
  AlignedBuffer constants;
  if (!workspace.reserve(binding->workspaceBytes) || !constants.reserve(plan.constantBytes) ||
      !std::ranges::all_of(scratch, [&](auto &own) { return own.reserve(binding->scratchBytes); }))
    return Error{"out of memory while preparing the weights", Error::Kind::OutOfMemory};
  std::ranges::copy(std::as_bytes(std::span(preparation.constants)), constants.data());

  std::vector<launcher::Region> regions(plan.regionCount());
  regions[plan.weightsRegion()].begin = const_cast<char *>(weights.view().data());
  regions[plan.preparedRegion()].begin = reinterpret_cast<char *>(prepared);
  std::vector<void *> addresses(plan.bufferCount);
  resolveAddresses(*binding, workspace.data(), constants.data(),
                   {regions.data(), nullptr, addresses.data()});

  Preparer preparer(image, *binding, weights);
  for (const launcher::BoundLaunch &launch : binding->launches) {
    std::vector<Piece> pieces = preparer.piecesOf(launch);
    std::atomic<size_t> next = 0;
    runOnEachThread(std::min(scratch.size(), pieces.size()), [&](int thread) {
      for (size_t k = next++; k < pieces.size(); k = next++)
        preparer.run(pieces[k], code->data(), addresses.data(), scratch[thread].data());
    });
  }
  weights.release();
  return Success{};
}

} // namespace opweld
