#include "test/compiler/api/Graphs.h"

#include <cstdio>
#include <random>
#include <unistd.h>

namespace opweld::test {
namespace {

/// What `action` writes to standard output and standard error.
template <typename Action>
int64_t bytesPrintedBy(Action action) {
  std::fflush(nullptr);
  FILE *sink = std::tmpfile();
  int out = dup(STDOUT_FILENO);
  int err = dup(STDERR_FILENO);
  dup2(fileno(sink), STDOUT_FILENO);
  dup2(fileno(sink), STDERR_FILENO);
  action();
  std::fflush(nullptr);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  close(out);
  close(err);
  int64_t bytes = lseek(fileno(sink), 0, SEEK_END);
  std::fclose(sink);
  return bytes;
}

template <typename Enum>
Enum outOfRange() {
  return Enum{99};
}

TEST_CASE("a damaged graph or module gets a message, and nothing is printed") {
  Source graph = rowOp(-1, 40);
  std::mt19937 random(1);
  int refused = 0;
  int unnamed = 0;
  auto tryDamaged = [&](const std::string &whole) {
    for (int round = 0; round < 100; ++round) {
      std::string text = whole;
      size_t at = random() % text.size();
      if (round % 3 == 0)
        text.resize(at);
      else if (round % 3 == 1)
        text.erase(at, 1 + random() % 8);
      else
        text[at] = static_cast<char>(random());
      if (Status status = check({"bad", text}); !status) {
        ++refused;
        unnamed += !status.error().message.starts_with("bad:");
      }
      (void)split({"bad", text});
      (void)expand({"bad", text});
      (void)Module::load(text);
      (void)hasOp("Add", {.ops = {{"bad", text}}});
    }
  };
  std::vector<std::string> texts{graph.text, emit(graph, OPWELD_STAGE_GK).value(),
                                 emit(graph, OPWELD_STAGE_MODULE, uncached()).value()};
  CHECK(bytesPrintedBy([&] { std::ranges::for_each(texts, tryDamaged); }) == 0);
  CHECK(refused > 200);
  CHECK(unnamed == 0);
}

TEST_CASE("a null pointer is refused by name, and leaves no result") {
  Module module = compile(rowOp(-1, 4), uncached()).value();
  Binding binding = module.bindSymbols({1}).value();
  opweld_source empty{nullptr, nullptr, 5};
  auto *made = const_cast<opweld_module *>(module.get());
  opweld_binding *bound = nullptr;
  opweld_buffer *text = nullptr;
  opweld_layout shapeless{OPWELD_FLOAT32, 2, nullptr, nullptr};
  opweld_compile_options options{.size = sizeof options, .arch_count = 1};

  checkRefused(opweld_compile(nullptr, nullptr, &made), "source is a null pointer");
  CHECK(made == nullptr);
  checkRefused(opweld_compile(&empty, nullptr, &made), "data is a null pointer");
  checkRefused(opweld_compile(&empty, nullptr, nullptr), "result is a null pointer");
  checkRefused(opweld_check_options(&options), "archs is a null pointer");
  checkRefused(opweld_describe_op(nullptr, nullptr, &text), "name is a null pointer");
  checkRefused(opweld_emit_object(&empty, nullptr, "a", &text, nullptr), "header is a null");
  checkRefused(opweld_module_load(nullptr, 5, nullptr, &made), "bytes is a null pointer");
  checkRefused(opweld_module_load_file(nullptr, nullptr, &made), "path is a null pointer");
  checkRefused(opweld_module_save(nullptr, "a"), "module is a null pointer");
  checkRefused(opweld_bind(module.get(), nullptr, 1, &bound), "inputs is a null pointer");
  checkRefused(opweld_bind(module.get(), &shapeless, 1, &bound), "shape of input 0 is a null");
  checkRefused(opweld_bind_symbols(module.get(), nullptr, 1, &bound), "symbols is a null pointer");
  checkRefused(opweld_launch(nullptr, nullptr, nullptr, nullptr), "binding is a null pointer");
  checkRefused(opweld_launch(binding.get(), nullptr, nullptr, nullptr), "inputs is a null pointer");
  checkRefused(binding.launch({nullptr}, {nullptr}), OPWELD_INVALID, "is a null pointer");
  checkRefused(opweld_device_synchronize(nullptr, nullptr), "device is a null pointer");
  CHECK_FALSE(opweld_binding_fits(binding.get(), &shapeless, 1));
  CHECK(opweld_module_source(nullptr, nullptr) == nullptr);
  CHECK_FALSE(opweld_has_op(nullptr, nullptr));
  CHECK(opweld_module_input(nullptr, 0) == nullptr);
  CHECK(opweld_binding_output(binding.get(), 1) == nullptr);
}

TEST_CASE("a number that is none of an enum's is refused") {
  Source graph = rowOp(1, 4);
  checkRefused(check(graph, {outOfRange<opweld_target>()}), OPWELD_INVALID, "target is 99");
  checkRefused(Device::open(outOfRange<opweld_target>()), OPWELD_INVALID, "target is 99");
  checkRefused(emit(graph, outOfRange<opweld_stage>()), OPWELD_INVALID, "stage is 99");
  checkRefused(explain(graph, outOfRange<opweld_report_format>()), OPWELD_INVALID, "format is 99");
  checkRefused(listOps(outOfRange<opweld_op_list>()), OPWELD_INVALID, "list is 99");
  Module module = compile(graph, uncached()).value();
  checkRefused(module.bind({layout(outOfRange<opweld_dtype>(), {1, 4})}), OPWELD_INVALID,
               "the type of input 0 is 99");
  CHECK(opweld_dtype_name(outOfRange<opweld_dtype>()) == nullptr);
}

TEST_CASE("options from an older or a newer header serve") {
  struct {
    opweld_compile_options known;
    int64_t later;
  } options{{.size = offsetof(opweld_compile_options, archs), .arch_count = 7}, 1};
  CHECK(opweld_check_options(&options.known) == OPWELD_OK);

  options.known = {.size = sizeof options};
  checkRefused(opweld_check_options(&options.known), "a field that is newer than opweld");
  options.later = 0;
  CHECK(opweld_check_options(&options.known) == OPWELD_OK);

  options.known.size = 0;
  checkRefused(opweld_check_options(&options.known), "the options' size is 0");
}

TEST_CASE("an exception from the caller's pool becomes a status") {
  Module module = compile(rowOp(512, 512), uncached()).value();
  auto full = [](int, auto) { throw std::runtime_error("the queue is full"); };
  LaunchOptions options{.threads = 2};
  options.usePool(full);
  CHECK_FALSE(givesSoftmax(module, 512, 512, options));
  CHECK(opweld_last_error() == std::string("the queue is full"));
  CHECK(givesSoftmax(module, 512, 512));
}

} // namespace
} // namespace opweld::test
