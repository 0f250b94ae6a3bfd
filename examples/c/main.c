// Runs a LayerNorm that was compiled ahead of time. The program needs nothing of opweld.
//
//   opweld compile layernorm.json --emit obj -o ln.o --arch x86-64-v3 --arch x86-64-v4
//   cc -I. main.c ln.o && ./a.out

#include "ln.h"

#include <stdio.h>
#include <stdlib.h>

static void check(const char *error) {
  if (error) {
    fprintf(stderr, "%s\n", error);
    exit(1);
  }
}

static float *allocate(size_t bytes) {
  float *memory = malloc(bytes);
  check(memory ? NULL : "out of memory");
  return memory;
}

int main(void) {
  int64_t rows = 1000;
  ln_shapes shapes;
  check(ln_infer_shapes(rows, NULL, &shapes));
  int64_t columns = shapes.out_y.shape[1];

  float *x = allocate(shapes.in_x.bytes);
  float *gamma = allocate(shapes.in_gamma.bytes);
  float *beta = allocate(shapes.in_beta.bytes);
  float *y = allocate(shapes.out_y.bytes);
  for (int64_t i = 0; i < rows * columns; ++i)
    x[i] = (float)(i % 97);
  for (int64_t i = 0; i < columns; ++i) {
    gamma[i] = 2;
    beta[i] = 3;
  }

  check(ln_run(rows, x, gamma, beta, y, NULL));

  // Each row now has the mean beta and the variance gamma squared.
  const float *last = y + (rows - 1) * columns;
  double sum = 0, squares = 0;
  for (int64_t i = 0; i < columns; ++i) {
    sum += last[i];
    squares += (double)last[i] * last[i];
  }
  double mean = sum / (double)columns;
  printf("%s: mean %.3f, variance %.3f\n", ln_arch(), mean,
         squares / (double)columns - mean * mean);

  free(x);
  free(gamma);
  free(beta);
  free(y);
  return 0;
}
