// libFuzzer's entry points. It passes over flags that start with two dashes, so `--NAME` chooses the target.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "targets.h"

static parser_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  for (int i = 1; i < *argc && !target; i++)
    if (!strncmp((*argv)[i], "--", 2)) target = find_parser_target((*argv)[i] + 2);
  if (target) return 0;
  fputs("name a target of fuzz/parsers/targets.c, such as --text\n", stderr);
  exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  try_parser(target, (const char *)bytes, size);
  return 0;
}
