#include "compiler/cache/Cache.h"
#include "compiler/cache/BuildId.h"
#include "compiler/cache/Folder.h"
#include "runtime/ModuleFormat.h"
#include "test/Catch.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace opweld;
using cache::Folder;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view kIr = R"(!t = tensor<2x2xf32>
func.func @main(%a: !t {gk.strides = #gk.sizes<2, 1>}, %b: !t) -> (!t {gk.name = "y"}) {
  %c = gk.constant dense<[[0.0, 1.0], [2.0, 3.0]]> : !t
  %t = gk.transpose %a [1, 0] : !t to !t
  %d = gk.map sub %t, %b : !t
  %y = gk.map mul %d, %c : !t
  return %y : !t
})";

std::string replaced(std::string_view original, std::string_view from, std::string_view to) {
  std::string text(original);
  REQUIRE(text.find(from) != std::string::npos);
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string contentsOf(const fs::path &path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string hashOf(int number) {
  std::string digits = std::to_string(number);
  return std::string(64 - digits.size(), '0') + digits;
}

/// Null unsets it.
class Variable {
public:
  Variable(const char *name, const char *value) : name(name) {
    if (const char *old = getenv(name))
      before = old;
    value ? setenv(name, value, 1) : unsetenv(name);
  }
  ~Variable() { before ? setenv(name, before->c_str(), 1) : unsetenv(name); }

private:
  const char *name;
  std::optional<std::string> before;
};

struct Cache {
  Cache() {
    std::string pattern = fs::temp_directory_path() / "opweld-test-XXXXXX";
    root = mkdtemp(pattern.data());
    path = root / "cache";
  }
  ~Cache() { fs::remove_all(root); }

  static std::string bytesOf(std::string_view text, const CompileOptions &options) {
    Result<ModuleImage> image = cache::compile({"graph", std::string(text)}, options);
    REQUIRE((image ? "" : image.error().message).empty());
    return serializeModule(*image);
  }
  static std::string cold(std::string_view text) { return bytesOf(text, {.cache = "off"}); }
  std::string cached(std::string_view text, CompileOptions options = {}) const {
    options.cache = path;
    return bytesOf(text, options);
  }
  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const fs::path &file : fs::directory_iterator(path))
      if (file.extension() == ".opweld-code")
        found.push_back(file);
    return found;
  }

  fs::path root, path;
  Variable limit{"OPWELD_CACHE_SIZE", nullptr};
};

/// Whether `body` gives true in each of `count` child processes that run at once.
bool holdsInChildren(int count, auto body) {
  for (int child = 0; child < count; ++child)
    if (fork() == 0)
      _exit(body(child) ? 0 : 1);
  bool holds = true;
  for (int child = 0, status = 1; child < count; ++child)
    holds &= wait(&status) > 0 && status == 0;
  return holds;
}

} // namespace

TEST_CASE_METHOD(Cache, "a hit gives the module of a compile, wherever its file lies") {
  CHECK(cached(kIr) == cold(kIr));
  Result<ModuleImage> moved = cache::compile({"elsewhere", std::string(kIr)}, {.cache = path});
  CHECK(serializeModule(*moved) == cold(kIr));
  CHECK(files().size() == 1);
}

TEST_CASE_METHOD(Cache, "a hit takes its code from the entry") {
  cached(kIr);
  ModuleImage entry = *parseModule(contentsOf(files().at(0)));
  entry.programs.at(0).functions.at(0).name = "marked";
  std::ofstream(files().at(0)) << serializeModule(entry);
  CHECK(cached(kIr).find("marked") != std::string::npos);

  // An entry is code, so one that others could have written is not run.
  fs::permissions(files().at(0), fs::perms::group_write, fs::perm_options::add);
  CHECK(cached(kIr) == cold(kIr));
}

