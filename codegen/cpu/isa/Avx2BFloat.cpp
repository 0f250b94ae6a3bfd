#include "codegen/cpu/isa/Avx2BFloat.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace opweld::codegen::cpu {
namespace {

/// The 32-bit words of a register, and the bytes of each of its two sides.
constexpr unsigned kWords = 8;
constexpr unsigned kSideBytes = 16;

unsigned lanesOf(Value *vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

bool hasLanes(Value *value, unsigned bits, unsigned multiple) {
  Type *type = value->getType();
  return type->isVectorTy() && type->isIntOrIntVectorTy(bits) && lanesOf(value) % multiple == 0;
}

Value *asLanesOf(IRBuilder<> &b, Value *whole, unsigned bits) {
  return b.CreateBitCast(whole, FixedVectorType::get(b.getIntNTy(bits), kWords * 32 / bits));
}

/// Byte k of the result is byte `source(k)` of the same side of `whole`, or 0 for a negative one.
Value *shuffleBytes(IRBuilder<> &b, Value *whole, function_ref<int(int)> source) {
  SmallVector<uint8_t, 2 * kSideBytes> sources;
  for (int byte : seq<int>(2 * kSideBytes))
    sources.push_back(source(byte));
  return b.CreateIntrinsic(
      Intrinsic::x86_avx2_pshuf_b,
      {asLanesOf(b, whole, 8), ConstantDataVector::get(b.getContext(), sources)});
}

Value *joined(IRBuilder<> &b, ArrayRef<Value *> parts) {
  return parts.size() == 1 ? parts.front() : concatenateVectors(b, parts);
}

Value *someLanes(IRBuilder<> &b, Value *vector, unsigned first, unsigned count) {
  return b.CreateShuffleVector(vector, createSequentialMask(first, count, 0));
}

/// The bfloat16 numbers that `value` is widened from, or null.
Value *widenedFrom(Value *value) {
  Value *narrow = nullptr;
  bool widens = hasLanes(value, 32, 2 * kWords) &&
                match(value, m_Shl(m_ZExt(m_Value(narrow)), m_SpecificInt(16)));
  return widens && hasLanes(narrow, 16, kWords) ? narrow : nullptr;
}

/// The words whose upper halves `value` is, or null.
Value *narrowedFrom(Value *value) {
  Value *words = nullptr;
  bool narrows = hasLanes(value, 16, 2 * kWords) &&
                 match(value, m_Trunc(m_LShr(m_Value(words), m_SpecificInt(16))));
  return narrows && hasLanes(words, 32, kWords) ? words : nullptr;
}

/// The bits that `words` holds rounded to their upper halves for one user, or null.
Value *roundedFrom(Value *words) {
  Value *x = nullptr;
  auto rounded = m_c_Add(m_Add(m_Value(x), m_SpecificInt(0x7fff)),
                         m_And(m_LShr(m_Deferred(x), m_SpecificInt(16)), m_One()));
  return match(words, m_OneUse(rounded)) ? x : nullptr;
}

/// Rounds 16 floats at once. The top bit of a lower half says whether to round up, once a tie at an
/// even number has been made less.
Value *roundHalves(IRBuilder<> &b, Value *lower, Value *upper) {
  Value *isEven = b.CreateAnd(b.CreateNot(upper), 1);
  Value *lessAtTies = b.CreateBinaryIntrinsic(Intrinsic::usub_sat, lower, isEven);
  return b.CreateSub(upper, b.CreateAShr(lessAtTies, 15));
}

/// Makes one register of 16-bit lanes from each two of `words`.
Value *narrowInPairs(IRBuilder<> &b, Value *words, function_ref<Value *(Value *, Value *)> narrow) {
  SmallVector<Value *> registers;
  for (unsigned first = 0; first < lanesOf(words); first += 2 * kWords) {
    Value *earlier = someLanes(b, words, first, kWords);
    registers.push_back(narrow(earlier, someLanes(b, words, first + kWords, kWords)));
  }
  return joined(b, registers);
}

//===--- With the lanes in order ---===//

/// A load fills both sides with the same 8 numbers at no cost, and one shuffle then replaces an
/// extension and a shift.
Value *loadInOrder(LoadInst &load) {
  IRBuilder<> b(&load);
  SmallVector<Value *> registers;
  for (unsigned first = 0; first < lanesOf(&load); first += kWords) {
    Value *address = b.CreateConstGEP1_64(b.getInt16Ty(), load.getPointerOperand(), first);
    Value *side = b.CreateAlignedLoad(FixedVectorType::get(b.getInt64Ty(), 2), address, Align(2));
    Value *widened = shuffleBytes(b, b.CreateShuffleVector(side, {0, 1, 0, 1}), [](int byte) {
      return byte % 4 < 2 ? -1 : byte / 4 * 2 + byte % 2;
    });
    registers.push_back(asLanesOf(b, widened, 32));
  }
  return joined(b, registers);
}

Value *roundInOrder(IRBuilder<> &b, Value *words) {
  auto lowerHalvesFirst = [&](Value *whole) {
    auto source = [](int byte) { return byte % 8 / 2 * 4 + byte % 16 / 8 * 2 + byte % 2; };
    return asLanesOf(b, shuffleBytes(b, whole, source), 64);
  };
  return narrowInPairs(b, words, [&](Value *first, Value *second) {
    Value *x = lowerHalvesFirst(first);
    Value *y = lowerHalvesFirst(second);
    Value *lower = asLanesOf(b, b.CreateShuffleVector(x, y, {0, 4, 2, 6}), 16);
    Value *upper = asLanesOf(b, b.CreateShuffleVector(x, y, {1, 5, 3, 7}), 16);
    Value *rounded = asLanesOf(b, roundHalves(b, lower, upper), 64);
    return asLanesOf(b, b.CreateShuffleVector(rounded, {0, 2, 1, 3}), 16);
  });
}

/// What takes the place of `instruction`, or null.
Value *convertInOrder(Instruction &instruction) {
  if (auto *load = dyn_cast_or_null<LoadInst>(widenedFrom(&instruction)))
    return loadInOrder(*load);
  Value *words = narrowedFrom(&instruction);
  Value *exact = words ? roundedFrom(words) : nullptr;
  IRBuilder<> b(&instruction);
  return exact ? roundInOrder(b, exact) : nullptr;
}

//===--- With the even lanes of each 16 in one register, and the odd ones in the next ---===//

Value *widenByParity(IRBuilder<> &b, Value *narrow) {
  SmallVector<Value *> registers;
  for (unsigned first = 0; first < lanesOf(narrow); first += 2 * kWords) {
    Value *pairs = asLanesOf(b, someLanes(b, narrow, first, 2 * kWords), 32);
    registers.push_back(b.CreateShl(pairs, 16));
    registers.push_back(b.CreateAnd(pairs, 0xffff0000));
  }
  return joined(b, registers);
}

Value *narrowByParity(IRBuilder<> &b, Value *words) {
  auto blend = [&](Value *lower, Value *upper) {
    SmallVector<int> sources;
    for (int lane : seq<int>(2 * kWords))
      sources.push_back(lane + lane % 2 * 2 * static_cast<int>(kWords));
    Value *first = asLanesOf(b, lower, 16);
    return b.CreateShuffleVector(first, asLanesOf(b, upper, 16), sources);
  };
  Value *exact = roundedFrom(words);
  return narrowInPairs(b, exact ? exact : words, [&](Value *even, Value *odd) {
    Value *upper = blend(b.CreateLShr(even, 16), odd);
    return exact ? roundHalves(b, blend(even, b.CreateShl(odd, 16)), upper) : upper;
  });
}

/// Whether each lane of its result depends only on the same lane of its operands.
bool isLanewise(Value *value) {
  if (auto *call = dyn_cast<IntrinsicInst>(value))
    return isTriviallyVectorizable(call->getIntrinsicID());
  if (auto *cast = dyn_cast<CastInst>(value))
    return cast->getSrcTy()->isVectorTy() && cast->getDestTy()->isVectorTy() &&
           lanesOf(cast) == lanesOf(cast->getOperand(0));
  return isa<BinaryOperator, UnaryOperator, CmpInst, SelectInst, FreezeInst>(value);
}

/// Finds the conversions around arithmetic whose lanes may be in any order: it takes only
/// bfloat16 vectors and splats, and gives only bfloat16 vectors.
class OrderFreeConversions {
public:
  explicit OrderFreeConversions(Function &function) {
    for (Instruction &instruction : instructions(function))
      if (narrowedFrom(&instruction) && !seen.contains(&instruction))
        visitAllJoinedTo(instruction);
  }

  bool contains(Instruction &conversion) const { return found.contains(&conversion); }

private:
  void visitAllJoinedTo(Instruction &narrowing) {
    SmallSetVector<Value *, 32> region;
    region.insert(&narrowing);
    bool isFree = true;
    for (size_t next = 0; next < region.size(); ++next) {
      Value *value = region[next];
      if (!isLanewise(value)) {
        isFree = false;
        continue;
      }
      if (!narrowedFrom(value))
        region.insert_range(value->users());
      if (!widenedFrom(value))
        for (Value *operand : cast<Instruction>(value)->operands())
          if (operand->getType()->isVectorTy() && !getSplatValue(operand))
            region.insert(operand);
    }
    seen.insert_range(region);
    // What is narrowed or loaded stays in order, so the same region must not use it directly.
    auto staysInOrder = [&](Value *value) {
      Value *narrow = widenedFrom(value) ? cast<Instruction>(value)->getOperand(0) : nullptr;
      return narrow ? region.contains(narrow)
                    : narrowedFrom(value) &&
                          any_of(value->users(), [&](User *user) { return region.contains(user); });
    };
    if (isFree && none_of(region, staysInOrder))
      found.insert_range(region);
  }

  SmallPtrSet<Value *, 32> seen, found;
};

Value *convertByParity(Instruction &instruction) {
  IRBuilder<> b(&instruction);
  if (Value *narrow = widenedFrom(&instruction))
    return widenByParity(b, narrow);
  Value *words = narrowedFrom(&instruction);
  return words ? narrowByParity(b, words) : nullptr;
}

} // namespace

void convertBFloatByShuffles(Function &function) {
  OrderFreeConversions free(function);
  SmallVector<std::pair<Instruction *, Value *>> replacements;
  for (Instruction &instruction : instructions(function))
    if (Value *better =
            free.contains(instruction) ? convertByParity(instruction) : convertInOrder(instruction))
      replacements.emplace_back(&instruction, better);
  SmallVector<WeakTrackingVH> replaced;
  for (auto [instruction, better] : replacements) {
    instruction->replaceAllUsesWith(better);
    replaced.emplace_back(instruction);
  }
  RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

} // namespace opweld::codegen::cpu
