#include "codegen/cuda/sim/HostKernel.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;
using namespace opweld::cuda::sim;

namespace opweld::codegen::sim {
namespace {

/// Null if `id` is no register that the simulator has.
Value *readRegister(const HostKernel &kernel, IRBuilder<> &b, Intrinsic::ID id) {
  auto read = [&](size_t offset) { return kernel.read(b, b.getInt32Ty(), offset); };
  switch (id) {
  case Intrinsic::nvvm_read_ptx_sreg_tid_x:
    return read(offsetof(ThreadState, thread));
  case Intrinsic::nvvm_read_ptx_sreg_ntid_x:
    return read(offsetof(ThreadState, threads));
  case Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
    return read(offsetof(ThreadState, block));
  case Intrinsic::nvvm_read_ptx_sreg_nctaid_x:
    return read(offsetof(ThreadState, blocks));
  case Intrinsic::nvvm_read_ptx_sreg_dynamic_smem_size:
    return read(offsetof(ThreadState, dynamicSharedBytes));
  case Intrinsic::nvvm_read_ptx_sreg_laneid:
    return b.CreateAnd(read(offsetof(ThreadState, thread)), kWarpSize - 1);
  case Intrinsic::nvvm_read_ptx_sreg_lanemask_lt:
    return b.CreateNot(
        b.CreateShl(b.getInt32(-1), readRegister(kernel, b, Intrinsic::nvvm_read_ptx_sreg_laneid)));
  default:
    return nullptr;
  }
}

std::optional<Collective> collectiveOf(Intrinsic::ID id) {
  switch (id) {
  case Intrinsic::nvvm_barrier_cta_sync_aligned_all:
  case Intrinsic::nvvm_barrier_cta_sync_all:
    return Collective::BlockBarrier;
  case Intrinsic::nvvm_bar_warp_sync:
    return Collective::WarpBarrier;
  case Intrinsic::nvvm_shfl_sync_up_i32:
  case Intrinsic::nvvm_shfl_sync_up_f32:
    return Collective::ShuffleUp;
  case Intrinsic::nvvm_shfl_sync_down_i32:
  case Intrinsic::nvvm_shfl_sync_down_f32:
    return Collective::ShuffleDown;
  case Intrinsic::nvvm_shfl_sync_bfly_i32:
  case Intrinsic::nvvm_shfl_sync_bfly_f32:
    return Collective::ShuffleButterfly;
  case Intrinsic::nvvm_shfl_sync_idx_i32:
  case Intrinsic::nvvm_shfl_sync_idx_f32:
    return Collective::ShuffleIndex;
  case Intrinsic::nvvm_vote_all_sync:
    return Collective::VoteAll;
  case Intrinsic::nvvm_vote_any_sync:
    return Collective::VoteAny;
  case Intrinsic::nvvm_vote_uni_sync:
    return Collective::VoteUniform;
  case Intrinsic::nvvm_vote_ballot_sync:
    return Collective::VoteBallot;
  case Intrinsic::nvvm_match_any_sync_i32:
    return Collective::MatchAny;
  case Intrinsic::nvvm_redux_sync_add:
    return Collective::ReduceAdd;
  case Intrinsic::nvvm_redux_sync_min:
    return Collective::ReduceMin;
  case Intrinsic::nvvm_redux_sync_max:
    return Collective::ReduceMax;
  case Intrinsic::nvvm_redux_sync_umin:
    return Collective::ReduceUnsignedMin;
  case Intrinsic::nvvm_redux_sync_umax:
    return Collective::ReduceUnsignedMax;
  case Intrinsic::nvvm_redux_sync_and:
    return Collective::ReduceAnd;
  case Intrinsic::nvvm_redux_sync_or:
    return Collective::ReduceOr;
  case Intrinsic::nvvm_redux_sync_xor:
    return Collective::ReduceXor;
  default:
    return std::nullopt;
  }
}

Value *meet(HostKernel &kernel, IRBuilder<> &b, CallInst &call, Collective kind) {
  constexpr size_t kOperands = 5;
  SmallVector<Value *> operands{
      b.getInt32(kernel.facts.collectives++ << 8 | static_cast<uint32_t>(kind))};
  for (Value *operand : call.args())
    operands.push_back(b.CreateZExtOrBitCast(operand, b.getInt32Ty()));
  // `redux.sync` alone takes its mask last.
  if (kind >= Collective::ReduceAdd)
    std::swap(operands[1], operands[2]);
  operands.resize(kOperands, b.getInt32(0));
  Value *result = kernel.call(b, b.getInt32Ty(), offsetof(ThreadState, meet), operands);
  return call.getType()->isVoidTy() ? result : b.CreateTruncOrBitCast(result, call.getType());
}

} // namespace

bool isCollective(const Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && collectiveOf(call->getIntrinsicID());
}

Status lowerIntrinsics(HostKernel &kernel) {
  for (Instruction &instruction : make_early_inc_range(instructions(kernel.function))) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call || !call->getCalledFunction()->isTargetIntrinsic())
      continue;
    IRBuilder<> b(call);
    std::optional<Collective> kind = collectiveOf(call->getIntrinsicID());
    Value *result =
        kind ? meet(kernel, b, *call, *kind) : readRegister(kernel, b, call->getIntrinsicID());
    if (!result)
      return opweld::Error{call->getCalledFunction()->getName().str()};
    if (!call->use_empty())
      call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
  return Success();
}

} // namespace opweld::codegen::sim
