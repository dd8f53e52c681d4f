// Every call that can fail goes through must().
#include "classify.h"

#include "must.h"

static void keep_first(cx_dataset **dataset, int count) {
  cx_dataset *all = *dataset;
  if (!count || count >= cx_dataset_count(all)) return;
  must(cx_dataset_slice(all, 0, count, dataset));
  cx_dataset_free(all);
}

static volatile sig_atomic_t interrupt;

// A second signal ends the program at once.
static void note_interrupt(int number) {
  interrupt = number;
  signal(number, SIG_DFL);
}

static void train_model(const recipe *r, cx_model *model, const cx_dataset *train, const cx_dataset *test,
                        const cx_optimizer *optimizer) {
  int64_t steps = r->epochs * ((cx_dataset_count(train) + r->batch_size - 1) / r->batch_size), warm_up = steps / 20;
  cx_schedule schedule =
      CX_SCHEDULE(cx_linear_rate(r->rate / 10, r->rate, warm_up), cx_cosine_rate(r->rate, 0, steps - warm_up));
  signal(SIGINT, note_interrupt), signal(SIGTERM, note_interrupt);
  must(cx_train(model, train, test,
                CX_OPTIONS(cx_train_options, .epochs = r->epochs, .batch_size = r->batch_size, .seed = r->seed,
                           .optimizer = optimizer, .schedule = schedule, .progress = stdout, .folder = r->out,
                           .resumes = r->resumes, .checkpoint_seconds = r->checkpoint_seconds,
                           .data_parallel = r->is_parallel, .interrupt = &interrupt)));
  signal(SIGINT, SIG_DFL), signal(SIGTERM, SIG_DFL);
}

// The weights, and a program for one image that `cxla run` takes.
static void save_model(cx_model *model, cx_shape image, const char *folder) {
  char path[4096];
  snprintf(path, sizeof path, "%s/model.safetensors", folder);
  must(cx_model_save(model, path));
  snprintf(path, sizeof path, "%s/model.mlir", folder);
  must(cx_model_export(model, image, path));
}

static void print_summary(const cx_model *model) {
  char *summary;
  must(cx_model_summary(model, &summary));
  fputs(summary, stdout);
  cx_text_free(summary);
}

static void print_accuracy(cx_model *model, const cx_dataset *test) {
  cx_score *score;
  must(cx_model_score(model, test, NULL, &score));
  printf("test accuracy %.4f\n", cx_score_accuracy(score));
  cx_score_free(score);
}

void classify(recipe *r, cx_forward_fn *forward, void *context, const cx_optimizer *optimizer) {
  if (!r->epochs || !r->batch_size || (r->resumes && !r->out)) {
    fputs("--epochs and --batch-size must be at least 1, and --resume needs --out.\n", stderr);
    exit(2);
  }
  cx_dataset *train, *test;
  open_images(r->source, &train, &test);
  r->classes = cx_dataset_class_count(train);
  keep_first(&train, r->limit);
  keep_first(&test, r->limit);

  const int64_t *dims = cx_tensor_shape(cx_dataset_inputs(train)).dims;
  cx_shape image = CX_SHAPE(CX_U8, 1, dims[1], dims[2], dims[3]);
  cx_client *client;
  cx_model *model;
  must(cx_client_create(NULL, &client));
  must(cx_model_create(client, forward, context, image, r->seed, &model));
  cx_platform_info platform = {sizeof platform};
  cx_client_platform(client, &platform);
  bool reports = !r->is_parallel || !platform.process_index;

  if (reports) print_summary(model);
  train_model(r, model, train, test, optimizer);
  if (reports && r->out) save_model(model, image, r->out);
  if (reports) print_accuracy(model, test);

  cx_model_free(model), cx_client_release(client);
  cx_dataset_free(train), cx_dataset_free(test);
}
