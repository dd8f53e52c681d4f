// Training and evaluating a model on data sets.
#ifndef CXLA_NN_TRAIN_H
#define CXLA_NN_TRAIN_H

#include <signal.h>

#include "cxla/nn/data.h"
#include "cxla/nn/layers.h"
#include "cxla/nn/optimizer.h"

// What a model scores on a data set. The accuracy is a NaN unless the targets are labels, and the model gives a number
// for each class.
typedef struct cx_score cx_score;

// `loss` may be NULL, as in cx_train_options.
CX_API CX_MUST_USE cx_status cx_model_score(cx_model *model, const cx_dataset *dataset, cx_loss_fn *loss,
                                            cx_score **out);
CX_API void cx_score_free(cx_score *score);
CX_API double cx_score_loss(const cx_score *score);
CX_API double cx_score_accuracy(const cx_score *score);
// How many examples of one class were taken for another. It is counted for up to 2,048 classes, and is otherwise -1.
CX_API int64_t cx_score_confusion(const cx_score *score, int label, int predicted);

typedef struct {
  size_t size;
  int epochs;                    // 1.
  int64_t batch_size;            // 128.
  uint64_t seed;                 // Of the shuffling, and of each step's key.
  cx_loss_fn *loss;              // Cross-entropy if the targets are labels, else the mean squared error.
  const cx_optimizer *optimizer; // Adam.
  cx_schedule schedule;          // A constant 1e-3.
  FILE *progress;                // A bar with the time left, and a line for each epoch. May be NULL.
  const char *folder;            // Receives the checkpoint and the metrics log. May be NULL.
  bool resumes;                  // Go on from the folder's checkpoint, if it has one, with the bits of an unbroken run.
  double checkpoint_seconds;     // Between checkpoints, besides the one after each epoch: 60.
  // Each of the client's devices, on every host, takes an equal part of each batch. Only the first host reports, and
  // uses the folder.
  bool data_parallel;
  // For a signal's handler to set. Training then ends its step, saves a checkpoint, and fails with CX_CANCELLED.
  const volatile sig_atomic_t *interrupt;
} cx_train_options;

// Each step is one executable that updates the model in place. `test` may be NULL; it is scored after each epoch.
// A loss that is not finite is a failure, and leaves the last checkpoint as it was.
CX_API CX_MUST_USE cx_status cx_train(cx_model *model, const cx_dataset *train, const cx_dataset *test,
                                      const cx_train_options *options);

#endif