TEST_CASE_METHOD(Cache, "whatever changes the code changes the key") {
  cached(kIr);
  size_t count = 1;
  for (auto [from, to] : {std::pair("3.0", "3.0000002"),
                          {"0.0", "-0.0"},
                          {"f32", "f64"},
                          {"sub", "add"},
                          {"%t, %b", "%b, %t"},
                          {"[1, 0]", "[0, 1]"},
                          {"<2, 1>", "<1, 2>"},
                          {"gk.name = \"y\"", "gk.updates = 1"},
                          {"return %y", "return %d"}}) {
    CAPTURE(to);
    std::string text = replaced(kIr, from, to);
    CHECK(cached(text) == cold(text));
    CHECK(files().size() == ++count);
  }
  for (const CompileOptions &options : {CompileOptions{.fuse = false},
                                        {.archs = {"x86-64-v3"}},
                                        {.archs = {"x86-64-v3", "x86-64-v4"}},
                                        {.target = TargetKind::Cuda},
                                        {.target = TargetKind::CudaSim}}) {
    CHECK(cached(kIr, options) == cached(kIr, options));
    CHECK(files().size() == ++count);
  }
  CHECK(cache::buildId().size() == 20);
}

TEST_CASE_METHOD(Cache, "a user's op is compiled again when its definition changes") {
  constexpr std::string_view kOps = R"(func.func @Mine(%x: tensor<4xf32>) -> tensor<4xf32> {
    %y = gk.map exp %x : tensor<4xf32>
    return %y : tensor<4xf32>
  })";
  constexpr std::string_view kUse = R"({"name": "Mine",
    "input_desc": [[{"shape": [4], "data_type": "float32"}]],
    "output_desc": [{"shape": [4], "data_type": "float32"}]})";
  for (const char *function : {"exp", "log", "exp"}) {
    CompileOptions options{.ops = {{"ops", replaced(kOps, "exp", function)}}, .cache = "off"};
    CHECK(cached(kUse, options) == bytesOf(kUse, options));
  }
  CHECK(files().size() == 2);
}

TEST_CASE_METHOD(Cache, "a damaged entry costs a compile, and is replaced") {
  std::string expected = cached(kIr);
  fs::path file = files().at(0);
  std::string whole = contentsOf(file);
  std::string flipped = whole;
  flipped[whole.size() - 3] ^= 1;
  cached(replaced(kIr, "sub", "add"));
  std::vector<fs::path> both = files();
  std::string misplaced = contentsOf(both.at(both.at(0) == file));
  for (const std::string &damaged :
       {std::string(), whole.substr(0, whole.size() / 2), flipped, whole + "x", misplaced}) {
    std::ofstream(file) << damaged;
    CHECK(cached(kIr) == expected);
    CHECK(contentsOf(file) == whole);
  }
  fs::remove(file);
  mkfifo(file.c_str(), 0600);
  CHECK(cached(kIr) == expected);
}

TEST_CASE_METHOD(Cache, "a folder that takes no files only costs a compile") {
  std::string expected = cold(kIr);
  std::ofstream(root / "file") << "kept";
  CHECK(bytesOf(kIr, {.cache = root / "file"}) == expected);
  CHECK(bytesOf(kIr, {.cache = root / "file" / "below"}) == expected);
  CHECK(contentsOf(root / "file") == "kept");

  fs::create_directory(path);
  CHECK(holdsInChildren(2, [&](int child) {
    rlimit limit{100, 100};
    constexpr uid_t kNobody = 65534;
    if (child == 0)
      return setrlimit(RLIMIT_FSIZE, &limit) == 0 && cached(kIr) == expected;
    fs::create_directory(root / "closed");
    fs::permissions(root / "closed", fs::perms::owner_read | fs::perms::owner_exec);
    return (geteuid() != 0 || seteuid(kNobody) == 0) &&
           bytesOf(kIr, {.cache = root / "closed"}) == expected;
  }));
  CHECK((fs::is_empty(path) && fs::is_empty(root / "closed")));
}

