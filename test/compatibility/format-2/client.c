// A module of format 2. client.py has its formula.

#include <opweld/runtime.h>
#include <stdio.h>

enum { TOKENS = 2, START = 3, CAPACITY = 16, WIDTH = 20, DEPTH = 8 };

static int fail(void) {
  fprintf(stderr, "the last error is: %s\n", opweld_last_error());
  return 1;
}

int main(void) {
  int64_t tokens[TOKENS] = {9, 4};
  float cache[CAPACITY][WIDTH] = {{0}};
  float total[WIDTH];
  int64_t sizes[] = {TOKENS, CAPACITY, WIDTH, START};
  opweld_layout layouts[] = {{OPWELD_INT64, 1, sizes, NULL},
                             {OPWELD_FLOAT32, 2, sizes + 1, NULL},
                             {OPWELD_INT64, 1, sizes + 3, NULL}};
  void *inputs[] = {tokens, cache, sizes + 3};
  void *outputs[] = {total};

  opweld_module *module = NULL;
  opweld_binding *binding = NULL;
  if (opweld_module_load_file("step.weld", NULL, &module) != OPWELD_OK ||
      opweld_bind(module, layouts, 3, &binding) != OPWELD_OK ||
      opweld_launch(binding, inputs, outputs, NULL) != OPWELD_OK)
    return fail();
  for (int column = 0; column < WIDTH; ++column) {
    int64_t sum = 0;
    for (int token = 0; token < TOKENS; ++token)
      for (int k = 0; k < DEPTH; ++k)
        sum += (tokens[token] * DEPTH + k) % 7 * ((column * DEPTH + k) % 5);
    if (total[column] != (float)sum || cache[START][column] + cache[START + 1][column] != (float)sum)
      return fail();
  }
  tokens[1] = -1;
  if (opweld_launch(binding, inputs, outputs, NULL) != OPWELD_INVALID)
    return fail();
  opweld_binding_free(binding);
  opweld_module_free(module);
  return 0;
}
