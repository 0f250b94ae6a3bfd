#include "compiler/explain/count/Workload.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Ptx.h"
#include "codegen/cuda/sim/Retarget.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Signature.h"
#include "compiler/import/Weights.h"
#include "ir/Parameters.h"
#include "runtime/InputLayout.h"
#include "runtime/PlanWriter.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::count {
namespace {

/// The length of the axis that `use` holds positions on, if it does.
std::optional<Size> indexedLength(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto gather = dyn_cast<GatherOp>(user); gather && use == gather.getIndicesMutable())
    return shapeOf(gather.getSource())[gather.getAxis()];
  if (auto scatter = dyn_cast<ScatterOp>(user); scatter && use == scatter.getIndicesMutable())
    return shapeOf(scatter.getResult())[scatter.getAxis()];
  if (auto sum = dyn_cast<SegmentSumOp>(user); sum && use != sum.getSourceMutable())
    return shapeOf(sum.getSource())[sum.getAxis()];
  if (auto update = dyn_cast<UpdateOp>(user); update && use.get() == update.getIndices())
    return update.boxShape()[*update.getAxis()];
  return std::nullopt;
}

/// The shortest axis that integers made from `argument` are positions on.
std::optional<int64_t> indexLimit(Value argument, ArrayRef<int64_t> symbols) {
  std::optional<int64_t> limit;
  llvm::SetVector<Value> derived;
  derived.insert(argument);
  for (size_t i = 0; i < derived.size(); ++i)
    for (OpOperand &use : derived[i].getUses()) {
      Operation *user = use.getOwner();
      if (std::optional<Size> length = indexedLength(use))
        limit = std::min(limit.value_or(INT64_MAX), length->estimate(symbols));
      else if (isa<func::ReturnOp>(user))
        continue;
      else if (user->hasTrait<OpTrait::IsTerminator>())
        derived.insert(user->getParentOp()->getResult(use.getOperandNumber()));
      else
        for (Value result : user->getResults())
          if (elementOf(result).isInteger() && !elementOf(result).isInteger(1))
            derived.insert(result);
    }
  return limit;
}

/// Floats have magnitudes in [1/8, 2). Indices cover their axis, and other integers are 0 to 7.
Workload::Argument describe(Value argument, ArrayRef<int64_t> symbols) {
  Type element = elementOf(argument);
  Workload::Argument described{byteCount(argument).estimate(symbols), byteWidth(element)};
  if (auto real = dyn_cast<FloatType>(element)) {
    described.base = APFloat(real.getFloatSemantics(), "0.125").bitcastToAPInt().getZExtValue();
    described.mask = uint64_t{1} << (real.getWidth() - 1) |
                     llvm::maskTrailingOnes<uint64_t>(real.getFPMantissaWidth() + 1);
  } else if (element.isInteger(1)) {
    described.limit = 2;
  } else {
    described.limit = std::clamp<int64_t>(indexLimit(argument, symbols).value_or(8), 1,
                                          llvm::maxIntN(element.getIntOrFloatBitWidth()));
  }
  return described;
}

Status describeTensors(const Source &source, func::FuncOp graph, bool areAllChosen,
                       Workload &workload) {
  Signature signature = signatureOf(graph);
  if (!areAllChosen)
    choosePackedStrides(signature, workload.symbols);
  PlanBytes plan = writePlan(signature, {.workspaceBytes = workload.program.workspaceBytes},
                             /*alignsInputs=*/true);
  Result<Binding> binding = makeBinding(signature, *plan, workload.symbols);
  if (!binding)
    return binding.error();
  workload.workspaceBytes = binding->workspaceBytes;
  for (const BoundTensor &output : binding->outputs)
    workload.outputBytes.push_back(output.bytes);
  for (Value argument : graph.getArguments())
    workload.arguments.push_back(describe(argument, workload.symbols));
  workload.inputs = signature.inputs.size();
  for (auto [argument, input, bound] :
       llvm::zip(workload.arguments, signature.inputs, binding->inputs)) {
    argument.bytes = input.isSize ? 0 : bound.bytes;
    argument.isUpdated = input.updated;
  }
  if (!source.weights || source.weights->table.parameters.size() != parametersOf(graph).size())
    return Success();
  Result<SharedBytes> weights = source.weights->bytes();
  if (!weights)
    return weights.error();
  workload.weights = std::move(*weights);
  for (auto [number, parameter] : llvm::enumerate(source.weights->table.parameters))
    workload.arguments[workload.inputs + number].offset = parameter.offset;
  return Success();
}

} // namespace

Result<Workload> makeWorkload(const Source &source, const Pipeline &pipeline,
                              codegen::cuda::EmittedProgram emitted, std::vector<int64_t> symbols,
                              bool areAllChosen) {
  Workload workload{.program = std::move(emitted.program), .symbols = std::move(symbols)};
  if (Status status = describeTensors(source, pipeline.graph(), areAllChosen, workload); !status)
    return status.error();
  for (const auto &grid : emitted.partsOfGrids) {
    std::vector<Workload::Part> &parts = workload.parts.emplace_back();
    for (const codegen::cuda::GridPart &part : grid) {
      parts.push_back({part.kernel, part.step, {}, part.blocks.estimate(workload.symbols)});
      for (const Size &size : part.sizes)
        parts.back().sizes.push_back(size.estimate(workload.symbols));
    }
  }

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = codegen::toLlvmIr(*emitted.code, context);
  codegen::cuda::PtxWriter(*codegen::cuda::Architecture::named("sm_90")).prepare(*module);
  Status status =
      codegen::sim::compileForHost(*module, workload.program, codegen::sim::Purpose::Counting);
  return status ? Result<Workload>(std::move(workload)) : status.error();
}

} // namespace opweld::count
