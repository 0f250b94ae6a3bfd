// The folder's size is kept as the length of a tally file, which grows by a byte for each block
// stored. Appending is atomic, so that needs no lock, and the folder is scanned only when the tally
// passes the limit or is missing. Each scan sets it right.

#include "compiler/cache/Folder.h"

#include "compiler/driver/Formatting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace opweld::cache {
namespace {

constexpr int64_t kDefaultLimit = int64_t{256} << 20;
/// A file takes whole blocks of the disk.
constexpr int64_t kBlockBytes = 4096;
constexpr size_t kHashDigits = 64;
constexpr const char *kSuffix = ".opweld-code";
constexpr llvm::StringLiteral kUnfinished = "-XXXXXX";

/// Opens neither links nor anything that could block.
class File {
public:
  explicit File(int descriptor) : descriptor(descriptor) {}
  File(const std::string &path, int flags)
      : File(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)) {}
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File() {
    if (descriptor >= 0)
      close(descriptor);
  }

  /// Nothing unless it is a plain file that only this user can have written.
  std::optional<int64_t> sizeIfPrivate() const {
    struct stat status{};
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
      return std::nullopt;
    return status.st_size;
  }
  /// Repeats `read` or `write` until all bytes have moved.
  bool transfer(auto call, auto *bytes, size_t size) const {
    for (size_t done = 0; done < size;) {
      ssize_t moved = llvm::sys::RetryAfterSignal(-1, call, descriptor, bytes + done, size - done);
      if (moved <= 0)
        return false;
      done += moved;
    }
    return true;
  }
  /// Reads the clock itself, since the file system's own ticks only every few milliseconds.
  void markUsed() const {
    std::array<timespec, 2> times{timespec{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens(descriptor, times.data());
  }

  int descriptor;
};

int64_t blocksOf(int64_t bytes) { return std::max<int64_t>((bytes - 1) / kBlockBytes + 1, 1); }

/// Writing past that limit would end the process with SIGXFSZ.
bool exceedsFileSizeLimit(uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

/// Also true for what a killed writer left behind.
bool isEntryName(llvm::StringRef name) {
  llvm::StringRef rest = name.drop_while(llvm::isHexDigit);
  return name.size() - rest.size() == kHashDigits && rest.consume_front(kSuffix) &&
         (rest.empty() || (rest.size() == kUnfinished.size() && rest.front() == '-'));
}

std::string variable(const char *name) {
  const char *value = secure_getenv(name);
  return value ? value : "";
}

/// The XDG specification has a relative path ignored.
std::string defaultPath() {
  if (std::string folder = variable("XDG_CACHE_HOME"); folder.starts_with('/'))
    return folder + "/opweld";
  std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/opweld" : "off";
}

Result<int64_t> chooseLimit() {
  std::string text = variable("OPWELD_CACHE_SIZE");
  llvm::StringRef rest = llvm::StringRef(text).trim();
  if (rest.empty())
    return kDefaultLimit;
  uint64_t count = 0;
  if (!rest.consumeInteger(10, count))
    for (auto [power, prefix] : llvm::enumerate(std::array{"", "k", "m", "g", "t"}))
      for (const char *unit : {"", "b", "ib"})
        if (rest.ltrim().lower() == std::string(prefix) + unit)
          return std::min<uint64_t>(count, INT64_MAX >> 10 * power) << 10 * power;
  return Error{
      "OPWELD_CACHE_SIZE is '" + printable(text) +
      "', but must be a whole number of bytes with an optional K, M, G or T, such as 512M"};
}

} // namespace

Result<std::optional<Folder>> Folder::choose(const std::string &option) {
  std::string path = option.empty() ? variable("OPWELD_CACHE") : option;
  if (path.empty())
    path = defaultPath();
  if (path == "off")
    return std::optional<Folder>();
  Result<int64_t> limit = chooseLimit();
  if (!limit)
    return limit.error();
  return std::optional(Folder(std::move(path), *limit));
}

std::optional<std::string> Folder::read(const std::string &hash) const {
  File file(path + '/' + hash + kSuffix, O_RDONLY);
  std::optional<int64_t> size = file.sizeIfPrivate();
  if (!size || *size > limitBytes)
    return std::nullopt;
  std::string bytes(*size, '\0');
  if (!file.transfer(::read, bytes.data(), bytes.size()))
    return std::nullopt;
  file.markUsed();
  return bytes;
}

void Folder::write(const std::string &hash, std::string_view bytes) const {
  int64_t limit = limitBytes / kBlockBytes;
  int64_t blocks = blocksOf(std::ssize(bytes));
  if (blocks > limit || exceedsFileSizeLimit(bytes.size()) ||
      llvm::sys::fs::create_directories(path, true, llvm::sys::fs::owner_all))
    return;

  // Counting comes first, so that a kill leaves the tally too high and never too low.
  File tally(path + "/opweld-tally-" + std::to_string(geteuid()), O_WRONLY | O_CREAT | O_APPEND);
  std::optional<int64_t> before = tally.sizeIfPrivate();
  if (!before || exceedsFileSizeLimit(*before + blocks) ||
      !tally.transfer(::write, std::string(blocks, '\0').data(), blocks))
    return;

  std::string name = hash + kSuffix;
  std::string finished = path + '/' + name;
  std::string unfinished = finished + kUnfinished.str();
  if (File file(mkostemp(unfinished.data(), O_CLOEXEC)); file.descriptor >= 0) {
    bool isWhole = file.transfer(::write, bytes.data(), bytes.size());
    file.markUsed();
    if (!isWhole || rename(unfinished.c_str(), finished.c_str()) != 0)
      unlink(unfinished.c_str());
  }

  int64_t counted = tally.sizeIfPrivate().value_or(0);
  if (*before > 0 && counted <= limit)
    return;
  int64_t left = trim(name);
  // What others have stored during the scan may count twice, which only brings the next one nearer.
  left += std::max<int64_t>(tally.sizeIfPrivate().value_or(0) - counted, 0);
  if (!exceedsFileSizeLimit(left))
    std::ignore = ftruncate(tally.descriptor, left);
}

int64_t Folder::trim(const std::string &newest) const {
  struct Entry {
    std::pair<time_t, long> used;
    std::string name;
    int64_t blocks;
  };
  std::unique_ptr<DIR, int (*)(DIR *)> folder(opendir(path.c_str()), closedir);
  if (!folder)
    return 0;
  std::vector<Entry> entries;
  int64_t total = 0;
  while (const dirent *found = readdir(folder.get())) {
    struct stat status{};
    if (!isEntryName(found->d_name) ||
        fstatat(dirfd(folder.get()), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || status.st_uid != geteuid())
      continue;
    entries.push_back(
        {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, found->d_name, blocksOf(status.st_size)});
    total += entries.back().blocks;
  }
  // Going a fifth below the limit makes room for many stores before the next scan.
  int64_t limit = limitBytes / kBlockBytes;
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry &entry : entries)
    if (total > limit - limit / 5 && entry.name != newest &&
        (unlinkat(dirfd(folder.get()), entry.name.c_str(), 0) == 0 || errno == ENOENT))
      total -= entry.blocks;
  return total;
}

} // namespace opweld::cache
