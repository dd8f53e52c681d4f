// Reads config.json.
#include "config.h"

#include <err.h>

#include "files.h"

enum { LARGEST_SIZE = 1 << 24 };

static int read_size(const json_t *settings, const char *name, const char *file) {
  json_int_t size = json_integer_value(json_object_get(settings, name));
  if (size < 1 || size > LARGEST_SIZE) errx(1, "%s: %s must be a whole number from 1 to %d", file, name, LARGEST_SIZE);
  return (int)size;
}

// Transformers has variants of the model, which would otherwise run here and write nonsense.
static void refuse_variants(const json_t *settings, const char *file) {
  json_t *usual =
      allocated(json_pack("{ss ss sb sb sb}", "model_type", "gpt2", "activation_function", "gelu_new",
                          "scale_attn_weights", 1, "scale_attn_by_inverse_layer_idx", 0, "tie_word_embeddings", 1));
  const char *name;
  json_t *expected;
  json_object_foreach(usual, name, expected) {
    const json_t *found = json_object_get(settings, name);
    if (found && !json_equal(found, expected))
      errx(1, "%s: %s must be %s", file, name, json_dumps(expected, JSON_ENCODE_ANY));
  }
  json_decref(usual);
}

config config_load(const char *folder) {
  path file = path_in(folder, "config.json");
  json_t *settings = read_json_object(file.string);
  refuse_variants(settings, file.string);
  config c = {.layers = read_size(settings, "n_layer", file.string),
              .heads = read_size(settings, "n_head", file.string),
              .width = read_size(settings, "n_embd", file.string),
              .context = read_size(settings, "n_positions", file.string),
              .vocabulary = read_size(settings, "vocab_size", file.string)};
  const json_t *inner = json_object_get(settings, "n_inner"),
               *epsilon = json_object_get(settings, "layer_norm_epsilon");
  c.inner_width = json_is_integer(inner) ? read_size(settings, "n_inner", file.string) : 4 * c.width;
  c.epsilon = json_is_number(epsilon) ? json_number_value(epsilon) : 1e-5;
  if (c.width % c.heads) errx(1, "%s: n_embd must be a multiple of n_head", file.string);
  json_decref(settings);
  return c;
}
