// The compiler's C interface: ask what is supported, expand, split, compile, explain.
//
// The rules of "opweld/runtime.h" hold here too, and messages come from its `opweld_last_error`.

#ifndef OPWELD_COMPILER_H
#define OPWELD_COMPILER_H

#include "opweld/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(readability-identifier-naming)

/// A JSON description in either form, MLIR text, or a module, which stands for the graph inside it.
/// The content decides which. This struct is used in arrays, and so never grows.
typedef struct opweld_source {
  /// Starts every error message. May be null.
  const char *name;
  const void *data;
  size_t size;
} opweld_source;

/// Null stands for all defaults wherever these are taken.
typedef struct opweld_compile_options {
  size_t size;
  opweld_target target;
  /// Such as "x86-64-v3" or "sm_90". None means the target's default.
  const char *const *archs;
  size_t arch_count;
  /// One kernel for each primitive.
  int no_fuse;
  /// MLIR texts whose `gk` functions define further composite ops.
  const opweld_source *ops;
  size_t op_count;
  /// The cache folder, or "off". Null means `OPWELD_CACHE`, or else the user's cache folder.
  const char *cache;
  /// Asked on the calling thread, about every 100 ms of work on a source. Once it returns nonzero,
  /// the call ends with `OPWELD_INTERRUPTED`. It must return, and not throw.
  int (*interrupted)(void *context);
  void *interrupted_context;
  /// In the `gk` text of `opweld_emit`, each op ends in the source op that it came from, as in
  /// `loc("op_desc[1]"("LayerNorm"))`.
  int print_origins;
} opweld_compile_options;

/// Tells this build of the compiler from all others, for a caller that keeps what it has compiled.
OPWELD_API const char *opweld_compiler_build(void);

/// `OPWELD_OK` if the target and its architectures exist. Does not read `ops`.
OPWELD_API opweld_status opweld_check_options(const opweld_compile_options *options);

/// Bytes that the library made, followed by a zero that `size` does not count.
typedef struct opweld_buffer opweld_buffer;
OPWELD_API const char *opweld_buffer_data(const opweld_buffer *buffer);
OPWELD_API size_t opweld_buffer_size(const opweld_buffer *buffer);
OPWELD_API void opweld_buffer_free(opweld_buffer *buffer);

/// Sets `*found` to whether there is an op of this name, whatever its operands. Wrong options and
/// a broken file of `ops` are errors.
OPWELD_API opweld_status opweld_find_op(const char *name, const opweld_compile_options *options,
                                        int *found);
/// The same as 1 or 0. An error gives 0 too, but unlike a plain no it sets `opweld_last_error`.
OPWELD_API int opweld_has_op(const char *name, const opweld_compile_options *options);
/// `OPWELD_OK` if the graph would compile. Generates no code.
OPWELD_API opweld_status opweld_check(const opweld_source *source,
                                      const opweld_compile_options *options);

/// Compiles and loads.
OPWELD_API opweld_status opweld_compile(const opweld_source *source,
                                        const opweld_compile_options *options,
                                        opweld_module **module);

/// Runs the module, and the graph inside it op by op. Each op must agree with a float64 evaluation
/// of the operands that it received, and the module's results must have the same bits. If not, the
/// status is `OPWELD_INTERNAL`, and the message names the first op that differs.
///
/// `name` starts every error message, and may be null. The inputs are host memory for every target,
/// laid out as a binding of `symbols` says, and are not written. `threads` is as for a launch.
OPWELD_API opweld_status opweld_check_run(const char *name, const opweld_module *module,
                                          const int64_t *symbols, size_t symbol_count,
                                          const void *const *inputs, size_t input_count,
                                          int threads);

