// The ops without regions. Arithmetic takes no flags along, as the emitters set none.

#include "codegen/common/translate/Translator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using llvm::Instruction;

namespace opweld::codegen {
namespace {

using Cases = TypeSwitch<Operation *, llvm::Value *>;
using Codes = DenseMap<TypeID, unsigned>;

template <typename Op>
Codes::value_type is(unsigned code) {
  return {TypeID::get<Op>(), code};
}

/// For an op that is one instruction with the same operands, or else 0.
unsigned opcodeOf(Operation *op) {
  using namespace arith;
  static const Codes kOpcodes{
      is<AddFOp>(Instruction::FAdd),
      is<SubFOp>(Instruction::FSub),
      is<MulFOp>(Instruction::FMul),
      is<DivFOp>(Instruction::FDiv),
      is<NegFOp>(Instruction::FNeg),
      is<AddIOp>(Instruction::Add),
      is<SubIOp>(Instruction::Sub),
      is<MulIOp>(Instruction::Mul),
      is<DivSIOp>(Instruction::SDiv),
      is<DivUIOp>(Instruction::UDiv),
      is<RemSIOp>(Instruction::SRem),
      is<RemUIOp>(Instruction::URem),
      is<AndIOp>(Instruction::And),
      is<OrIOp>(Instruction::Or),
      is<XOrIOp>(Instruction::Xor),
      is<ShLIOp>(Instruction::Shl),
      is<ShRSIOp>(Instruction::AShr),
      is<ShRUIOp>(Instruction::LShr),
      is<ExtFOp>(Instruction::FPExt),
      is<TruncFOp>(Instruction::FPTrunc),
      is<ExtSIOp>(Instruction::SExt),
      is<ExtUIOp>(Instruction::ZExt),
      is<TruncIOp>(Instruction::Trunc),
      is<FPToSIOp>(Instruction::FPToSI),
      is<FPToUIOp>(Instruction::FPToUI),
      is<SIToFPOp>(Instruction::SIToFP),
      is<UIToFPOp>(Instruction::UIToFP),
      is<BitcastOp>(Instruction::BitCast),
      is<LLVM::BitcastOp>(Instruction::BitCast),
      is<LLVM::PtrToIntOp>(Instruction::PtrToInt),
  };
  return kOpcodes.lookup(op->getName().getTypeID());
}

/// The same for one call of an intrinsic, which is overloaded on the type of its result.
llvm::Intrinsic::ID intrinsicOf(Operation *op) {
  static const Codes kIntrinsics{is<arith::MaxSIOp>(llvm::Intrinsic::smax),
                                 is<arith::MinSIOp>(llvm::Intrinsic::smin),
                                 is<arith::MaxUIOp>(llvm::Intrinsic::umax),
                                 is<arith::MinUIOp>(llvm::Intrinsic::umin),
                                 is<math::AbsFOp>(llvm::Intrinsic::fabs),
                                 is<math::CopySignOp>(llvm::Intrinsic::copysign),
                                 is<math::FloorOp>(llvm::Intrinsic::floor),
                                 is<math::FmaOp>(llvm::Intrinsic::fma),
                                 is<math::RoundEvenOp>(llvm::Intrinsic::roundeven),
                                 is<math::SqrtOp>(llvm::Intrinsic::sqrt),
                                 is<LLVM::CtPopOp>(llvm::Intrinsic::ctpop),
                                 is<LLVM::ExpectOp>(llvm::Intrinsic::expect)};
  return kIntrinsics.lookup(op->getName().getTypeID());
}

llvm::CmpInst::Predicate predicateOf(arith::CmpIOp op) {
  using enum llvm::CmpInst::Predicate;
  constexpr std::array kInMlirOrder{ICMP_EQ,  ICMP_NE,  ICMP_SLT, ICMP_SLE, ICMP_SGT,
                                    ICMP_SGE, ICMP_ULT, ICMP_ULE, ICMP_UGT, ICMP_UGE};
  return kInMlirOrder[llvm::to_underlying(op.getPredicate())];
}

llvm::CmpInst::Predicate predicateOf(arith::CmpFOp op) {
  using enum llvm::CmpInst::Predicate;
  constexpr std::array kInMlirOrder{FCMP_FALSE, FCMP_OEQ, FCMP_OGT, FCMP_OGE, FCMP_OLT, FCMP_OLE,
                                    FCMP_ONE,   FCMP_ORD, FCMP_UEQ, FCMP_UGT, FCMP_UGE, FCMP_ULT,
                                    FCMP_ULE,   FCMP_UNE, FCMP_UNO, FCMP_TRUE};
  return kInMlirOrder[llvm::to_underlying(op.getPredicate())];
}

[[noreturn]] void refuse(Operation *op) {
  llvm::reportFatalInternalError("the generated code has a " + op->getName().getStringRef() +
                                 " that is not translated to LLVM");
}

llvm::AtomicRMWInst::BinOp operationOf(LLVM::AtomicRMWOp op) {
  using enum LLVM::AtomicBinOp;
  switch (op.getBinOp()) {
  case add:
    return llvm::AtomicRMWInst::Add;
  case min:
    return llvm::AtomicRMWInst::Min;
  case max:
    return llvm::AtomicRMWInst::Max;
  case umin:
    return llvm::AtomicRMWInst::UMin;
  case umax:
    return llvm::AtomicRMWInst::UMax;
  default:
    refuse(op);
  }
}

template <typename Op>
llvm::MaybeAlign alignmentOf(Op op) {
  return llvm::MaybeAlign(op.getAlignment().value_or(0));
}

/// MLIR lets the two vectors differ in length, and LLVM does not.
llvm::Value *shuffle(llvm::IRBuilder<> &b, llvm::Value *x, llvm::Value *y, ArrayRef<int64_t> mask) {
  auto lanesOf = [](llvm::Value *vector) -> int {
    return static_cast<int>(cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
  };
  int lanes = std::max(lanesOf(x), lanesOf(y));
  auto widened = [&](llvm::Value *vector) {
    SmallVector<int> own = llvm::to_vector(llvm::seq(lanesOf(vector)));
    own.resize(lanes, llvm::PoisonMaskElem);
    return lanesOf(vector) == lanes ? vector : b.CreateShuffleVector(vector, own);
  };
  SmallVector<int> sources(mask);
  for (int &source : sources)
    source += source < lanesOf(x) ? 0 : lanes - lanesOf(x);
  llvm::Value *first = widened(x);
  return b.CreateShuffleVector(first, widened(y), sources);
}

} // namespace

llvm::Value *Translator::instruction(Operation *op) {
  for (auto kind : {&Translator::arithmetic, &Translator::memoryAccess, &Translator::laneMove})
    if (llvm::Value *translated = (this->*kind)(op))
      return translated;
  refuse(op);
}

llvm::Constant *Translator::constant(Attribute attribute, llvm::Type *type) {
  if (auto whole = dyn_cast<IntegerAttr>(attribute))
    return llvm::ConstantInt::get(type, whole.getValue());
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return llvm::ConstantFP::get(type, real.getValue());
  if (llvm::Constant *known = constants.lookup(attribute))
    return known;
  auto elements = cast<DenseElementsAttr>(attribute);
  if (elements.isSplat())
    return constants[attribute] = constant(elements.getSplatValue<Attribute>(), type);
  auto lane = [&](Attribute element) { return constant(element, type->getScalarType()); };
  return constants[attribute] =
             llvm::ConstantVector::get(llvm::map_to_vector(elements.getValues<Attribute>(), lane));
}

llvm::Value *Translator::arithmetic(Operation *op) {
  auto x = [&](unsigned number) { return of(op->getOperand(number)); };
  if (unsigned opcode = opcodeOf(op))
    return Instruction::isCast(opcode)
               ? b.CreateCast(Instruction::CastOps(opcode), x(0), typeOf(op->getResult(0)))
               : b.CreateNAryOp(opcode, of(op->getOperands()));
  if (llvm::Intrinsic::ID id = intrinsicOf(op))
    return b.CreateIntrinsic(id, {x(0)->getType()}, of(op->getOperands()));
  auto countZeros = [&](llvm::Intrinsic::ID id, bool isZeroPoison) {
    return b.CreateIntrinsic(id, {x(0)->getType()}, {x(0), b.getInt1(isZeroPoison)});
  };
  return Cases(op)
      .Case([&](arith::ConstantOp op) { return constant(op.getValue(), typeOf(op)); })
      .Case([&](arith::CmpIOp op) { return b.CreateICmp(predicateOf(op), x(0), x(1)); })
      .Case([&](arith::CmpFOp op) { return b.CreateFCmp(predicateOf(op), x(0), x(1)); })
      .Case<arith::SelectOp, LLVM::SelectOp>([&](auto) { return b.CreateSelect(x(0), x(1), x(2)); })
      .Case([&](LLVM::PoisonOp op) { return llvm::PoisonValue::get(typeOf(op)); })
      .Case([&](LLVM::CountLeadingZerosOp op) {
        return countZeros(llvm::Intrinsic::ctlz, op.getIsZeroPoison());
      })
      .Case([&](LLVM::CountTrailingZerosOp op) {
        return countZeros(llvm::Intrinsic::cttz, op.getIsZeroPoison());
      })
      .Case([&](LLVM::CallIntrinsicOp call) {
        llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(call.getIntrin());
        llvm::Type *result = !call.getResults() ? b.getVoidTy() : typeOf(call.getResults());
        return id ? b.CreateIntrinsic(result, id, of(call.getArgs())) : nullptr;
      })
      .Default(nullptr);
}

/// All vectors have one dimension.
llvm::Value *Translator::laneMove(Operation *op) {
  auto x = [&](unsigned number) { return of(op->getOperand(number)); };
  auto laneOf = [&](auto op) {
    return op.hasDynamicPosition() ? of(op.getDynamicPosition().front())
                                   : b.getInt64(op.getStaticPosition().front());
  };
  return Cases(op)
      .Case([&](vector::BroadcastOp op) {
        if (op.getSourceType() == op.getType())
          return x(0);
        llvm::Value *scalar =
            x(0)->getType()->isVectorTy() ? b.CreateExtractElement(x(0), uint64_t{0}) : x(0);
        return b.CreateVectorSplat(op.getType().getNumElements(), scalar);
      })
      .Case([&](vector::ShuffleOp op) { return shuffle(b, x(0), x(1), op.getMask()); })
      .Case([&](vector::ExtractOp op) { return b.CreateExtractElement(x(0), laneOf(op)); })
      .Case([&](vector::InsertOp op) { return b.CreateInsertElement(x(1), x(0), laneOf(op)); })
      .Case([&](LLVM::ExtractElementOp) { return b.CreateExtractElement(x(0), x(1)); })
      .Case([&](LLVM::InsertElementOp) { return b.CreateInsertElement(x(0), x(1), x(2)); })
      .Case([&](vector::ReductionOp op) {
        bool isAny = op.getKind() == vector::CombiningKind::OR && !op.getAcc();
        return isAny ? b.CreateOrReduce(x(0)) : nullptr;
      })
      .Default(nullptr);
}

llvm::Value *Translator::global(LLVM::AddressOfOp address) {
  if (llvm::GlobalVariable *known = module.getNamedGlobal(address.getGlobalName()))
    return known;
  auto op =
      SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(address, address.getGlobalNameAttr());
  if (op.getValue() || op.getInitializerBlock())
    refuse(op);
  llvm::Type *type = types.translateType(op.getType());
  bool isOwn = op.getLinkage() == LLVM::Linkage::Internal;
  auto *variable = new llvm::GlobalVariable(
      module, type, op.getConstant(),
      isOwn ? llvm::GlobalValue::InternalLinkage : llvm::GlobalValue::ExternalLinkage,
      isOwn ? llvm::UndefValue::get(type) : nullptr, op.getSymName(), /*InsertBefore=*/nullptr,
      llvm::GlobalValue::NotThreadLocal, op.getAddrSpace());
  variable->setAlignment(alignmentOf(op));
  return variable;
}

llvm::Value *Translator::memoryAccess(Operation *op) {
  auto x = [&](unsigned number) { return of(op->getOperand(number)); };
  auto mark = [&](Instruction *access, bool isMarked, unsigned kind,
                  ArrayRef<llvm::Metadata *> operands) {
    if (isMarked)
      access->setMetadata(kind, llvm::MDNode::get(b.getContext(), operands));
    return access;
  };
  return Cases(op)
      .Case([&](LLVM::GEPOp op) {
        bool isPlain = op.getIndices().size() == 1 && op.getDynamicIndices().size() == 1;
        return isPlain ? b.CreateGEP(types.translateType(op.getElemType()), x(0), x(1)) : nullptr;
      })
      .Case([&](LLVM::LoadOp op) {
        return mark(b.CreateAlignedLoad(typeOf(op), x(0), alignmentOf(op), op.getVolatile_()),
                    op.getInvariant(), llvm::LLVMContext::MD_invariant_load, {});
      })
      .Case([&](LLVM::StoreOp op) {
        return mark(b.CreateAlignedStore(x(0), x(1), alignmentOf(op), op.getVolatile_()),
                    op.getNontemporal(), llvm::LLVMContext::MD_nontemporal,
                    llvm::ConstantAsMetadata::get(b.getInt32(1)));
      })
      .Case([&](LLVM::MaskedLoadOp op) {
        return b.CreateMaskedLoad(typeOf(op), x(0), llvm::Align(op.getAlignment()), x(1), x(2));
      })
      .Case([&](LLVM::MaskedStoreOp op) {
        return b.CreateMaskedStore(x(0), x(1), llvm::Align(op.getAlignment()), x(2));
      })
      .Case([&](LLVM::masked_gather op) {
        return b.CreateMaskedGather(typeOf(op), x(0), llvm::Align(op.getAlignment()), x(1), x(2));
      })
      .Case([&](LLVM::masked_scatter op) {
        return b.CreateMaskedScatter(x(0), x(1), llvm::Align(op.getAlignment()), x(2));
      })
      .Case([&](LLVM::Prefetch op) {
        return b.CreateIntrinsic(
            llvm::Intrinsic::prefetch, {x(0)->getType()},
            {x(0), b.getInt32(op.getRw()), b.getInt32(op.getHint()), b.getInt32(op.getCache())});
      })
      .Case([&](LLVM::AtomicRMWOp op) {
        if (op.getOrdering() != LLVM::AtomicOrdering::monotonic)
          refuse(op);
        return b.CreateAtomicRMW(
            operationOf(op), x(0), x(1), alignmentOf(op), llvm::AtomicOrdering::Monotonic,
            b.getContext().getOrInsertSyncScopeID(op.getSyncscope().value_or("")));
      })
      .Case([&](LLVM::AllocaOp op) {
        return b.CreateAlloca(types.translateType(op.getElemType()), x(0));
      })
      .Case([&](LLVM::AddressOfOp op) { return global(op); })
      .Default(nullptr);
}

} // namespace opweld::codegen
