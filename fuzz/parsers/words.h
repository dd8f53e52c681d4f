// Mutations of StableHLO text that often leave it valid, which those of single bytes seldom do.
#ifndef CX_FUZZ_PARSERS_WORDS_H
#define CX_FUZZ_PARSERS_WORDS_H

#include <stddef.h>

// Gives a number or an element type a new value, in one place or in all. Returns the new size, or 0 for no change.
size_t replace_word(char *text, size_t size, size_t capacity, unsigned seed);

#endif
