#include "expanders/OpTable.h"

#include "expanders/ops/Families.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

struct Table {
  Table() {
    for (auto family :
         {assignmentPrimitives, elementwisePrimitives, reductionPrimitives, viewPrimitives,
          activationOps, arithmeticOps, channelOps, layerNormOps, optimizerOps, softmaxOps})
      llvm::move(family(), std::back_inserter(rows));
    for (const OpRow &row : rows)
      for (StringRef name : row.names)
        byName[name].push_back(&row);
  }

  std::vector<OpRow> rows;
  llvm::StringMap<SmallVector<const OpRow *, 2>> byName;
};

const Table &table() {
  static const Table kTable;
  return kTable;
}

struct Refusal {
  /// Separated by spaces. A name counts only while the table has no row for it.
  StringLiteral names;
  StringLiteral reason;
};

constexpr Refusal kRefusals[] = {
    {"PyFunc PyExecute", "cannot be compiled: it calls the Python interpreter"},
    {"BufferAppend BufferGetItem BufferSample",
     "cannot be compiled: it works on a replay buffer that outlives the call"},
    {"PriorityReplayBufferPush PriorityReplayBufferSample",
     "cannot be compiled: it works on a host object behind a handle"},
    {"Dropout", "cannot be compiled: it draws random numbers, which GkDropout takes as an input"},
    {"Sspaddmm", "cannot be compiled: the length of its result depends on its inputs' values"},
    {"AdamApplyOneWithDecay ApplyMomentum ArgMaxWithValue ArgMinWithValue Argmax Argmin AssignAdd "
     "BCEWithLogitsLoss BasicLSTMCellCStateGrad BasicLSTMCellCStateGradV2 BasicLSTMCellInputGrad "
     "BasicLSTMCellWeightGrad BatchMatMul BatchMatMulV2 BatchToSpace BatchToSpaceD BatchToSpaceND "
     "BatchToSpaceNDD BatchToSpaceNDV2 BesselI0e CAbs CAdd CDiv CImag CMul COO2CSR CReal CRealDiv "
     "CSR2COO CSRDiv CSRGather CSRMM CSRMV CSRMul CSRReduceSum CSub ClipByNorm ClipByNormNoDivSum "
     "Complex Concat ConcatOffset Conv2D Conv3D CumSum DropoutGrad DynamicShape DynamicStitch "
     "EqualCount Erfc ExpandDims FastGeLU FastGeLUGrad FastGelu FastGeluGrad FloatStatus "
     "FusedMulAdd Gather GatherD GatherDGrad GatherDGradV2 GatherNd GkDropout HSigmoid "
     "HSigmoidGrad HSwish HSwishGrad Identity IdentityN L2Loss LambApplyOptimizerAssign "
     "LambApplyWeightAssign LogSoftmax LogSoftmaxGrad MatMul MaximumGrad MinimumGrad MirrorPad "
     "MirrorPadGrad OneHot OnesLike Pad PadAkg Range ReLUGrad ReduceMean ReluGrad RmsNormGrad "
     "RsqrtGrad SiLUGrad Sigmoid SigmoidCrossEntropyWithLogits SigmoidCrossEntropyWithLogitsGrad "
     "SigmoidGrad Slice SoftmaxBackward SoftmaxGradExt Softplus SoftplusGrad Softsign "
     "SpaceToBatchND SpatialBNGradient Split SqrtGrad SquareSumAll SquareSumV1 SquaredDifference "
     "Squeeze Stack StridedSlice TanhGrad TensorCopySlices TensorScatterAdd TensorShape Tile TopK "
     "TransData UnPadAkg UnsortedSegmentSum ZerosLike",
     "is not supported yet"},
};

/// A known name that differs from `name` by letter case or one slip.
std::optional<StringRef> likelyMeant(StringRef name) {
  for (unsigned slips : {0U, 1U})
    for (const OpRow &row : allOps())
      for (StringRef known : row.names)
        if (known.edit_distance_insensitive(name, true, /*MaxEditDistance=*/1) == slips)
          return known;
  return std::nullopt;
}

} // namespace

ArrayRef<OpRow> allOps() { return table().rows; }

const OpRow *findOp(StringRef name, OpKind preferred) {
  auto found = table().byName.find(name);
  if (found == table().byName.end())
    return nullptr;
  return found->second.front()->kind == preferred ? found->second.front() : found->second.back();
}

std::string whyUnsupported(StringRef name) {
  for (const Refusal &refusal : kRefusals)
    if (llvm::is_contained(llvm::split(refusal.names, ' '), name))
      return (name + " " + refusal.reason).str();
  std::string message = "unknown op " + quote(name);
  if (std::optional<StringRef> meant = likelyMeant(name))
    message += ("; did you mean " + *meant + "?").str();
  return message;
}

} // namespace opweld::expanders
