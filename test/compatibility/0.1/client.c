// A program of release 0.1. Every later library must build and run it as it stands.
//
// graph.json, for x [rows, 4] with rows even, and w [4]:
//   t = Cube(x)·[1, 2, 3, 4];  m = the mean of t's rows;  y = Softmax(t − m + w);  w += m
//   peaks = the maximum of each two rows of 8·x, as int32

#include <math.h>
#include <opweld/compiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A program that is not built again relies on these numbers.
_Static_assert(OPWELD_INVALID == 1 && OPWELD_UNSUPPORTED == 2 && OPWELD_INTERNAL == 6, "");
_Static_assert(OPWELD_INT32 == 3 && OPWELD_FLOAT32 == 11 && OPWELD_COMPLEX128 == 14, "");
_Static_assert(OPWELD_CUDA_SIM == 2 && OPWELD_UPDATED == 1 && OPWELD_PLACEHOLDER == 4, "");
_Static_assert(OPWELD_STAGE_PTX == 6 && OPWELD_REPORT_SVG == 2 && OPWELD_OPS_REFERENCE == 2, "");
_Static_assert(OPWELD_DYNAMIC == -1 && OPWELD_WORKSPACE_ALIGNMENT == 64, "");
_Static_assert(sizeof(opweld_layout) == 32 && sizeof(opweld_source) == 24, "");
_Static_assert(offsetof(opweld_tensor_info, declared_shape) == 56, "");
_Static_assert(offsetof(opweld_load_options, arch) == 8, "");
_Static_assert(offsetof(opweld_launch_options, workspace_bytes) == 48, "");
_Static_assert(offsetof(opweld_compile_options, cache) == 56, "");

#define REQUIRE(condition) require(condition, __LINE__)
#define TRY(call) REQUIRE((call) == OPWELD_OK)

enum { ROWS = 6, COLUMNS = 4 };

struct tensors {
  float x[ROWS][COLUMNS], w[COLUMNS], y[ROWS][COLUMNS];
  int32_t peaks[ROWS / 2];
};

static void require(int holds, int line) {
  if (!holds) {
    fprintf(stderr, "client.c:%d fails; the last error is: %s\n", line, opweld_last_error());
    exit(1);
  }
}

static void check_signature(const opweld_module *module) {
  REQUIRE(!strcmp(opweld_module_name(module), "fixture"));
  REQUIRE(opweld_module_input_count(module) == 2 && opweld_module_output_count(module) == 3);
  REQUIRE(opweld_module_symbol_count(module) == 1);
  const opweld_tensor_info *x = opweld_module_input(module, 0);
  REQUIRE(!strcmp(x->name, "x") && x->dtype == OPWELD_FLOAT32 && x->role == OPWELD_READ);
  REQUIRE(x->rank == 2 && x->shape[0] == OPWELD_DYNAMIC && x->strides[0] == COLUMNS);
  REQUIRE(opweld_module_input(module, 1)->role == OPWELD_UPDATED);
  const opweld_tensor_info *alias = opweld_module_output(module, 1);
  REQUIRE(alias->role == OPWELD_ALIAS && alias->input == 1);
  REQUIRE(opweld_module_output(module, 2)->dtype == OPWELD_INT32);
}

static opweld_status bind(const opweld_module *module, int64_t rows, opweld_binding **binding) {
  int64_t shape[] = {rows, COLUMNS};
  opweld_layout inputs[] = {{OPWELD_FLOAT32, 2, shape, NULL}, {OPWELD_FLOAT32, 1, shape + 1, NULL}};
  return opweld_bind(module, inputs, 2, binding);
}

/// Launches on the memory of the module's device, and brings the tensors back.
static struct tensors run(const opweld_module *module) {
  struct tensors host = {.w = {0.5f, -1, 0, 2}};
  for (int k = 0; k < ROWS * COLUMNS; ++k)
    host.x[k / COLUMNS][k % COLUMNS] = (float)(k * 7 % 17 - 8) / 8;

  opweld_binding *binding = NULL;
  REQUIRE(bind(module, ROWS - 1, &binding) == OPWELD_INVALID && !binding);
  TRY(bind(module, ROWS, &binding));
  REQUIRE(opweld_binding_output(binding, 2)->bytes == sizeof host.peaks);

