// The loop. The clock decides only when to report and when to save, never what is computed.
#include <inttypes.h>
#include <math.h>

#include "cxla/system.h"
#include "train/checkpoint.h"
#include "train/folder.h"
#include "train/progress.h"

static const double seconds_between_reports = 0.25;

typedef struct {
  cx_train_options options;
  cx_optimizer optimizer;
  cx_batch_runner trainer, scorer;
  cx_loader **loaders; // Of each of this host's replicas.
  cx_run_folder folder;
  cx_run_settings settings;
  cx_metrics metrics;
  cx_progress progress;
  cx_position at;
  cx_tally recent, epoch;
  int64_t began_ns;
  double reported_seconds, saved_seconds;
} training;

static cx_status read_options(training *t, const cx_train_options *given) {
  static const cx_phase default_rate = {CX_RATE_CONSTANT, .from = 1e-3, .to = 1e-3};
  cx_train_options *o = &t->options;
  CX_TRY(cx_accept_options(o, sizeof *o, given));
  CX_TRY(cx_accept_options(&t->optimizer, sizeof t->optimizer,
                           o->optimizer ? o->optimizer : CX_OPTIONS(cx_optimizer, .kind = CX_ADAM)));
  if (o->epochs < 0 || o->batch_size < 0 || !(o->checkpoint_seconds >= 0))
    return cx_fail(CX_INVALID_ARGUMENT,
                   "the epochs, the batch size and the time between checkpoints cannot be negative");
  if (o->resumes && !o->folder) return cx_fail(CX_INVALID_ARGUMENT, "resuming needs the folder of the run");
  if (!o->epochs) o->epochs = 1;
  if (!o->batch_size) o->batch_size = 128;
  if (!o->schedule.count) o->schedule = (cx_schedule){&default_rate, 1};
  if (o->checkpoint_seconds == 0) o->checkpoint_seconds = 60;
  return CX_OK;
}

// Sets that were read apart may have numbered their classes differently.
static cx_status check_classes(const cx_dataset *train, const cx_dataset *test) {
  for (int label = 0; label < cx_dataset_class_count(train) && label < cx_dataset_class_count(test); label++) {
    const char *ours = cx_dataset_class_name(train, label), *theirs = cx_dataset_class_name(test, label);
    if (ours && theirs && strcmp(ours, theirs) != 0)
      return cx_fail(CX_INVALID_ARGUMENT, "class %d is '%s' in the training set, but '%s' in the test set", label, ours,
                     theirs);
  }
  return CX_OK;
}

static cx_status open_folder(training *t) {
  CX_TRY(cx_run_folder_open(t->options.folder, t->options.resumes, &t->folder));
  if (t->folder.has_checkpoint)
    CX_TRY(cx_checkpoint_load(t->folder.paths[CX_RUN_CHECKPOINT], &t->trainer, t->settings, &t->at.step));
  return cx_metrics_open(t->folder.paths[CX_RUN_METRICS], t->trainer.dataset, &t->at, &t->metrics);
}

// The first host may have resumed, and the others need not see its folder.
static cx_status follow_first_replica(training *t) {
  enum { STEP = CX_SETTING_COUNT, STEPS, COUNT };
  int64_t first[COUNT] = {[STEP] = t->at.step, [STEPS] = t->at.steps};
  for (int i = 0; i < CX_SETTING_COUNT; i++) first[i] = t->settings.items[i].number;
  CX_TRY(cx_batch_runner_unify(&t->trainer, first, COUNT));
  t->at.step = first[STEP];
  for (int i = 0; i < CX_SETTING_COUNT; i++)
    if (first[i] != t->settings.items[i].number)
      return cx_fail(CX_INVALID_ARGUMENT, "this host's %s is %" PRId64 ", but the first host's is %" PRId64,
                     t->settings.items[i].name, t->settings.items[i].number, first[i]);
  return first[STEPS] == t->at.steps ? CX_OK
                                     : cx_fail(CX_INVALID_ARGUMENT, "this host has other epochs than the first");
}

static cx_status start_loaders(training *t) {
  const cx_replicas *replicas = &t->trainer.replicas;
  if (!(t->loaders = cx_allocate_zeroed(replicas->local_count * sizeof(cx_loader *)))) return cx_out_of_memory();
  for (int i = 0; i < replicas->local_count; i++)
    CX_TRY(cx_loader_create(t->trainer.dataset,
                            CX_OPTIONS(cx_loader_options, .batch_size = t->options.batch_size, .shuffles = true,
                                       .seed = t->options.seed, .first_batch = t->at.step,
                                       .part = replicas->locals[i].number, .part_count = replicas->count),
                            &t->loaders[i]));
  return CX_OK;
}