typedef enum opweld_stage OPWELD_ENUM_TYPE {
  /// The bytes of a `.weld` file, which this machine need not be able to run.
  OPWELD_STAGE_MODULE = 0,
  OPWELD_STAGE_GK,
  OPWELD_STAGE_EXPANDED,
  OPWELD_STAGE_FUSED,
  OPWELD_STAGE_LLVM,
  OPWELD_STAGE_ASM,
  OPWELD_STAGE_PTX,
  /// Each kernel's loops and stages.
  OPWELD_STAGE_KERNELS
} opweld_stage;

OPWELD_API opweld_status opweld_emit(const opweld_source *source,
                                     const opweld_compile_options *options, opweld_stage stage,
                                     opweld_buffer **result);
/// An object file and its C header, whose names all start with `name`.
OPWELD_API opweld_status opweld_emit_object(const opweld_source *source,
                                            const opweld_compile_options *options, const char *name,
                                            opweld_buffer **object, opweld_buffer **header);

/// A single op as JSON of primitives, in the form of MindSpore's expander.
OPWELD_API opweld_status opweld_expand(const opweld_source *source,
                                       const opweld_compile_options *options, opweld_buffer **json);
/// The partition into kernels, in the form of MindSpore's splitter. An op that is not supported
/// is a part of its own.
OPWELD_API opweld_status opweld_split(const opweld_source *source,
                                      const opweld_compile_options *options, opweld_buffer **json);

typedef enum opweld_report_format OPWELD_ENUM_TYPE {
  OPWELD_REPORT_TEXT = 0,
  OPWELD_REPORT_JSON,
  /// Runs Graphviz's `dot` as a child process. `OPWELD_UNAVAILABLE` if that is not on the `PATH`.
  OPWELD_REPORT_SVG,
  /// The same picture as Graphviz text.
  OPWELD_REPORT_DOT
} opweld_report_format;

/// The kernels, their traffic and the reason for each cut. `symbols` gives the first run-time sizes
/// to count bytes for; the others get a typical value. For a GPU, the text and the JSON also have
/// the simulator's counts, on random inputs.
OPWELD_API opweld_status opweld_explain(const opweld_source *source,
                                        const opweld_compile_options *options,
                                        const int64_t *symbols, size_t symbol_count,
                                        opweld_report_format format, opweld_buffer **report);
/// The same for a CPU module, as text or JSON, with each kernel's time beside its floor. It
/// launches `binding`, which is one of `module`, on these arguments for about `seconds`.
/// A GPU module is not launched: its report has the simulator's counts on these inputs instead.
OPWELD_API opweld_status opweld_time_kernels(const opweld_module *module,
                                             const opweld_binding *binding, void *const *inputs,
                                             void *const *outputs, int threads, double seconds,
                                             opweld_report_format format, opweld_buffer **report);

// Building a graph

/// Takes a graph step by step, checks each step and infers its types. A refused step leaves it as
/// it was; only one that runs out of memory ends it. One thread at a time may use it.
typedef struct opweld_builder opweld_builder;

/// A tensor of a builder. They are numbered from 1, in the order in which the steps make them.
typedef size_t opweld_value;

/// A fixed size from 0 up, `OPWELD_DYNAMIC` for one that is left open, or a number below that, by
/// which a builder knows one of its symbols or formulas.
typedef int64_t opweld_size;

/// `name` is the graph's, starts every error message, and may be null. Of the options, only `ops`
/// counts.
OPWELD_API opweld_status opweld_builder_create(const char *name,
                                               const opweld_compile_options *options,
                                               opweld_builder **builder);
OPWELD_API void opweld_builder_free(opweld_builder *builder);

/// The run-time size of this name, which is a new symbol if the builder has none. Each symbol that
/// the graph uses must be a size or stride of an input. The module numbers them as they first occur
/// among the inputs' sizes, and then among their strides.
OPWELD_API opweld_status opweld_builder_symbol(opweld_builder *builder, const char *name,
                                               opweld_size *size);

