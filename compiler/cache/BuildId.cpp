#include "compiler/cache/BuildId.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <link.h>
#include <span>

/// The linker puts this at the start of the library or program.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace opweld::cache {
namespace {

std::string_view findIn(std::string_view notes, uint64_t alignment) {
  for (Elf64_Nhdr note; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    size_t start = llvm::alignTo(sizeof note + note.n_namesz, alignment);
    if (start + note.n_descsz > notes.size())
      break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU"))
      return notes.substr(start, note.n_descsz);
    notes.remove_prefix(std::min(llvm::alignTo(start + note.n_descsz, alignment), notes.size()));
  }
  return {};
}

} // namespace

std::string_view buildId() {
  const auto *start = reinterpret_cast<const char *>(&__ehdr_start);
  std::span segments(reinterpret_cast<const Elf64_Phdr *>(start + __ehdr_start.e_phoff),
                     __ehdr_start.e_phnum);
  uint64_t linkedStart = 0;
  for (const Elf64_Phdr &segment : segments)
    if (segment.p_type == PT_LOAD && segment.p_offset == 0)
      linkedStart = segment.p_vaddr;
  for (const Elf64_Phdr &segment : segments)
    if (segment.p_type == PT_NOTE)
      if (std::string_view id = findIn({start + (segment.p_vaddr - linkedStart), segment.p_memsz},
                                       std::max<uint64_t>(segment.p_align, 4));
          !id.empty())
        return id;
  return {};
}

} // namespace opweld::cache
