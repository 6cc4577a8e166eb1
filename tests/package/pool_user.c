/* A user's program that makes the mistake named by its argument, or profiles itself. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <usmem/usmem.h>

static void must(usmem_status status) {
  if (status == USMEM_OK) return;
  fprintf(stderr, "%s\n", usmem_last_error());
  exit(3);
}

char* take(usmem_queue queue, size_t size) {
  void* pointer = NULL;
  must(usmem_malloc(queue, USMEM_KIND_HOST, size, 0, &pointer));
  memset(pointer, 1, size);
  return pointer;
}

static void use_correctly(usmem_queue queue) {
  for (size_t size = 1; size < 5000000; size = size * 3 + 1) {
    usmem_memory memory;
    must(usmem_free(take(queue, size)));
    must(usmem_allocate(queue, USMEM_KIND_HOST, size, 0, &memory));
    must(usmem_memory_fill_async(&memory, 2, NULL, NULL, 0, NULL));
    usmem_memory_release(&memory);
    if (size % 2) must(usmem_pool_trim(queue, USMEM_KIND_HOST, NULL));
  }
  must(usmem_queue_wait(queue));
}

static void profile_itself(usmem_queue queue) {
  usmem_profile profile = NULL;
  const char* text = NULL;
  must(usmem_profile_start(USMEM_PROFILE_EVENTS, &profile));
  char* copied = take(queue, 300);
  must(usmem_memcpy(queue, copied, "text", 5));
  if (usmem_profile_text(profile, USMEM_PROFILE_JSON, &text) == USMEM_OK) exit(4);
  must(usmem_profile_stop(profile));
  if (usmem_profile_text(profile, 9, &text) == USMEM_OK) exit(5);
  must(usmem_profile_text(profile, USMEM_PROFILE_JSON, &text));
  puts(text);
  usmem_profile_release(profile);
}

int main(int argc, char** argv) {
  const char* action = argc > 1 ? argv[1] : "";
  const size_t size = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
  usmem_queue queue = NULL;
  must(usmem_queue_default(NULL, &queue));
  volatile char* bytes = take(queue, size);
  if (strcmp(action, "overrun") == 0) bytes[size] = 0;
  if (strcmp(action, "underrun") == 0) bytes[-1] = 0;
  if (strcmp(action, "leak") != 0) must(usmem_free((char*)bytes));
  size_t faults = 0;
  /* On a GPU the poison follows a marker behind all of the device's work, which this waits for. */
  if (strcmp(action, "later") == 0) must(usmem_check_memory(&faults));
  if (strcmp(action, "stale") == 0 || strcmp(action, "later") == 0) bytes[size / 2] = 0;
  if (strcmp(action, "correct") == 0) use_correctly(queue);
  if (strcmp(action, "profile") == 0) profile_itself(queue);
  return 0;
}
