// Sharing, heat, and the helper's life: missing, lying, killed, stuck, and across a fork. Where a test waits for the
// background, it only waits for as long as that takes.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/cpu/tiers/manager.h"
#include "support/test.h"
#include "support/trial.h"

enum { POINTS = 1000, WATCHDOG_S = 300 };

// x + addend, so that each addend makes another kernel.
static void make_kernel(trial *t, int addend) {
  trial_begin(t, addend, CX_INTS(POINTS), 1, 0);
  cx_reg x = trial_load(t, trial_access(t, CX_W32, (int64_t[]){1}, 0), CX_NO_REG, CX_NO_REG);
  cx_reg sum = cx_asm_binary(&t->as, CX_DO_ADD, x, cx_asm_bits(&t->as, CX_W32, addend));
  trial_store(t, trial_access(t, CX_W32, (int64_t[]){1}, 0), CX_NO_REG, CX_NO_REG, sum);
  trial_finish(t);
}

static cx_tiers *create(cx_jit_mode mode, const char *helper) {
  cx_tiers *tiers;
  assert_ok(cx_tiers_create(CX_ISA_PORTABLE, mode, helper, &tiers));
  return tiers;
}

static cx_runner *acquire(cx_tiers *tiers, int addend, bool interpret_only) {
  trial t;
  cx_runner *runner;
  make_kernel(&t, addend);
  assert_ok(cx_runner_acquire(tiers, &t.kernel, interpret_only, &runner));
  trial_free(&t);
  return runner;
}

static bool runs_right(cx_runner *runner, uint32_t addend) {
  _Alignas(CX_ALIGNMENT) char scratch[1 << 14];
  uint32_t in[POINTS], out[POINTS] = {0};
  for (int i = 0; i < POINTS; i++) in[i] = i;
  bool is_right = cx_runner_scratch_bytes(runner) <= (int64_t)sizeof scratch;
  cx_runner_run(runner, (void *[]){in, out}, (int64_t[]){0}, (int64_t[]){POINTS}, &(cx_worker){scratch});
  for (int i = 0; i < POINTS; i++) is_right &= out[i] == i + addend;
  return is_right;
}

static bool runs_right_until_settled(cx_runner *runner, int addend) {
  bool is_right = true;
  while (runner->state != CX_SETTLED) is_right &= runs_right(runner, addend);
  return is_right && runs_right(runner, addend);
}

// Says whether a new kernel came out native.
static bool try_kernel(cx_tiers *tiers, int addend) {
  cx_runner *runner = acquire(tiers, addend, false);
  assert_true(runs_right_until_settled(runner, addend));
  bool is_native = cx_runner_is_native(runner);
  cx_runner_release(runner);
  return is_native;
}

static cx_counters counters_of(cx_tiers *tiers) {
  cx_counters counters = {sizeof counters};
  cx_tiers_count(tiers, &counters);
  return counters;
}

static int helper_id(cx_tiers *tiers) {
  pthread_mutex_lock(&tiers->mutex);
  int id = tiers->helper.id;
  pthread_mutex_unlock(&tiers->mutex);
  return id;
}

