#include "runtime/weights/Spool.h"

#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>

namespace opweld {
namespace {

bool writeAt(int descriptor, size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR)
      continue;
    if (count <= 0)
      return false;
    offset += count;
    bytes.remove_prefix(count);
  }
  return true;
}

} // namespace

Spool::File::File(bool inMemory) : process(getpid()) {
  const char *folder = secure_getenv("TMPDIR");
  descriptor = inMemory ? memfd_create("opweld-weights", MFD_CLOEXEC)
                        : open(folder && *folder ? folder : "/tmp",
                               O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
}

Spool::File::~File() {
  if (descriptor >= 0)
    close(descriptor);
}

bool Spool::moveTo(bool inMemory) {
  auto fresh = std::make_shared<const File>(inMemory);
  if (fresh->descriptor < 0)
    return false;
  Result<SharedBytes> contents = map();
  if (!contents || !writeAt(fresh->descriptor, 0, contents->view()))
    return false;
  file = std::move(fresh);
  return true;
}

Status Spool::append(std::string_view bytes, size_t zerosBefore) {
  std::string zeros(zerosBefore, '\0');
  auto write = [&] {
    return writeAt(descriptor(), length, zeros) &&
           writeAt(descriptor(), length + zerosBefore, bytes);
  };
  bool hasOwnFile = (file && file->process == getpid()) || moveTo(/*inMemory=*/false);
  if (!(hasOwnFile && write()) && !(moveTo(/*inMemory=*/true) && write()))
    return Error{"cannot keep a copy of the weights: " + std::generic_category().message(errno),
                 errno == ENOMEM ? Error::Kind::OutOfMemory : Error::Kind::Io};
  length += zerosBefore + bytes.size();
  return Success{};
}

Result<SharedBytes> Spool::map(std::string_view head) const {
  return length == 0 ? SharedBytes::copyOf(head) : SharedBytes::map(descriptor(), length, head);
}

} // namespace opweld
