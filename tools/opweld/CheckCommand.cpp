#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"
#include "tools/opweld/RandomInputs.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <regex>

namespace opweld::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kExtensions =
    std::to_array<std::string_view>({".json", ".info", ".mlir", ".onnx", ".weld"});
/// In a folder that is checked, the file of ops for the graphs beside it.
constexpr std::string_view kFolderOps = "ops.mlir";

bool isFolder(const std::string &path) {
  std::error_code error;
  return path != "-" && fs::is_directory(path, error);
}

bool hasGraphExtension(const fs::path &path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return std::ranges::count(kExtensions, extension) != 0;
}

/// In the order of their names. Hidden entries and links to folders are left out. A folder that
/// cannot be listed stands for itself, so that reading it gives the error.
void findGraphs(const fs::path &folder, std::vector<std::string> &paths) {
  std::error_code error;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error))
    if (!next->path().filename().native().starts_with('.'))
      entries.push_back(*next);
  if (error)
    paths.push_back(folder);
  std::ranges::sort(entries);
  for (const fs::directory_entry &entry : entries) {
    fs::file_status status = entry.status(error);
    if (fs::is_directory(status) && !entry.is_symlink(error))
      findGraphs(entry.path(), paths);
    else if (hasGraphExtension(entry.path()) &&
             (fs::is_regular_file(status) || !fs::exists(status)))
      paths.push_back(entry.path());
  }
}

struct GraphPath {
  std::string path;
  /// The folder's own file of ops, if it has one and the command line names none.
  std::optional<std::string> ops;
};

/// A file of ops is no graph, though it may lie among them.
Result<std::vector<GraphPath>> filesOf(const Options &options) {
  auto hasOps = [&](const fs::path &path) {
    std::error_code error;
    auto isSame = [&](const std::string &ops) { return fs::equivalent(ops, path, error); };
    return path.filename() == kFolderOps || std::ranges::any_of(options.opFiles, isSame);
  };
  std::vector<GraphPath> graphs;
  for (const std::string &operand : options.operands) {
    if (!isFolder(operand)) {
      graphs.push_back({operand});
      continue;
    }
    std::vector<std::string> found;
    findGraphs(operand, found);
    std::erase_if(found, hasOps);
    if (found.empty())
      return errorIn(operand, {"found no .json, .info, .mlir, .onnx or .weld file in this folder"});
    for (const std::string &path : found) {
      std::error_code error;
      fs::path ops = fs::path(path).replace_filename(kFolderOps);
      bool usesOps = options.opFiles.empty() && fs::is_regular_file(ops, error);
      graphs.push_back({path, usesOps ? std::optional(ops.string()) : std::nullopt});
    }
  }
  return graphs;
}

Status runFile(const GraphFile &file, const Options &options) {
  CompileOptions compiled = compileOptionsFor(file, options);
  Result<Module> module = loadModule(file, compiled);
  // The report has a typical value for each size that the user left out.
  Result<std::string> report =
      module ? explain(file.source, OPWELD_REPORT_JSON, compiled, options.sizes) : module.error();
  if (!report)
    return report.error();
  Result<BoundTensors> bound =
      randomInputs(*module, nlohmann::json::parse(*report)["symbols"], options.sizes.size());
  if (!bound)
    return errorIn(file.source.name, bound.error());
  return checkRun(file.source.name, *module, bound->binding.symbols(), bound->tensors.inputs,
                  options.threads);
}

Status checkFile(const GraphPath &graph, Options options) {
  Result<GraphFile> file = readGraphFile(graph.path);
  if (!file)
    return file.error();
  // A module holds its own definitions.
  if (graph.ops && !file->target) {
    Result<std::string> text = readFile(*graph.ops);
    if (!text)
      return text.error();
    options.compile.ops.push_back({*graph.ops, std::move(*text)});
  }
  return options.run ? runFile(*file, options) : check(file->source, options.compile);
}

/// The op that an error names after the file, as in ": op_desc[3] (Add): ...", ": Add: ...",
/// ": op_desc[3]: unknown op \"Arc\"", ":3:7: linalg.conv_2d: ..." or "node 'a' (Det)".
std::string opIn(const std::string &afterFile) {
  static const std::regex forms(R"re(^: \S+ \((.+?)\): |unknown op "(.*?)"|)re"
                                R"re(^[:\d]*: (?:\S+\]: )?([A-Z]\w*)[: ]|)re"
                                R"re([ '(]([a-z]\w*\.[\w.]+)[:')]|node '.*?' \((\w+)\))re");
  constexpr size_t kMaxStart = 300;
  std::string start = afterFile.substr(0, kMaxStart);
  std::smatch found;
  return std::regex_search(start, found, forms) ? found.format("$1$2$3$4$5") : "(other)";
}

/// How many files each op stopped. Only a file's first refusal is known.
class Refusals {
public:
  void add(const std::string &name, const Error &error) {
    std::string cause = error.status == OPWELD_IO         ? "(unreadable)"
                        : error.status == OPWELD_INTERNAL ? "(fault)"
                        : error.status == OPWELD_INVALID  ? "(invalid)"
                                                          : "(other)";
    if (error.status == OPWELD_UNSUPPORTED && error.message.starts_with(name))
      cause = opIn(error.message.substr(name.size()));
    auto row = std::ranges::find(rows, cause, &Row::cause);
    if (row == rows.end())
      row = rows.insert(row, {cause, name});
    ++row->files;
  }

  std::string table() {
    std::ranges::sort(rows, {}, [](const Row &row) { return std::pair(-row.files, row.cause); });
    size_t width = kHeading.size();
    for (const Row &row : rows)
      width = std::max(width, row.cause.size());
    std::string text = fmt::format("\n{:<{}}  files  example\n", kHeading, width);
    for (const Row &row : rows)
      text += fmt::format("{:<{}}  {:>5}  {}\n", row.cause, width, row.files, row.example);
    return text;
  }

private:
  static constexpr std::string_view kHeading = "unsupported";
  struct Row {
    std::string cause;
    std::string example;
    int files = 0;
  };

  std::vector<Row> rows;
};

} // namespace

Status checkCommand(const Options &options) {
  bool hasFolder = std::ranges::any_of(options.operands, isFolder);
  Result<std::vector<GraphPath>> paths = filesOf(options);
  if (!paths)
    return paths.error();
  // A wrong file of ops is said once, and not of every graph.
  if (!options.compile.ops.empty())
    if (auto ops = listOps(OPWELD_OPS_EXPANDABLE, options.compile); !ops)
      return ops.error();
  std::string verdict = options.run ? "verified" : "supported";
  Refusals refusals;
  size_t refused = 0;
  for (size_t i = 0; i < paths->size(); ++i) {
    std::string name = displayName((*paths)[i].path);
    if (hasFolder)
      showProgress(fmt::format("checking {} of {}, {} refused", i + 1, paths->size(), refused));
    Status status = checkFile((*paths)[i], options);
    if (hasFolder)
      showProgress("");
    if (status) {
      if (Status printed = printText(fmt::format("{}: {}", name, verdict)); !printed)
        return printed;
    } else if (!hasFolder && paths->size() == 1) {
      return status;
    } else {
      printError(status.error());
      refusals.add(name, status.error());
      ++refused;
    }
  }
  if (refused == 0)
    return hasFolder ? printText(fmt::format("{0}: {1} of {1} files", verdict, paths->size()))
                     : Success{};
  if (Status printed = hasFolder ? printText(refusals.table()) : Success{}; !printed)
    return printed;
  return Error{fmt::format("not {}: {} of {} files", verdict, refused, paths->size())};
}

} // namespace opweld::cli