TEST_CASE_METHOD(Cache, "the option, then OPWELD_CACHE, XDG_CACHE_HOME and HOME name the folder") {
  Variable home("HOME", root.c_str());
  Variable relative("XDG_CACHE_HOME", "relative");
  Variable off("OPWELD_CACHE", "off");
  bytesOf(kIr, {});
  CHECK(fs::is_empty(root));
  cached(kIr);
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK(fs::status(files().at(0)).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));

  auto fills = [&](const char *folder) {
    bytesOf(kIr, {});
    return fs::exists(root / folder);
  };
  Variable unset("OPWELD_CACHE", "");
  CHECK(fills(".cache/opweld"));
  Variable absolute("XDG_CACHE_HOME", (root / "xdg").c_str());
  CHECK(fills("xdg/opweld"));
  Variable named("OPWELD_CACHE", (root / "named").c_str());
  CHECK(fills("named"));
}

TEST_CASE_METHOD(Cache, "OPWELD_CACHE_SIZE takes units, and anything else is refused by name") {
  for (const char *size : {"16384", "16K", " 16 KiB", "16kb"}) {
    Variable given("OPWELD_CACHE_SIZE", size);
    Folder folder = **Folder::choose(path);
    folder.write(hashOf(1), std::string(16384, 'x'));
    folder.write(hashOf(2), std::string(16385, 'x'));
    CHECK((folder.read(hashOf(1)) && files().size() == 1));
    fs::remove_all(path);
  }
  for (const char *size : {"much", "-1", "1.5G", "3 Q"}) {
    Variable given("OPWELD_CACHE_SIZE", size);
    Result<ModuleImage> image = cache::compile({"graph", std::string(kIr)}, {.cache = path});
    CHECK((!image && image.error().message.starts_with("OPWELD_CACHE_SIZE is")));
  }
}

TEST_CASE_METHOD(Cache, "the least recently used entries go, and other files never") {
  fs::create_directory(path);
  std::vector<std::string> others = {"notes.txt", hashOf(7), "my.opweld-code",
                                     hashOf(7) + ".opweld-code.saved"};
  for (const std::string &name : others)
    std::ofstream(path / name) << std::string(100000, 'x');
  fs::path leftByKill = path / (hashOf(8) + ".opweld-code-a1B2c3");
  std::ofstream(leftByKill) << "half";
  fs::last_write_time(leftByKill, fs::file_time_type::clock::now() - std::chrono::hours(1));

  Folder folder(path, 10 * 4096);
  for (int number = 0; number < 50; ++number) {
    folder.write(hashOf(number), "code");
    CHECK(folder.read(hashOf(0)));
    CHECK(files().size() <= 10 + 1);
    if (number == 20)
      fs::remove(path / ("opweld-tally-" + std::to_string(geteuid())));
  }
  for (int number = 1; number < 50; ++number)
    if (number < 41 || number > 42)
      CHECK(folder.read(hashOf(number)).has_value() == (number > 42));
  CHECK(!fs::exists(leftByKill));
  for (const std::string &name : others)
    CHECK(fs::file_size(path / name) == 100000);
}

TEST_CASE_METHOD(Cache, "processes that share a folder see whole entries or none") {
  Folder folder(path, 40 * 4096);
  auto share = [&](int child) {
    bool isWhole = true;
    for (int turn = 0; turn < 200; ++turn) {
      int number = turn * (child + 1) % 30;
      std::string bytes(7000, static_cast<char>(number));
      isWhole &= folder.read(hashOf(number)).value_or(bytes) == bytes;
      folder.write(hashOf(number), bytes);
    }
    return isWhole;
  };
  CHECK(holdsInChildren(4, share));
  // A scan may miss the entry that each other process is about to write.
  CHECK(files().size() <= 20 + 3);
}

TEST_CASE_METHOD(Cache, "a writer that is killed leaves a whole entry") {
  Folder folder(path, 64 << 20);
  std::string bytes(1 << 20, 'x');
  folder.write(hashOf(0), bytes);
  for (int microseconds = 100; microseconds < 10000; microseconds += microseconds / 3) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      for (;;)
        folder.write(hashOf(0), bytes);
    }
    usleep(microseconds);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    CHECK(folder.read(hashOf(0)).value_or("").size() == bytes.size());
  }
}
