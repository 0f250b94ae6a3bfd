// armv8-a: a vector takes four registers.
//
// No store is streamed, since Neoverse cores see by themselves when whole lines are overwritten.

#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/isa/NeonPeepholes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Endian.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

constexpr std::array kFeatures{"neon"};
constexpr int64_t kRegisterBytes = 16;

/// Nothing here has been measured. One of the longest vectors would take half of the registers.
CoreTuning tuningFor(StringRef) {
  return {.prefetchingBytes = kStreamingBytes,
          .columnPrefetchingBytes = kStreamingBytes,
          .leavesWideRunsToHardware = true,
          .costForLongestVectors = INT64_MAX};
}

/// `tbl` looks bytes up in a register.
mlir::Value permuteWords(Builder &b, mlir::Value words, mlir::Value sources) {
  auto bytes = mlir::VectorType::get(kRegisterBytes, b.getI8Type());
  mlir::Value table = mlir::LLVM::BitcastOp::create(b, bytes, words);
  Lanes places = Lanes(b, sources) * 0x04040404 + 0x03020100;
  mlir::Value picked =
      callIntrinsic(b, "llvm.aarch64.neon.tbl1", bytes,
                    {table, mlir::LLVM::BitcastOp::create(b, bytes, places.value())});
  return mlir::LLVM::BitcastOp::create(b, words.getType(), picked);
}

/// An address takes two instructions: `adrp` for the distance in pages of 4 KiB, whatever the
/// system's pages are, and a load or an addition for the place within the page.
bool relocate(uint64_t type, uint8_t *code, int64_t place, int64_t target) {
  static_assert(kCodeAlignment % 4096 == 0);
  auto fill = [&](uint32_t bits) {
    support::endian::write32le(code + place, support::endian::read32le(code + place) | bits);
    return true;
  };
  // A load counts in its own size.
  auto fillOffset = [&](int64_t unit) { return fill(target % 4096 / unit << 10); };
  switch (type) {
  case ELF::R_AARCH64_ADR_PREL_PG_HI21: {
    int64_t pages = target / 4096 - place / 4096;
    return fill((pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);
  }
  case ELF::R_AARCH64_ADD_ABS_LO12_NC:
  case ELF::R_AARCH64_LDST8_ABS_LO12_NC:
    return fillOffset(1);
  case ELF::R_AARCH64_LDST16_ABS_LO12_NC:
    return fillOffset(2);
  case ELF::R_AARCH64_LDST32_ABS_LO12_NC:
    return fillOffset(4);
  case ELF::R_AARCH64_LDST64_ABS_LO12_NC:
    return fillOffset(8);
  case ELF::R_AARCH64_LDST128_ABS_LO12_NC:
    return fillOffset(16);
  case ELF::R_AARCH64_PREL32:
    return fill(target - place);
  default:
    return false;
  }
}

} // namespace

constexpr InstructionSet kNeon{.name = "armv8-a",
                               .triple = "aarch64-unknown-linux-gnu",
                               .baseCpu = "generic",
                               .features = kFeatures,
                               .typicalCpu = "neoverse-n1",
                               .registers = 32,
                               .registerBytes = kRegisterBytes,
                               .hasMasks = false,
                               .hasMemoryOperands = false,
                               .keepsOrder = true,
                               .tuningFor = tuningFor,
                               .permuteWords = permuteWords,
                               .applyPeepholes = applyNeonPeepholes,
                               .relocate = relocate};

} // namespace opweld::codegen::cpu