static cx_status prepare(training *t, cx_model *model, const cx_dataset *train, const cx_dataset *test) {
  cx_train_options *o = &t->options;
  t->trainer = (cx_batch_runner){model, train, o->loss, &t->optimizer, o->seed, o->data_parallel};
  CX_TRY(cx_batch_runner_open(&t->trainer));
  bool has_peers = t->trainer.replicas.count > 1, is_silent = t->trainer.replicas.locals[0].number;
  if (is_silent) test = NULL, o->folder = NULL, o->progress = NULL;
  t->scorer = (cx_batch_runner){model, test, t->trainer.loss};
  if (test) CX_TRY(check_classes(train, test));
  if (test) CX_TRY(cx_batch_runner_open(&t->scorer));
  t->at.steps_per_epoch = (cx_dataset_count(train) - 1) / o->batch_size + 1;
  t->at.steps = o->epochs * t->at.steps_per_epoch;
  if (o->folder || has_peers) t->settings = cx_run_settings_of(&t->trainer, o->batch_size);
  if (o->folder) CX_TRY(open_folder(t));
  if (has_peers) CX_TRY(follow_first_replica(t));
  t->progress = (cx_progress){o->progress, t->at, t->at.seconds};
  t->reported_seconds = -INFINITY;
  t->saved_seconds = t->at.seconds;
  t->began_ns = cx_now_ns();
  return start_loaders(t);
}

static bool is_interrupted(const training *t) { return t->options.interrupt && *t->options.interrupt; }

static void read_clock(training *t) {
  t->at.seconds = t->progress.first.seconds + (double)(cx_now_ns() - t->began_ns) / 1e9;
}

static cx_status take_step(training *t, double rate) {
  if (!isfinite(rate))
    return cx_fail(CX_INVALID_ARGUMENT, "the schedule has no finite rate for step %" PRId64, t->at.step + 1);
  cx_verdict verdict;
  cx_status status = cx_batch_runner_next(&t->trainer, t->loaders, t->at.step++, rate, &verdict);
  if (!status && !isfinite(verdict.loss))
    status = cx_fail(CX_INVALID_ARGUMENT,
                     "the loss is %s at step %" PRId64
                     ", so training has stopped: lower the rate, clip the gradients, or look for NaNs in the data",
                     isnan(verdict.loss) ? "NaN" : "infinite", t->at.step);
  if (!status) cx_tally_add(&t->recent, &verdict), cx_tally_add(&t->epoch, &verdict);
  cx_verdict_free(&verdict);
  read_clock(t);
  return status;
}

static cx_status report_steps(training *t, double rate) {
  cx_progress_show_step(&t->progress, t->at, t->epoch);
  CX_TRY(cx_metrics_add_training(&t->metrics, t->at, t->recent, rate));
  t->recent = (cx_tally){0};
  t->reported_seconds = t->at.seconds;
  return CX_OK;
}

static cx_status report_epoch(training *t) {
  cx_score *score = NULL;
  if (t->scorer.dataset) CX_TRY(cx_score_with(&t->scorer, t->options.interrupt, &score));
  read_clock(t);
  cx_progress_show_epoch(&t->progress, t->at, t->epoch, score);
  t->epoch = (cx_tally){0};
  cx_status status = score ? cx_metrics_add_test(&t->metrics, t->at, score) : CX_OK;
  if (!status && score && t->options.folder)
    status = cx_samples_save(t->folder.paths[CX_RUN_SAMPLES], t->at, t->scorer.dataset, score);
  cx_score_free(score);
  return status;
}

static cx_status save(training *t) {
  CX_TRY(cx_checkpoint_save(t->folder.paths[CX_RUN_CHECKPOINT], &t->trainer, t->settings, t->at.step));
  read_clock(t);
  t->saved_seconds = t->at.seconds;
  return CX_OK;
}

// The log is ahead of the checkpoint, never behind it, so a run that resumes has no gap.
static cx_status run(training *t) {
  while (t->at.step < t->at.steps) {
    double rate = cx_schedule_rate(t->options.schedule, t->at.step);
    CX_TRY(take_step(t, rate));
    bool ends_epoch = t->at.step % t->at.steps_per_epoch == 0, stops = is_interrupted(t);
    bool is_due = ends_epoch || stops || t->at.seconds - t->saved_seconds >= t->options.checkpoint_seconds;
    bool saves = t->options.folder && is_due;
    if (ends_epoch || saves || t->at.seconds - t->reported_seconds >= seconds_between_reports)
      CX_TRY(report_steps(t, rate));
    if (ends_epoch) CX_TRY(report_epoch(t));
    if (saves) CX_TRY(save(t));
    if (stops || (ends_epoch && is_interrupted(t)))
      return cx_fail(CX_CANCELLED, "training was interrupted after step %" PRId64 "%s", t->at.step,
                     saves ? ", which is in the checkpoint" : "");
  }
  return CX_OK;
}

cx_status cx_train(cx_model *model, const cx_dataset *train, const cx_dataset *test, const cx_train_options *options) {
  CX_USE_IEEE_MODE();
  training t = {0};
  cx_status status = read_options(&t, options);
  if (!status) status = prepare(&t, model, train, test);
  if (!status) status = run(&t);
  cx_progress_clear(&t.progress);
  for (int i = 0; t.loaders && i < t.trainer.replicas.local_count; i++) cx_loader_free(t.loaders[i]);
  cx_free(t.loaders);
  cx_metrics_close(&t.metrics);
  cx_run_folder_close(&t.folder);
  cx_batch_runner_close(&t.scorer);
  cx_batch_runner_close(&t.trainer);
  return status;
}