typedef enum opweld_size_operator OPWELD_ENUM_TYPE {
  OPWELD_SIZE_ADD = 0,
  OPWELD_SIZE_MUL,
  /// Rounds down. Division by zero gives 0.
  OPWELD_SIZE_DIV,
  OPWELD_SIZE_MIN,
  OPWELD_SIZE_MAX,
  OPWELD_SIZE_SUB
} opweld_size_operator;

OPWELD_API opweld_status opweld_builder_formula(opweld_builder *builder, opweld_size_operator op,
                                                opweld_size left, opweld_size right,
                                                opweld_size *size);
/// The name of a symbol, or a formula such as "batch * length". Null for any other number. It lives
/// as long as the builder.
OPWELD_API const char *opweld_builder_size_name(const opweld_builder *builder, opweld_size size);

/// Bits of `opweld_tensor::inferred`.
#define OPWELD_INFER_DTYPE 1U
#define OPWELD_INFER_SHAPE 2U

/// Declares or describes a value. This struct is used in arrays, and so never grows.
typedef struct opweld_tensor {
  /// Null makes one up.
  const char *name;
  opweld_dtype dtype;
  size_t rank;
  const opweld_size *shape;
  /// In elements, and only for a real input that is not overwritten. Null means row-major.
  const opweld_size *strides;
  /// Such as "NHWC". Null means DefaultFormat, or for an output whatever the op gives.
  const char *format;
  /// What an output leaves to its op. The fields for that are not read.
  unsigned inferred;
} opweld_tensor;

/// The next argument of the graph. A size or stride that it leaves open is a symbol of its own.
OPWELD_API opweld_status opweld_builder_input(opweld_builder *builder, const opweld_tensor *tensor,
                                              opweld_value *value);
/// The next argument is a number that a caller passes, and is equal to `size`, such as a symbol.
OPWELD_API opweld_status opweld_builder_size_input(opweld_builder *builder, const char *name,
                                                   opweld_size size);
/// Copies row-major elements of a real type. Large constants become parameters.
OPWELD_API opweld_status opweld_builder_constant(opweld_builder *builder,
                                                 const opweld_tensor *tensor, const void *data,
                                                 size_t bytes, opweld_value *value);
/// Copies the row-major elements of a tensor, such as a weight, that the module holds and the
/// caller does not pass. The code does not depend on their values.
OPWELD_API opweld_status opweld_builder_parameter(opweld_builder *builder,
                                                  const opweld_tensor *tensor, const void *data,
                                                  size_t bytes, opweld_value *value);
/// What is known of a value, or null for a bare number and for a number that is no value. It lives
/// as long as the builder, and shows no strides.
OPWELD_API const opweld_tensor *opweld_builder_tensor(const opweld_builder *builder,
                                                      opweld_value value);

typedef enum opweld_literal_kind OPWELD_ENUM_TYPE {
  OPWELD_LITERAL_BOOL = 0,
  OPWELD_LITERAL_INTEGER,
  /// `integer` holds the bits of a `uint64_t`.
  OPWELD_LITERAL_UNSIGNED,
  OPWELD_LITERAL_REAL,
  OPWELD_LITERAL_TEXT,
  OPWELD_LITERAL_LIST
} opweld_literal_kind;

/// Only the fields of its kind are read. This struct is used in arrays, and so never grows.
typedef struct opweld_literal {
  opweld_literal_kind kind;
  /// Also a bool.
  int64_t integer;
  double real;
  const char *text;
  const struct opweld_literal *items;
  size_t item_count;
} opweld_literal;

/// A bare number. As in NumPy, it takes the type of the operands beside it if they are of its kind.
OPWELD_API opweld_status opweld_builder_number(opweld_builder *builder,
                                               const opweld_literal *number, opweld_value *value);

typedef struct opweld_attr {
  const char *name;
  opweld_literal value;
} opweld_attr;

