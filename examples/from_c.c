/* Compresses a field within a bound and restores it, from C. */
#include <stdio.h>
#include <stdlib.h>
#include <warppack/capi/warppack.h>

enum { rows = 200, columns = 300 };

static void require(warppack_result result) {
  if (result == WARPPACK_OK) return;
  fprintf(stderr, "%s\n", warppack_last_error());
  exit(1);
}

int main(void) {
  static float values[rows * columns];
  static float restored[rows * columns];
  for (int i = 0; i < rows * columns; ++i) values[i] = (float)(i / columns * (i % columns)) / 100;

  const uint64_t shape[] = {rows, columns};
  const warppack_options options = {
      .struct_size = sizeof options, .bound_kind = WARPPACK_BOUND_ABSOLUTE, .bound = 0.01};
  warppack_layout* layout = NULL;
  warppack_layout_info info = {.struct_size = sizeof info};
  require(warppack_layout_create(WARPPACK_DTYPE_F32, 2, shape, &options, &layout));
  require(warppack_layout_describe(layout, &info));

  void* frame = malloc(info.max_compressed_size);
  uint64_t size = 0;
  require(warppack_compress(layout, values, sizeof values, NULL, frame, info.max_compressed_size,
                            &size, 0));
  require(warppack_decompress(layout, frame, size, restored, sizeof restored, NULL, 0));
  free(frame);
  warppack_layout_destroy(layout);

  int outside = 0;
  for (int i = 0; i < rows * columns; ++i) {
    outside += restored[i] - values[i] > 0.01 || values[i] - restored[i] > 0.01;
  }
  printf("ratio %.1f, %d values outside the bound\n", (double)sizeof values / (double)size,
         outside);
  return outside != 0;
}
