// The builder's functions of "opweld/compiler.h".

#include "compiler/api/BuilderSession.h"
#include "compiler/api/Isolation.h"
#include "compiler/api/Requests.h"
#include "runtime/api/Boundary.h"

using namespace opweld;
using namespace opweld::api;

struct opweld_builder {
  std::unique_ptr<BuilderSession> session;
  /// A step was left before its end, so the session is half changed. It is neither used nor freed.
  bool isBroken = false;
};

namespace {

void clear(size_t *result) {
  if (result)
    *result = 0;
}

/// Runs `step(session)` in isolation, and stores what it gives. A failure stores nothing but zero.
template <typename T, typename Step>
Status take(opweld_builder *builder, T *result, Step &&step, size_t textBytes = 0) {
  if (!result)
    return isNull("the place for the result");
  *result = {};
  if (!builder)
    return isNull("builder");
  BuilderSession &session = *builder->session;
  if (builder->isBroken)
    return Error{session.name() + ": the builder takes no more steps, as one was cut short"};
  Status outcome = Success{};
  Status isolated = runIsolated(textBytes, {}, [&] {
    builder->isBroken = true;
    if (mlir::FailureOr<T> made = step(session); mlir::succeeded(made))
      *result = std::move(*made);
    else
      outcome = session.takeError();
    builder->isBroken = false;
  });
  return isolated ? outcome : isolated;
}

/// The same for a step that gives nothing.
template <typename Step>
opweld_status takeOnly(opweld_builder *builder, Step &&step) {
  return guard([&] {
    bool unused = false;
    return take(builder, &unused, [&](BuilderSession &session) -> mlir::FailureOr<bool> {
      if (mlir::failed(step(session)))
        return mlir::failure();
      return true;
    });
  });
}

/// And for one that makes a tensor of the caller's bytes.
opweld_status takeElements(opweld_builder *builder, auto step, const opweld_tensor *tensor,
                           const void *data, size_t bytes, opweld_value *value) {
  return guard([&]() -> Status {
    clear(value);
    Result<std::string_view> elements = bytesOf(data, bytes, "data");
    if (!elements)
      return elements.error();
    return take(builder, value,
                [&](BuilderSession &session) { return (session.*step)(tensor, *elements); });
  });
}

} // namespace

opweld_status opweld_builder_create(const char *name, const opweld_compile_options *options,
                                    opweld_builder **builder) {
  return produce(builder, [&]() -> Result<opweld_builder> {
    Result<CompileOptions> read = readCompileOptions(options);
    if (!read)
      return read.error();
    opweld_builder made;
    Status outcome = Success{};
    Status isolated = runIsolated(textBytes(*read), {}, [&] {
      auto session = std::make_unique<BuilderSession>(name ? name : "<graph>", *read);
      if (mlir::succeeded(session->start()))
        made.session = std::move(session);
      else
        outcome = session->takeError();
    });
    if (!isolated || !outcome)
      return (isolated ? outcome : isolated).error();
    return made;
  });
}

void opweld_builder_free(opweld_builder *builder) {
  if (builder && builder->isBroken)
    std::ignore = builder->session.release();
  delete builder;
}

opweld_status opweld_builder_symbol(opweld_builder *builder, const char *name, opweld_size *size) {
  return guard([&] {
    return take(builder, size, [&](BuilderSession &session) { return session.symbol(name); });
  });
}

opweld_status opweld_builder_formula(opweld_builder *builder, opweld_size_operator op,
                                     opweld_size left, opweld_size right, opweld_size *size) {
  return guard([&] {
    return take(builder, size,
                [&](BuilderSession &session) { return session.formula(op, left, right); });
  });
}

const char *opweld_builder_size_name(const opweld_builder *builder, opweld_size size) {
  return builder && !builder->isBroken ? builder->session->nameOf(size) : nullptr;
}

opweld_status opweld_builder_input(opweld_builder *builder, const opweld_tensor *tensor,
                                   opweld_value *value) {
  return guard([&] {
    return take(builder, value, [&](BuilderSession &session) { return session.input(tensor); });
  });
}