typedef struct opweld_op {
  size_t size;
  /// An op of the op table or of `ops`, such as "LayerNorm", or a primitive, such as "gk.reduce".
  const char *name;
  const opweld_value *operands;
  size_t operand_count;
  /// Null, or for each operand null or the format to take it in. No data moves.
  const char *const *formats;
  /// In the attrs of a primitive that are sizes, an integer is an `opweld_size`.
  const opweld_attr *attrs;
  size_t attr_count;
  /// Declares the first few outputs. The op infers the rest.
  const opweld_tensor *outputs;
  size_t output_count;
  /// What reports and errors call it, such as the caller's op that it is a part of. May be null.
  const char *origin;
  /// Where `origin` is, such as "encoder.layer.3.attention". Reports group by it. May be null.
  const char *place;
} opweld_op;

/// Its outputs are the `*count` values from `*first` on. If it updates an operand, later steps read
/// the new value, and an input is overwritten.
OPWELD_API opweld_status opweld_builder_op(opweld_builder *builder, const opweld_op *op,
                                           opweld_value *first, size_t *count);

/// A call fails with `message` if any element of the bool `condition` is true. Unless that depends
/// on a `gk.update` of an input, no input has been updated by then.
OPWELD_API opweld_status opweld_builder_forbid(opweld_builder *builder, opweld_value condition,
                                               const char *message);
/// A call is refused with `message`, before it runs, unless `low` ≤ `high`.
OPWELD_API opweld_status opweld_builder_require(opweld_builder *builder, opweld_size low,
                                                opweld_size high, const char *message);

/// An input or op as JSON, with flat lists of tensors. An op needs only the name of its first
/// output, and an operand that is a number only its `value`. `completed` is the step as a
/// description must have it.
OPWELD_API opweld_status opweld_builder_add(opweld_builder *builder, const char *step, size_t size,
                                            opweld_buffer **completed);

/// This struct is used in arrays, and so never grows.
typedef struct opweld_result {
  opweld_value value;
  /// Null means the value's own.
  const char *name;
  /// If not 0, the result is no output, but overwrites this input.
  opweld_value overwrites;
} opweld_result;

/// A finished graph. Immutable, so many threads may compile it at once.
typedef struct opweld_graph opweld_graph;

/// The graph of the steps so far. The builder may go on, or be freed.
OPWELD_API opweld_status opweld_builder_finish(opweld_builder *builder,
                                               const opweld_result *results, size_t result_count,
                                               opweld_graph **graph);
/// The same graph as a JSON description if that can say all that the builder was told, and as MLIR
/// otherwise. It holds all constants, but not the values of parameters.
OPWELD_API opweld_status opweld_builder_text(opweld_builder *builder, const opweld_result *results,
                                             size_t result_count, opweld_buffer **text);
/// As `opweld_compile`, but reads no text. The builder's `ops` take the place of those in
/// `options`.
OPWELD_API opweld_status opweld_compile_graph(const opweld_graph *graph,
                                              const opweld_compile_options *options,
                                              opweld_module **module);
/// For the functions that take a source: the builder's text, or if the graph has parameters, a
/// module without code. It lives as long as the graph.
OPWELD_API const opweld_source *opweld_graph_source(const opweld_graph *graph);
OPWELD_API void opweld_graph_free(opweld_graph *graph);

// Listing ops

typedef enum opweld_op_list OPWELD_ENUM_TYPE {
  /// A line for each op.
  OPWELD_OPS_TABLE = 0,
  /// The names that `opweld_expand` answers, with a space between them.
  OPWELD_OPS_EXPANDABLE,
  /// The whole reference, in Markdown.
  OPWELD_OPS_REFERENCE,
  /// The same as a JSON list, with an object for each op.
  OPWELD_OPS_JSON
} opweld_op_list;

OPWELD_API opweld_status opweld_list_ops(const opweld_compile_options *options, opweld_op_list list,
                                         opweld_buffer **text);
/// One op's operands, attrs, types and formats.
OPWELD_API opweld_status opweld_describe_op(const char *name, const opweld_compile_options *options,
                                            opweld_buffer **text);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif // OPWELD_COMPILER_H
