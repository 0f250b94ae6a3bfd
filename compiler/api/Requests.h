// Takes a call of the C interface into the driver's terms.

#ifndef OPWELD_COMPILER_API_REQUESTS_H
#define OPWELD_COMPILER_API_REQUESTS_H

#include "compiler/api/Interruption.h"
#include "compiler/driver/Compiler.h"
#include "opweld/compiler.h"

namespace opweld::api {

struct Request {
  Source source;
  CompileOptions options;
  Interruption::Callback interrupted;
  bool isUnfusedModule = false;
};

Result<CompileOptions> readCompileOptions(const opweld_compile_options *options);

/// A module stands for the graph inside it, and has to outlive the request.
Result<Request> readRequest(const opweld_source *source, const opweld_compile_options *options);

/// Of all the texts that a call reads.
size_t textBytes(const CompileOptions &options);
size_t textBytes(const Request &request);

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_REQUESTS_H
