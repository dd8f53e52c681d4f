// A model run on batches, to train it or to score it. Either is one executable for each size of batch.
#ifndef CX_TRAIN_RUNNER_H
#define CX_TRAIN_RUNNER_H

#include "train/replicas.h"

// What the model made of one batch.
typedef struct {
  double loss;
  cx_tensor *targets;
  cx_tensor *predicted; // Labels, shaped like the targets. NULL unless the model classifies.
} cx_verdict;

typedef struct {
  cx_model *model;
  const cx_dataset *dataset;
  cx_loss_fn *loss;
  const cx_optimizer *optimizer; // NULL to score.
  uint64_t seed;
  bool is_parallel;

  cx_replicas replicas;
  int class_count; // 0 unless the model classifies. It is known after the first batch.
  cx_graph *start; // The graph that made the optimiser's first state, kept for its shape.
  cx_shape state_shape;
  int state_count;
  // Each has a row for each of this host's replicas. The model itself keeps the tensors of the replica at home, and
  cx_buffer **arguments, **results;
  cx_buffer **state; // this is the optimiser's part of that row.
  struct {
    int64_t batch_size;
    cx_executable *executable;
  } programs[2]; // For a whole batch, and for the last of an epoch.
} cx_batch_runner;

// Takes a runner whose first fields are set and whose others are zero. Close it even if this fails.
CX_MUST_USE cx_status cx_batch_runner_open(cx_batch_runner *runner);
void cx_batch_runner_close(cx_batch_runner *runner);
// Gives every replica the first one's tensors and state, and its numbers in place of these.
CX_MUST_USE cx_status cx_batch_runner_unify(cx_batch_runner *runner, int64_t *numbers, int count);
// Runs the next batch of each replica's loader, and waits for it. In training that updates the model. Free *out even if
// this fails.
CX_MUST_USE cx_status cx_batch_runner_next(cx_batch_runner *runner, cx_loader *const *loaders, int64_t step,
                                           double rate, cx_verdict *out);

int64_t cx_verdict_examples(const cx_verdict *verdict);
// The fraction of the predicted labels that are right; a NaN if there are none.
double cx_verdict_accuracy(const cx_verdict *verdict);
void cx_verdict_free(cx_verdict *verdict);

#endif
