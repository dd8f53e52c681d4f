// Paths and JSON, for the readers of the configuration and the vocabulary.
#include "files.h"

#include <cxla/system.h>
#include <err.h>

#include "must.h"

path path_in(const char *folder, const char *name) {
  path joined;
  if (snprintf(joined.string, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX) errx(1, "%s: the path is too long", folder);
  return joined;
}

json_t *read_json_object(const char *file) {
  char *text;
  size_t size;
  must(cx_file_read(file, &text, &size));
  json_error_t error;
  json_t *object = json_loadb(text, size, 0, &error);
  cx_free(text);
  if (!object) errx(1, "%s:%d: %s", file, error.line, error.text);
  if (!json_is_object(object)) errx(1, "%s: expected a JSON object", file);
  return object;
}

void *allocated(void *block) {
  if (!block) errx(1, "out of memory");
  return block;
}
