// The worker fills a ring of batches and the caller empties it. Each sleeps while it has nothing to do.
#include <inttypes.h>

#include "cxla/thread.h"
#include "data/dataset.h"

enum { DEFAULT_BATCH_SIZE = 128, RING_SIZE = 4 };

typedef struct {
  cx_tensor *inputs, *targets;
} batch;

struct cx_loader {
  const cx_dataset *dataset;
  cx_loader_options options;
  pthread_t worker;

  pthread_mutex_t mutex;
  pthread_cond_t changed;
  batch ring[RING_SIZE];
  uint64_t taken, gathered; // The numbers of the next batches. Those in between are in the ring.
  cx_status failure;        // Of the batch `gathered`, at which the worker stopped.
  bool is_closing;

  int64_t *order;   // The worker's own: the examples of its epoch, if they are shuffled,
  int64_t chosen[]; // and those of its batch.
};

int64_t cx_loader_batches_per_epoch(const cx_loader *loader) {
  return loader ? (cx_dataset_count(loader->dataset) - 1) / loader->options.batch_size + 1 : 0;
}

static cx_status gather(cx_loader *loader, uint64_t number, batch *out) {
  const cx_loader_options *options = &loader->options;
  uint64_t per_epoch = cx_loader_batches_per_epoch(loader);
  int64_t total = cx_dataset_count(loader->dataset), first = (int64_t)(number % per_epoch) * options->batch_size;
  if (options->shuffles && (!first || number == (uint64_t)options->first_batch))
    cx_shuffle_order(loader->order, total, options->seed, number / per_epoch);
  int64_t count = total - first < options->batch_size ? total - first : options->batch_size;
  int64_t share = (count - 1) / options->part_count + 1;
  for (int64_t i = 0; i < share; i++) {
    int64_t place = first + (options->part * share + i) % count;
    loader->chosen[i] = options->shuffles ? loader->order[place] : place;
  }
  return cx_dataset_gather(loader->dataset, loader->chosen, 0, share, &out->inputs, &out->targets);
}

static void *work(void *context) {
  cx_loader *loader = context;
  pthread_mutex_lock(&loader->mutex);
  while (!loader->is_closing && !loader->failure) {
    uint64_t number = loader->gathered;
    if (number - loader->taken == RING_SIZE) {
      pthread_cond_wait(&loader->changed, &loader->mutex);
      continue;
    }
    pthread_mutex_unlock(&loader->mutex);
    cx_status status = gather(loader, number, &loader->ring[number % RING_SIZE]);
    pthread_mutex_lock(&loader->mutex);
    loader->failure = status;
    loader->gathered += !status;
    pthread_cond_broadcast(&loader->changed);
  }
  pthread_mutex_unlock(&loader->mutex);
  return NULL;
}

cx_status cx_loader_next(cx_loader *loader, cx_tensor **out_inputs, cx_tensor **out_targets) {
  CX_CLEAR_OUT(out_inputs);
  CX_CLEAR_OUT(out_targets);
  pthread_mutex_lock(&loader->mutex);
  while (loader->taken == loader->gathered && !loader->failure) pthread_cond_wait(&loader->changed, &loader->mutex);
  bool is_ready = loader->taken < loader->gathered;
  batch next = is_ready ? loader->ring[loader->taken++ % RING_SIZE] : (batch){0};
  bool is_low = loader->gathered - loader->taken <= RING_SIZE / 2; // Waking it costs as much as a small batch.
  pthread_mutex_unlock(&loader->mutex);
  if (is_low) pthread_cond_broadcast(&loader->changed);
  *out_inputs = next.inputs;
  *out_targets = next.targets;
  return is_ready ? CX_OK : cx_status_copy(loader->failure);
}

cx_status cx_loader_create(const cx_dataset *dataset, const cx_loader_options *given, cx_loader **out) {
  CX_CLEAR_OUT(out);
  cx_loader_options options;
  CX_TRY(cx_accept_options(&options, sizeof options, given));
  if (!dataset) return cx_fail(CX_INVALID_ARGUMENT, "a loader needs a data set");
  if (options.batch_size < 0 || options.first_batch < 0)
    return cx_fail(CX_INVALID_ARGUMENT,
                   "the batch size %" PRId64 " and the first batch %" PRId64 " may not be negative", options.batch_size,
                   options.first_batch);
  if (!options.batch_size) options.batch_size = DEFAULT_BATCH_SIZE;
  if (!options.part_count) options.part_count = 1;
  if (options.part < 0 || options.part >= options.part_count)
    return cx_fail(CX_INVALID_ARGUMENT, "there is no part %d among %d", options.part, options.part_count);
  int64_t total = cx_dataset_count(dataset), largest = options.batch_size < total ? options.batch_size : total;
  cx_loader *loader = cx_allocate(sizeof *loader + (largest + (options.shuffles ? total : 0)) * sizeof(int64_t));
  if (!loader) return cx_out_of_memory();
  *loader = (cx_loader){.dataset = dataset,
                        .options = options,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .taken = options.first_batch,
                        .gathered = options.first_batch,
                        .order = loader->chosen + largest};
  if (!cx_thread_start(&loader->worker, work, loader)) {
    cx_free(loader);
    return cx_fail(CX_SYSTEM_ERROR, "cannot start the loader's thread");
  }
  *out = loader;
  return CX_OK;
}

void cx_loader_free(cx_loader *loader) {
  if (!loader) return;
  pthread_mutex_lock(&loader->mutex);
  loader->is_closing = true;
  pthread_cond_broadcast(&loader->changed);
  pthread_mutex_unlock(&loader->mutex);
  pthread_join(loader->worker, NULL);
  for (uint64_t number = loader->taken; number < loader->gathered; number++) {
    cx_tensor_free(loader->ring[number % RING_SIZE].inputs);
    cx_tensor_free(loader->ring[number % RING_SIZE].targets);
  }
  cx_status_free(loader->failure);
  pthread_cond_destroy(&loader->changed);
  pthread_mutex_destroy(&loader->mutex);
  cx_free(loader);
}
