// Launches one module after another for emulator.py. Each message is a length and that many bytes.
//
// It reads the module's path; the threads, whether buffers end with their pages or start with them,
// and the number of buffers; the symbols; and each input, each output and the workspace. It writes
// an error, which may be empty. If so, the architecture and all the buffers follow.

#include "opweld/runtime.hpp"
#include "test/FloatModes.h"

#include <cstdio>
#include <cstdlib>
#include <list>
#include <sys/mman.h>
#include <unistd.h>

using namespace opweld;

namespace {

/// The end of the input ends the program.
void read(void *to, size_t bytes) {
  if (std::fread(to, 1, bytes, stdin) != bytes)
    std::quick_exit(0);
}

template <typename T>
std::vector<T> receive() {
  size_t bytes = 0;
  read(&bytes, sizeof bytes);
  std::vector<T> message(bytes / sizeof(T));
  read(message.data(), bytes);
  return message;
}

void send(std::string_view message) {
  size_t bytes = message.size();
  std::fwrite(&bytes, sizeof bytes, 1, stdout);
  std::fwrite(message.data(), 1, bytes, stdout);
}

/// The next message, between pages that may not be touched.
class GuardedBuffer {
public:
  explicit GuardedBuffer(bool isAtEnd) {
    read(&bytes, sizeof bytes);
    size_t inside = (bytes / page + 1) * page;
    mapped = inside + 2 * page;
    pages = static_cast<char *>(mmap(nullptr, mapped, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (pages == MAP_FAILED || mprotect(pages + page, inside, PROT_READ | PROT_WRITE) != 0)
      std::abort();
    data = pages + page + (isAtEnd ? inside - bytes : 0);
    read(data, bytes);
  }
  GuardedBuffer(const GuardedBuffer &) = delete;
  GuardedBuffer &operator=(const GuardedBuffer &) = delete;
  ~GuardedBuffer() { munmap(pages, mapped); }

  char *data;
  size_t bytes = 0;

private:
  size_t page = sysconf(_SC_PAGESIZE), mapped;
  char *pages;
};

void serve() {
  std::vector<char> path = receive<char>();
  std::vector<int64_t> settings = receive<int64_t>();
  std::vector<int64_t> symbols = receive<int64_t>();
  auto threads = static_cast<int>(settings[0]);
  std::list<GuardedBuffer> buffers;
  std::vector<void *> addresses;
  while (std::ssize(addresses) < settings[2])
    addresses.push_back(buffers.emplace_back(settings[1] != 0).data);

  Result<Module> module = Module::loadFile({path.begin(), path.end()});
  Result<Binding> binding = module ? module->bindSymbols(symbols) : module.error();
  if (!binding)
    return send(binding.error().message);
  opweld_launch_options options{.size = sizeof options,
                                .threads = threads,
                                .workspace = buffers.back().data,
                                .workspace_bytes = buffers.back().bytes};
  if (opweld_launch(binding->get(), addresses.data(), &addresses[module->inputs().size()],
                    &options))
    return send(opweld_last_error());
  send("");
  send(module->arch());
  for (const GuardedBuffer &buffer : buffers)
    send({buffer.data, buffer.bytes});
}

} // namespace

int main() {
  using namespace opweld::test;
  // No result may depend on it.
  constexpr uint64_t kMode = FloatControl::kDefault | kFlushToZero | kRoundUp;
  FloatControl::write(kMode);
  while ((FloatControl::read() & ~FloatControl::kFlags) == kMode) {
    serve();
    std::fflush(stdout);
  }
  return 1;
}