  opweld_device *device = NULL;
  void *memory = NULL;
  opweld_launch_options options = {.size = 56, .threads = 2};
  options.workspace_bytes = opweld_binding_workspace_bytes(binding);
  TRY(opweld_device_open(opweld_module_target(module), &device));
  TRY(opweld_device_allocate(device, options.workspace_bytes, &options.workspace));
  TRY(opweld_device_allocate(device, sizeof host, &memory));
  TRY(opweld_device_upload(device, memory, &host, sizeof host));
  struct tensors *on = memory;
  void *inputs[] = {on->x, on->w}, *outputs[] = {on->y, NULL, on->peaks};
  TRY(opweld_launch(binding, inputs, outputs, &options));
  TRY(opweld_device_download(device, &host, memory, sizeof host));
  opweld_device_deallocate(device, memory);
  opweld_device_deallocate(device, options.workspace);
  opweld_device_free(device);
  opweld_binding_free(binding);
  return host;
}

static void check_results(struct tensors found) {
  double w[] = {0.5, -1, 0, 2}, mean[COLUMNS] = {0};
  for (int j = 0; j < COLUMNS; ++j) {
    for (int i = 0; i < ROWS; ++i)
      mean[j] += pow(found.x[i][j], 3) * (j + 1) / ROWS;
    REQUIRE(fabs(found.w[j] - (w[j] + mean[j])) < 1e-6);
  }
  for (int i = 0; i < ROWS; ++i) {
    double powers[COLUMNS], sum = 0, peak = -INFINITY;
    for (int j = 0; j < COLUMNS; ++j) {
      sum += powers[j] = exp(pow(found.x[i][j], 3) * (j + 1) - mean[j] + w[j]);
      peak = fmax(peak, fmax(found.x[i][j], found.x[i ^ 1][j]));
    }
    for (int j = 0; j < COLUMNS; ++j)
      REQUIRE(fabs(found.y[i][j] - powers[j] / sum) < 1e-6);
    REQUIRE(found.peaks[i / 2] == 8 * peak);
  }
}

/// The graph that a module carries, with its own op, still compiles.
static void check_source(const opweld_module *module, opweld_target target) {
  opweld_source source = {"fixture", NULL, 0};
  source.data = opweld_module_bytes(module, &source.size);
  opweld_compile_options options = {.size = 64, .target = target};
  opweld_module *again = NULL;
  TRY(opweld_compile(&source, &options, &again));
  check_signature(again);
  check_results(run(again));
  opweld_module_free(again);

  opweld_buffer *report = NULL;
  TRY(opweld_explain(&source, &options, NULL, 0, OPWELD_REPORT_JSON, &report));
  REQUIRE(strstr(opweld_buffer_data(report), "\"launches\"") != NULL);
  opweld_buffer_free(report);

  source.data = opweld_module_source(module, &source.size);
  REQUIRE(opweld_check(&source, &options) == OPWELD_UNSUPPORTED);
  REQUIRE(strstr(opweld_last_error(), "Cube") != NULL);
}

int main(void) {
  opweld_module *module = NULL;
  opweld_load_options baseline = {.size = 16, .arch = "x86-64-v3"};
  const opweld_load_options *choices[] = {NULL, &baseline};
  for (int k = 0; k < 2; ++k) {
    opweld_module_free(module);
    TRY(opweld_module_load_file("cpu.weld", choices[k], &module));
    check_signature(module);
    check_results(run(module));
  }
  check_source(module, OPWELD_CPU);
  opweld_module_free(module);

  // The mock driver takes the PTX and the launches, but computes nothing.
  TRY(opweld_module_load_file("cuda.weld", NULL, &module));
  check_signature(module);
  struct tensors on_gpu = run(module);
  opweld_device *device = NULL;
  TRY(opweld_device_open(OPWELD_CUDA, &device));
  if (!strstr(opweld_device_name(device), "Mock"))
    check_results(on_gpu);
  opweld_device_free(device);
  check_source(module, OPWELD_CUDA_SIM);
  opweld_module_free(module);
  return 0;
}
