// libFuzzer's entry points. It passes over flags that start with two dashes, so `--NAME` chooses the target.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "targets.h"
#include "words.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

static parser_target *target;
static bool is_text;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  for (int i = 1; i < *argc && !target; i++) {
    if (!strncmp((*argv)[i], "--", 2)) target = find_parser_target((*argv)[i] + 2);
    is_text = !strcmp((*argv)[i], "--text");
  }
  if (target) return 0;
  fputs("name a target of fuzz/parsers/targets.c, such as --text\n", stderr);
  exit(2);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
  size_t new_size = is_text && seed % 4 ? replace_word((char *)bytes, size, capacity, seed / 4) : 0;
  return new_size ? new_size : LLVMFuzzerMutate(bytes, size, capacity);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  try_parser(target, (const char *)bytes, size);
  return 0;
}
