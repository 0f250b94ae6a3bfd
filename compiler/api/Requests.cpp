#include "compiler/api/Requests.h"

#include "compiler/import/Weights.h"
#include "runtime/FileLimit.h"
#include "runtime/ModuleFormat.h"
#include "runtime/api/Boundary.h"

namespace opweld::api {
namespace {

Result<Source> readSource(const opweld_source &source, const std::string &defaultName) {
  std::string name = source.name ? source.name : defaultName;
  Result<std::string_view> text = bytesOf(source.data, source.size, "data");
  if (!text)
    return Error{name + ": " + text.error().message};
  if (text->size() > kMaxFileBytes)
    return Error{name + ": " + kFileTooLong, Error::Kind::Unsupported};
  return Source{name, std::string(*text)};
}

/// A module is not copied, as it may have gigabytes of weights.
Status readModule(std::string_view bytes, Request &request) {
  Result<ModuleImage> image = parseModule(bytes);
  if (!image)
    return Error{request.source.name + ": " + image.error().message, image.error().kind};
  request.source.text = std::move(image->source);
  request.isUnfusedModule = image->isUnfused;
  if (!image->weights.parameters.empty())
    request.source.weights = std::make_shared<const Weights>(Weights{
        .table = image->weights, .borrowed = bytes.substr(bytes.size() - image->weights.bytes)});
  // Definitions that the caller gives take the place of the module's own.
  if (request.options.ops.empty())
    for (std::string &text : image->ops)
      request.options.ops.push_back({request.source.name + " (its ops)", std::move(text)});
  return Success{};
}

Status readArchs(const opweld_compile_options &given, CompileOptions &options) {
  if (!given.archs && given.arch_count != 0)
    return isNull("archs");
  for (const char *arch : std::span(given.archs, given.arch_count)) {
    if (!arch)
      return isNull("archs[" + std::to_string(options.archs.size()) + "]");
    if (Status status = checkArch(options.target, arch); !status)
      return status;
    options.archs.emplace_back(arch);
  }
  return Success{};
}

Status readOps(const opweld_compile_options &given, CompileOptions &options) {
  if (!given.ops && given.op_count != 0)
    return isNull("ops");
  for (const opweld_source &file : std::span(given.ops, given.op_count)) {
    Result<Source> source = readSource(file, "<ops " + std::to_string(options.ops.size()) + ">");
    if (!source)
      return source.error();
    options.ops.push_back(std::move(*source));
  }
  return Success{};
}

} // namespace

Result<CompileOptions> readCompileOptions(const opweld_compile_options *options) {
  Result<opweld_compile_options> given = readOptions(options);
  if (!given)
    return given.error();
  CompileOptions read{.target = static_cast<TargetKind>(given->target),
                      .fuse = given->no_fuse == 0,
                      .cache = given->cache ? given->cache : "",
                      .printsOrigins = given->print_origins != 0};
  Status status = checkEnum(given->target, OPWELD_CUDA_SIM, "target");
  if (status)
    status = readArchs(*given, read);
  if (status)
    status = readOps(*given, read);
  if (!status)
    return status.error();
  return read;
}

Result<Request> readRequest(const opweld_source *source, const opweld_compile_options *options) {
  if (!source)
    return isNull("source");
  bool isModule = opweld_is_module(source->data, source->size) != 0;
  Result<Source> text = readSource(isModule ? opweld_source{source->name} : *source, "<graph>");
  Result<CompileOptions> read = text ? readCompileOptions(options) : text.error();
  if (!read)
    return read.error();
  opweld_compile_options given = *readOptions(options);
  Request request{
      std::move(*text), std::move(*read), {given.interrupted, given.interrupted_context}};
  if (isModule)
    if (Status status =
            readModule({static_cast<const char *>(source->data), source->size}, request);
        !status)
      return status.error();
  return request;
}

size_t textBytes(const CompileOptions &options) {
  size_t bytes = 0;
  for (const Source &file : options.ops)
    bytes += file.text.size();
  return bytes;
}

size_t textBytes(const Request &request) {
  return request.source.text.size() + textBytes(request.options);
}

} // namespace opweld::api