opweld_status opweld_builder_size_input(opweld_builder *builder, const char *name,
                                        opweld_size size) {
  return takeOnly(builder, [&](BuilderSession &session) { return session.sizeInput(name, size); });
}

opweld_status opweld_builder_constant(opweld_builder *builder, const opweld_tensor *tensor,
                                      const void *data, size_t bytes, opweld_value *value) {
  return takeElements(builder, &BuilderSession::constant, tensor, data, bytes, value);
}

opweld_status opweld_builder_parameter(opweld_builder *builder, const opweld_tensor *tensor,
                                       const void *data, size_t bytes, opweld_value *value) {
  return takeElements(builder, &BuilderSession::parameter, tensor, data, bytes, value);
}

const opweld_tensor *opweld_builder_tensor(const opweld_builder *builder, opweld_value value) {
  return builder && !builder->isBroken ? builder->session->tensorOf(value) : nullptr;
}

opweld_status opweld_builder_number(opweld_builder *builder, const opweld_literal *number,
                                    opweld_value *value) {
  return guard([&] {
    return take(builder, value, [&](BuilderSession &session) { return session.number(number); });
  });
}

opweld_status opweld_builder_op(opweld_builder *builder, const opweld_op *op, opweld_value *first,
                                size_t *count) {
  return guard([&]() -> Status {
    clear(first);
    clear(count);
    Result<opweld_op> read = op && count ? readOptions(op) : isNull(op ? "count" : "op");
    if (!read)
      return read.error();
    Status status =
        take(builder, first, [&](BuilderSession &session) { return session.op(*read); });
    if (status)
      *count = builder->session->lastValue() + 1 - *first;
    return status;
  });
}

opweld_status opweld_builder_forbid(opweld_builder *builder, opweld_value condition,
                                    const char *message) {
  return takeOnly(builder,
                  [&](BuilderSession &session) { return session.forbid(condition, message); });
}

opweld_status opweld_builder_require(opweld_builder *builder, opweld_size low, opweld_size high,
                                     const char *message) {
  return takeOnly(builder,
                  [&](BuilderSession &session) { return session.require(low, high, message); });
}

opweld_status opweld_builder_add(opweld_builder *builder, const char *step, size_t size,
                                 opweld_buffer **completed) {
  return produce(completed, [&]() -> Result<opweld_buffer> {
    Result<std::string_view> text = bytesOf(step, size, "step");
    opweld_buffer made;
    auto add = [&](BuilderSession &session) { return session.jsonStep(*text); };
    if (Status status = text ? take(builder, &made.bytes, add, size) : text.error(); !status)
      return status.error();
    return made;
  });
}

opweld_status opweld_builder_finish(opweld_builder *builder, const opweld_result *results,
                                    size_t result_count, // NOLINT(*-naming)
                                    opweld_graph **graph) {
  return guard([&]() -> Status {
    if (!graph)
      return isNull("the place for the result");
    std::unique_ptr<opweld_graph> made;
    *graph = nullptr;
    Status status = take(builder, &made, [&](BuilderSession &session) {
      return session.finish(results, result_count, /*keepsConstants=*/false);
    });
    *graph = made.release();
    return status;
  });
}

opweld_status opweld_builder_text(opweld_builder *builder, const opweld_result *results,
                                  size_t result_count, // NOLINT(*-naming)
                                  opweld_buffer **text) {
  return produce(text, [&]() -> Result<opweld_buffer> {
    std::unique_ptr<opweld_graph> made;
    Status status = take(builder, &made, [&](BuilderSession &session) {
      return session.finish(results, result_count, /*keepsConstants=*/true);
    });
    if (!status)
      return status.error();
    return opweld_buffer{std::move(made->source.text)};
  });
}

const opweld_source *opweld_graph_source(const opweld_graph *graph) {
  return graph ? &graph->whole : nullptr;
}

void opweld_graph_free(opweld_graph *graph) { delete graph; }
