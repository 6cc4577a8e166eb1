/* Uploads a matrix transposed, and reads it back.
 *
 *   cc transpose.c $(pkg-config --cflags --libs usmem) -o transpose
 */
#include <stdio.h>
#include <stdlib.h>
#include <usmem/usmem.h>

enum { ROWS = 3, COLUMNS = 4 };

static void check(usmem_status status) {
  if (status == USMEM_OK) return;
  fprintf(stderr, "%s (%s)\n", usmem_last_error(), usmem_status_name(status));
  exit(EXIT_FAILURE);
}

int main(void) {
  usmem_queue queue;
  usmem_device device;
  const char* name;
  check(usmem_queue_default(NULL, &queue));
  check(usmem_queue_device(queue, &device));
  check(usmem_device_text(device, "name", &name));
  printf("on %s\n", name);

  /* The transpose is a view of ordinary memory with its strides exchanged. */
  float matrix[ROWS][COLUMNS] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
  const int64_t shape[] = {COLUMNS, ROWS};
  const int64_t strides[] = {sizeof(float), sizeof matrix[0]};
  usmem_array view;
  usmem_array uploaded;
  check(usmem_array_wrap(NULL, matrix, USMEM_FLOAT32, 2, shape, strides, 1, NULL, NULL, &view));
  check(usmem_array_clone(view, queue, USMEM_KIND_DEVICE, USMEM_ORDER_C, &uploaded));

  float result[COLUMNS][ROWS];
  usmem_array_info info;
  check(usmem_array_describe(uploaded, &info));
  check(usmem_memory_read(info.memory, result, sizeof result));
  for (int i = 0; i < COLUMNS; ++i) printf("%g %g %g\n", result[i][0], result[i][1], result[i][2]);

  usmem_array_release(uploaded);
  usmem_array_release(view);
  usmem_queue_release(queue);
  return EXIT_SUCCESS;
}
