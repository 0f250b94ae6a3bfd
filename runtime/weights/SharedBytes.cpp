#include "runtime/weights/SharedBytes.h"

#include "runtime/AlignedBuffer.h"

#include <algorithm>
#include <cerrno>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace opweld {
namespace {

size_t pageBytes() { return sysconf(_SC_PAGESIZE); }

Error cannotMap(int code = errno) {
  return {"cannot map the weights: " + std::generic_category().message(code),
          code == ENOMEM ? Error::Kind::OutOfMemory : Error::Kind::Io};
}

} // namespace

SharedBytes SharedBytes::borrow(std::string_view bytes) {
  SharedBytes made;
  made.contents = bytes;
  return made;
}

Result<SharedBytes> SharedBytes::copyOf(std::string_view bytes) {
  auto memory = std::make_shared<AlignedBuffer>();
  if (!memory->reserve(std::ssize(bytes)))
    return Error{"out of memory", Error::Kind::OutOfMemory};
  auto *start = reinterpret_cast<char *>(memory->data());
  std::ranges::copy(bytes, start);
  SharedBytes made = borrow({start, bytes.size()});
  made.owner = std::move(memory);
  return made;
}

Result<SharedBytes> SharedBytes::map(int descriptor, size_t bytes, std::string_view head) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0)
    return cannotMap();
  if (std::cmp_less(status.st_size, bytes))
    return Error{"the file is cut short"};
  size_t before = (head.size() + pageBytes() - 1) / pageBytes() * pageBytes();
  size_t total = before + bytes;
  // The file alone lets the kernel choose an address that suits its huge pages.
  void *range = head.empty() ? mmap(nullptr, total, PROT_READ, MAP_PRIVATE, descriptor, 0)
                             : mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED)
    return cannotMap();
  SharedBytes made;
  made.owner = {range, [total](void *start) { munmap(start, total); }};
  char *file = static_cast<char *>(range) + before;
  if (!head.empty() &&
      (mprotect(range, before, PROT_READ | PROT_WRITE) != 0 ||
       mmap(file, bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) == MAP_FAILED))
    return cannotMap();
  std::ranges::copy(head, file - head.size());
  made.contents = {file - head.size(), head.size() + bytes};
  made.mapped = file;
  return made;
}

SharedBytes SharedBytes::last(size_t bytes) const {
  SharedBytes part = *this;
  part.contents.remove_prefix(contents.size() - bytes);
  return part;
}

void SharedBytes::release(size_t offset, size_t bytes) const {
  std::string_view part = contents.substr(offset, bytes);
  const char *end = part.data() + part.size();
  if (!mapped || part.empty() || end <= mapped)
    return;
  const char *begin = std::max(part.data(), mapped);
  begin -= (begin - mapped) % pageBytes();
  madvise(const_cast<char *>(begin), end - begin, MADV_DONTNEED);
}

} // namespace opweld
