// What the image classifiers share: their flags, and a run from the data set to the test accuracy.
#ifndef CLASSIFY_H
#define CLASSIFY_H

#include "flags.h"
#include "images.h"

typedef struct {
  image_source source;
  int epochs, batch_size, seed, limit;
  double rate, checkpoint_seconds;
  const char *out;
  bool resumes, is_parallel;
  int classes; // For the model. It is set once the data is open.
} recipe;

// Rows for a table of flags.
// clang-format off
#define RECIPE_FLAGS(r) \
  IMAGE_FLAGS((r).source), \
  {"--epochs", "how often to go through the training set", .count = &(r).epochs}, \
  {"--batch-size", "images in each step", .count = &(r).batch_size}, \
  {"--rate", "the highest learning rate", .number = &(r).rate}, \
  {"--seed", "for the first weights, the order and the augmentation", .count = &(r).seed}, \
  {"--limit", "use only this many images of each set", .count = &(r).limit}, \
  {"--out", "a folder for the checkpoint, the metrics and the trained model", .text = &(r).out}, \
  {"--resume", "go on from the checkpoint in that folder", .is_set = &(r).resumes}, \
  {"--data-parallel", "share each batch among all devices, and all hosts under mpirun", .is_set = &(r).is_parallel}, \
  {"--checkpoint-seconds", "between checkpoints, besides the one after each epoch", .number = &(r).checkpoint_seconds}
// clang-format on

// Trains with a short warm-up and a cosine decay, and prints "test accuracy X". Exits on failure.
void classify(recipe *r, cx_forward_fn *forward, void *context, const cx_optimizer *optimizer);

#endif
