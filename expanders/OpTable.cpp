#include "expanders/OpTable.h"

#include "expanders/Spelling.h"
#include "expanders/ops/Families.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

struct Table {
  Table() {
    for (auto family : {assignmentPrimitives,
                        elementwisePrimitives,
                        reductionPrimitives,
                        viewPrimitives,
                        activationOps,
                        arithmeticOps,
                        bitOps,
                        channelOps,
                        complexFunctionOps,
                        complexOps,
                        copyOps,
                        dropoutOps,
                        elementaryFunctionOps,
                        gammaFunctionOps,
                        groupNormOps,
                        layerNormOps,
                        lossOps,
                        optimizerOps,
                        quantizationOps,
                        rectifierOps,
                        softmaxOps,
                        specialFunctionOps,
                        statisticOps,
                        attentionOps,
                        contractionOps,
                        convolutionOps,
                        gatherOps,
                        joinOps,
                        lstmOps,
                        maskOps,
                        paddingOps,
                        poolingOps,
                        positionOps,
                        resamplingOps,
                        scanOps,
                        scatterOps,
                        sliceOps,
                        sortingOps,
                        sparseOps})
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
  /// Separated by spaces.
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
};

} // namespace

ArrayRef<OpRow> allOps() { return table().rows; }

const OpRow *findOp(StringRef name, OpKind preferred, ArrayRef<OpRow> userOps) {
  for (const OpRow &row : userOps)
    if (row.names.front() == name)
      return &row;
  auto found = table().byName.find(name);
  if (found == table().byName.end())
    return nullptr;
  return found->second.front()->kind == preferred ? found->second.front() : found->second.back();
}

std::string whyUnsupported(StringRef name, ArrayRef<OpRow> userOps) {
  for (const Refusal &refusal : kRefusals)
    if (llvm::is_contained(llvm::split(refusal.names, ' '), name))
      return (name + " " + refusal.reason).str();
  std::string message = "unknown op " + quote(name);
  SmallVector<StringRef> known;
  for (const OpRow &row : llvm::concat<const OpRow>(userOps, allOps()))
    llvm::append_range(known, row.names);
  if (std::optional<StringRef> meant = nameMeantBy(name, known))
    message += ("; did you mean " + *meant + "?").str();
  return message;
}

} // namespace opweld::expanders
