// A size that changes in all its places keeps the types in agreement, so extreme ones get past the verifier.
#include "words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"

static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "17",
                                      "64",
                                      "-1",
                                      "1025",
                                      "65536",
                                      "2147483647",
                                      "2147483648",
                                      "4294967296",
                                      "3037000500",
                                      "4611686018427387904",
                                      "9223372036854775807",
                                      "-9223372036854775807"};
static const char *const types[] = {"i1",   "i4",  "i8",   "i32", "i64", "ui2",    "ui32",
                                    "ui64", "f16", "bf16", "f32", "f64", "f8E5M2", "complex<f32>"};

typedef struct {
  const char *start, *end;
} span;

// Sizes and types stand between the letters x of a tensor's type. Names, which start with % or @, are left alone.
static bool is_in_word(char c) { return c != 'x' && (isalnum((unsigned char)c) || c == '%' || c == '@' || c == '_'); }

// The first word from `at` on. At the end it is empty.
static span next_word(const char *at, const char *end) {
  while (at < end && !is_in_word(*at)) at++;
  span word = {at, at};
  while (word.end < end && is_in_word(*word.end)) word.end++;
  return word;
}

static const char *substitute_for(span word, unsigned *seed) {
  if (isdigit((unsigned char)*word.start)) return numbers[rand_r(seed) % CX_COUNT(numbers)];
  bool is_type = word.end - word.start > 1 && strchr("ifub", *word.start) && isdigit((unsigned char)word.end[-1]);
  return is_type ? types[rand_r(seed) % CX_COUNT(types)] : NULL;
}

static bool are_equal(span a, span b) {
  return a.end - a.start == b.end - b.start && !memcmp(a.start, b.start, a.end - a.start);
}

size_t replace_word(char *text, size_t size, size_t capacity, unsigned seed) {
  if (!size) return 0;
  const char *end = text + size, *substitute = NULL, *copied = text;
  span old = next_word(text + rand_r(&seed) % size, end);
  while (!substitute && (old = next_word(old.end, end)).start < end) substitute = substitute_for(old, &seed);
  if (!substitute) return 0;
  bool is_everywhere = rand_r(&seed) % 2;
  char *result = malloc(size * (strlen(substitute) + 1) + 1), *out = result;
  if (!result) return 0;
  for (span word = next_word(text, end); word.start < end; word = next_word(word.end, end)) {
    if (is_everywhere ? !are_equal(word, old) : word.start != old.start) continue;
    out = stpcpy(mempcpy(out, copied, word.start - copied), substitute);
    copied = word.end;
  }
  size = (char *)mempcpy(out, copied, end - copied) - result;
  if (size <= capacity) memcpy(text, result, size);
  free(result);
  return size <= capacity ? size : 0;
}
