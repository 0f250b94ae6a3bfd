#include "test/compiler/api/Children.h"
#include "test/compiler/api/Graphs.h"

namespace opweld::test {
namespace {

TEST_CASE("a full disk or a kill while saving keeps the older module") {
  TemporaryFolder folder;
  std::string path = folder.path + "/a.weld";
  Module older = compile(rowOp(4, 8), uncached()).value();
  Module newer = compile(rowOp(4, 40), uncached()).value();
  older.save(path).value();
  // Past this limit a write fails, or SIGXFSZ ends the process in the middle of it.
  auto saveWith = [&](sighandler_t handler) {
    return statusOfChild([&] {
      std::signal(SIGXFSZ, handler);
      setLimit(RLIMIT_FSIZE, newer.bytes().size() / 2);
      Status status = newer.save(path);
      return status ? OPWELD_OK : status.error().status;
    });
  };
  CHECK(saveWith(SIG_IGN) == W_EXITCODE(OPWELD_IO, 0));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path), {}) == 1);
  CHECK(WTERMSIG(saveWith(SIG_DFL)) == SIGXFSZ);
  CHECK(Module::loadFile(path).value().bytes() == older.bytes());
}

TEST_CASE("a module that is too long is refused unread") {
  TemporaryFolder folder;
  std::string path = folder.path + "/a.weld";
  compile(rowOp(4, 8), uncached()).value().save(path).value();
  std::filesystem::resize_file(path, (1 << 30) + 1);
  checkRefused(Module::loadFile(path), OPWELD_UNSUPPORTED, "a.weld: it is longer than 1 GiB");
}

} // namespace
} // namespace opweld::test
