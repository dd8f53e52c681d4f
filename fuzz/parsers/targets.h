// Each reader of cxla, as a function of arbitrary bytes. What is accepted goes on to be compiled and run. Any status is
// a right answer but for an internal error, which aborts, as a sanitizer's report does.
#ifndef CX_FUZZ_PARSERS_TARGETS_H
#define CX_FUZZ_PARSERS_TARGETS_H

#include <stddef.h>

#include "cxla/status.h"

// Some write their bytes to files in the working directory.
typedef cx_status parser_target(const char *bytes, size_t size);

// NULL if there is none of this name.
parser_target *find_parser_target(const char *name);
void try_parser(parser_target *target, const char *bytes, size_t size);

#endif