static void free_leaving_no_child(cx_tiers *tiers) {
  cx_tiers_free(tiers);
  assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void equal_kernels_share_a_runner(void **state) {
  (void)state;
  enum { KERNELS = 300 };
  cx_tiers *tiers = create(CX_JIT_OFF, NULL);
  cx_runner *runners[KERNELS];
  for (int i = 0; i < KERNELS; i++) runners[i] = acquire(tiers, i, false);
  for (int i = 0; i < KERNELS; i++) {
    assert_ptr_equal(acquire(tiers, i, false), runners[i]);
    cx_runner_release(runners[i]);
    assert_true(runs_right(runners[i], i));
    cx_runner_release(runners[i]);
  }
  assert_int_equal(tiers->runner_count, 0);
  cx_tiers_free(tiers);
}

static void little_work_starts_no_helper(void **state) {
  (void)state;
  cx_tiers *lazy = create(CX_JIT_AUTO, HELPER_PATH), *eager = create(CX_JIT_ALWAYS, HELPER_PATH);
  cx_runner *seldom = acquire(lazy, 1, false), *once = acquire(eager, 1, true);
  for (int call = 0; call < 1000; call++) assert_true(runs_right(seldom, 1) && runs_right(once, 1));
  assert_false(lazy->must_join || eager->must_join);
  cx_runner_release(seldom);
  cx_runner_release(once);
  cx_tiers_free(lazy);
  cx_tiers_free(eager);
}

static void check_bad_helper(const char *path, bool starts) {
  cx_tiers *tiers = create(CX_JIT_ALWAYS, path);
  for (int i = 0; i < 20; i++) assert_false(try_kernel(tiers, i));
  cx_counters counters = counters_of(tiers);
  assert_int_equal(counters.native_kernels, 0);
  assert_in_range(counters.helper_failures, 1, 5);
  assert_in_range(counters.helper_starts, starts, starts ? 5 : 0);
  free_leaving_no_child(tiers);
}

static void a_missing_helper_is_counted(void **state) { (void)state, check_bad_helper("/no/such/helper", false); }

static void write_script(char *path, const char *commands) {
  int file = mkstemp(path);
  assert_true(dprintf(file, "#!/bin/sh\n%s\n", commands) > 0 && !fchmod(file, S_IRWXU) && !close(file));
}

// The last sends our own request back: a sound message, but no object file.
static void a_helper_that_quits_or_lies_is_given_up(void **state) {
  (void)state;
  static const char *const scripts[] = {"exit 1", "exec yes >&0", "exec cat >&0"};
  for (int i = 0; i < CX_COUNT(scripts); i++) {
    char path[] = "helper-XXXXXX";
    write_script(path, scripts[i]);
    check_bad_helper(path, true);
    unlink(path);
  }
}

static void freeing_does_not_wait_for_a_stuck_helper(void **state) {
  (void)state;
  char path[] = "helper-XXXXXX";
  write_script(path, "exec sleep 1000");
  cx_tiers *tiers = create(CX_JIT_AUTO, path);
  cx_runner *runner = acquire(tiers, 1, false);
  while (!helper_id(tiers)) assert_true(runs_right(runner, 1));
  cx_runner_release(runner);
  free_leaving_no_child(tiers);
  unlink(path);
}

static cx_status acquire_and_run(void *kernel) {
  cx_tiers *tiers;
  cx_runner *runner;
  CX_TRY(cx_tiers_create(CX_ISA_PORTABLE, CX_JIT_ALWAYS, HELPER_PATH, &tiers));
  cx_status status = cx_runner_acquire(tiers, kernel, false, &runner);
  assert_true(status ? !runner : runs_right(runner, 1));
  cx_runner_release(runner);
  cx_tiers_free(tiers);
  return status;
}

static void any_allocation_may_fail(void **state) {
  (void)state;
  trial t;
  make_kernel(&t, 1);
  fail_each_allocation(acquire_and_run, &t.kernel);
  trial_free(&t);
}

static cx_tiers *create_with_helper(cx_jit_mode mode) {
  if (!HAS_CODEGEN) skip();
  return create(mode, HELPER_PATH);
}

static void *run_until_settled(void *runner) { return runs_right_until_settled(runner, 7) ? runner : NULL; }

static void a_hot_kernel_goes_native_under_its_callers(void **state) {
  (void)state;
  cx_tiers *tiers = create_with_helper(CX_JIT_AUTO);
  cx_runner *hot = acquire(tiers, 7, false), *cold = acquire(tiers, 8, false);
  assert_true(runs_right(cold, 8));
  pthread_t threads[2];
  for (int i = 0; i < CX_COUNT(threads); i++) assert_true(cx_thread_start(&threads[i], run_until_settled, hot));
  for (int i = 0; i < CX_COUNT(threads); i++) {
    void *result;
    pthread_join(threads[i], &result);
    assert_non_null(result);
  }
  assert_true(cx_runner_is_native(hot) && !cx_runner_is_native(cold));
  assert_int_equal(counters_of(tiers).native_kernels, 1);
  cx_runner_release(hot);
  cx_runner_release(cold);
  free_leaving_no_child(tiers);
}

static void check_restart_after_kill(void) {
  cx_tiers *tiers = create_with_helper(CX_JIT_ALWAYS);
  int id = 0;
  for (int i = 0; !id; i++) id = try_kernel(tiers, i) ? helper_id(tiers) : -1;
  assert_true(id > 0 && !kill(id, SIGKILL));
  assert_true(try_kernel(tiers, -1));
  assert_true(counters_of(tiers).helper_starts >= 2);
  free_leaving_no_child(tiers);
}

static void a_killed_helper_starts_again(void **state) {
  (void)state;
  check_restart_after_kill();
  signal(SIGCHLD, SIG_IGN);
  check_restart_after_kill();
  signal(SIGCHLD, SIG_DFL);
}

static void an_idle_helper_stops_and_starts_again(void **state) {
  (void)state;
  cx_tiers *tiers = create_with_helper(CX_JIT_AUTO);
  assert_true(try_kernel(tiers, 1));
  while (tiers->is_running) usleep(10000);
  assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
  assert_true(try_kernel(tiers, 2));
  assert_int_equal(counters_of(tiers).helper_starts, 2);
  assert_int_equal(counters_of(tiers).helper_failures, 0);
  free_leaving_no_child(tiers);
}

// The fork comes while the parent's helper is at work.
static void a_forked_child_gets_a_helper_of_its_own(void **state) {
#ifdef __SANITIZE_THREAD__
  skip(); // TSan cannot follow a thread that starts after a fork.
#endif
  (void)state;
  cx_tiers *tiers = create_with_helper(CX_JIT_AUTO);
  cx_runner *runner = acquire(tiers, 1, false);
  while (!counters_of(tiers).helper_starts) assert_true(runs_right(runner, 1));
  pid_t child = fork();
  bool is_right = runs_right_until_settled(runner, 1) && cx_runner_is_native(runner) && try_kernel(tiers, 2) &&
                  !counters_of(tiers).helper_failures;
  cx_runner_release(runner);
  cx_tiers_free(tiers);
  if (!child) _exit(!is_right);
  int status;
  assert_true(is_right && waitpid(child, &status, 0) == child && !status);
}

static void the_helper_inherits_no_file(void **state) {
  (void)state;
  cx_tiers *tiers = create_with_helper(CX_JIT_ALWAYS);
  int ends[2];
  char byte;
  assert_true(!pipe2(ends, O_NONBLOCK) && try_kernel(tiers, 1) && !close(ends[1]));
  assert_int_equal(read(ends[0], &byte, 1), 0);
  close(ends[0]);
  free_leaving_no_child(tiers);
}

int main(void) {
  alarm(WATCHDOG_S);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(equal_kernels_share_a_runner),
      cmocka_unit_test(little_work_starts_no_helper),
      cmocka_unit_test(a_missing_helper_is_counted),
      cmocka_unit_test(a_helper_that_quits_or_lies_is_given_up),
      cmocka_unit_test(freeing_does_not_wait_for_a_stuck_helper),
      cmocka_unit_test(any_allocation_may_fail),
      cmocka_unit_test(a_hot_kernel_goes_native_under_its_callers),
      cmocka_unit_test(a_killed_helper_starts_again),
      cmocka_unit_test(an_idle_helper_stops_and_starts_again),
      cmocka_unit_test(a_forked_child_gets_a_helper_of_its_own),
      cmocka_unit_test(the_helper_inherits_no_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
