#include <opweld/compiler.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  const char *json = "{\"name\": \"Softmax\", \"attr\": [{\"name\": \"axis\", \"value\": [-1]}],"
                     " \"input_desc\": [[{\"shape\": [-1, 2], \"data_type\": \"float32\"}]],"
                     " \"output_desc\": [{\"shape\": [-1, 2], \"data_type\": \"float32\"}]}";
  opweld_source source = {"softmax", json, strlen(json)};
  int64_t shape[] = {2, 2};
  opweld_layout layout = {OPWELD_FLOAT32, 2, shape, NULL};
  float x[] = {1, 2, 5, 5}, y[4];
  void *inputs[] = {x}, *outputs[] = {y};

  opweld_module *module = NULL;
  opweld_binding *binding = NULL;
  int failed = opweld_compile(&source, NULL, &module) ||
               opweld_bind(module, &layout, 1, &binding) ||
               opweld_launch(binding, inputs, outputs, NULL);
  if (failed)
    fprintf(stderr, "%s\n", opweld_last_error());
  else
    printf("%.3f %.3f %.3f %.3f\n", y[0], y[1], y[2], y[3]);
  opweld_binding_free(binding);
  opweld_module_free(module);
  return failed;
}
