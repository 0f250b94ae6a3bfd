#include "codegen/cpu/isa/NeonPeepholes.h"

#include "codegen/cpu/isa/Unmasking.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace opweld::codegen::cpu {
namespace {

bool onlyFeedsMultiplyAdds(Instruction &value) {
  return !value.use_empty() && all_of(value.users(), [&](User *user) {
    return match(user, m_Intrinsic<Intrinsic::fma>()) &&
           cast<Instruction>(user)->getParent() == value.getParent();
  });
}

/// The load of a scalar that `value` splats for multiply-adds, or null.
LoadInst *loadedFactor(Instruction &value) {
  if (!isa<ShuffleVectorInst>(value) || !onlyFeedsMultiplyAdds(value))
    return nullptr;
  auto *load = dyn_cast_or_null<LoadInst>(getSplatValue(&value));
  return load && load->getParent() == value.getParent() ? load : nullptr;
}

/// A multiply-add can take its factor from any lane of a register. So one load brings a row's
/// factors for several steps of an unrolled product. The block has no stores.
void loadFactorsTogether(BasicBlock &block) {
  // By base and offset.
  MapVector<std::pair<Value *, int64_t>, Instruction *> splats;
  for (Instruction &splat : block)
    if (LoadInst *load = loadedFactor(splat);
        load && std::cmp_equal(splat.getType()->getPrimitiveSizeInBits().getFixedValue(),
                               8 * kNeon.registerBytes)) {
      int64_t offset = 0;
      Value *base = GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset,
                                                     block.getDataLayout());
      splats.insert({{base, offset}, &splat});
    }
  for (auto [place, first] : splats) {
    auto *type = cast<FixedVectorType>(first->getType());
    const int lanes = static_cast<int>(type->getNumElements());
    auto run = map_to_vector(seq(lanes), [&](int lane) {
      return splats.lookup({place.first, place.second + lane * kNeon.registerBytes / lanes});
    });
    if (!all_of(run, [&](Instruction *splat) {
          return splat && splat->getType() == type && !splat->use_empty() &&
                 !splat->comesBefore(first);
        }))
      continue;
    IRBuilder<> b(first);
    Value *factors = b.CreateAlignedLoad(type, loadedFactor(*first)->getPointerOperand(), Align(1));
    for (int lane : seq(lanes))
      run[lane]->replaceAllUsesWith(b.CreateShuffleVector(factors, SmallVector<int>(lanes, lane)));
  }
}

/// The other factors come by a plain load into the first lane. LLVM would load them into all lanes,
/// which takes a turn of a vector unit. The fence prevents it.
void loadFactorsIntoOneLane(BasicBlock &block) {
  for (Instruction &splat : block)
    if (LoadInst *load = loadedFactor(splat)) {
      IRBuilder<> b(&splat);
      splat.replaceAllUsesWith(
          b.CreateVectorSplat(cast<VectorType>(splat.getType())->getElementCount(),
                              b.CreateArithmeticFence(load, load->getType())));
    }
}

/// Then the vectors of a product's step share a register. The block has no stores.
void loadVectorsLate(BasicBlock &block) {
  for (Instruction &load : make_early_inc_range(reverse(block))) {
    if (!isa<LoadInst>(load) || !onlyFeedsMultiplyAdds(load))
      continue;
    User *first = *min_element(load.users(), [](User *x, User *y) {
      return cast<Instruction>(x)->comesBefore(cast<Instruction>(y));
    });
    load.moveBefore(cast<Instruction>(first)->getIterator());
  }
}

/// Whether nothing can tell if `value` is a quiet or a signalling NaN.
bool onlyFeedsArithmetic(Instruction &value) {
  return all_of(value.users(), [](User *user) {
    return isa<BinaryOperator>(user) || match(user, m_Intrinsic<Intrinsic::fma>()) ||
           match(user, m_Intrinsic<Intrinsic::maximum>()) ||
           match(user, m_Intrinsic<Intrinsic::minimum>()) || isa<FCmpInst>(user);
  });
}

/// `x < 1 ? 1 : x` is one `fmax`, but for a signalling NaN, which that makes quiet. And LLVM 22.1
/// takes `x > 0 ? x : 0` for an `fmaxnm`, although that gives NaN for a signalling one.
void selectBounds(BasicBlock &block) {
  for (Instruction &select : make_early_inc_range(reverse(block))) {
    Value *x = nullptr, *bound = nullptr;
    SelectPatternResult pattern = matchSelectPattern(&select, x, bound);
    if (pattern.Flavor != SPF_FMAXNUM && pattern.Flavor != SPF_FMINNUM)
      continue;
    IRBuilder<> b(&select);
    if (pattern.NaNBehavior == SPNB_RETURNS_NAN && match(bound, m_FiniteNonZero()) &&
        onlyFeedsArithmetic(select)) {
      select.replaceAllUsesWith(pattern.Flavor == SPF_FMAXNUM ? b.CreateMaximum(x, bound)
                                                              : b.CreateMinimum(x, bound));
      select.eraseFromParent();
      continue;
    }
    Use &chosen = select.getOperandUse(isa<Constant>(select.getOperand(1)) ? 2 : 1);
    chosen = b.CreateArithmeticFence(chosen, chosen->getType());
  }
}

/// LLVM would cut a register of bytes into four, and widen each part by shuffles and shifts.
void widenBytesFirst(BasicBlock &block) {
  for (Instruction &conversion : block) {
    if (!isa<SIToFPInst, UIToFPInst>(conversion) || !conversion.getType()->isVectorTy())
      continue;
    Use &bytes = conversion.getOperandUse(0);
    IRBuilder<> b(&conversion);
    if (bytes->getType()->getScalarSizeInBits() == 8)
      bytes = b.CreateIntCast(bytes, bytes->getType()->getWithNewBitWidth(32),
                              isa<SIToFPInst>(conversion));
  }
}

} // namespace

void applyNeonPeepholes(llvm::Function &function) {
  unmaskAccesses(function);
  for (BasicBlock &block : function) {
    selectBounds(block);
    widenBytesFirst(block);
    if (none_of(block, IsaPred<StoreInst>)) {
      loadFactorsTogether(block);
      loadVectorsLate(block);
    }
    loadFactorsIntoOneLane(block);
  }
}

} // namespace opweld::codegen::cpu
