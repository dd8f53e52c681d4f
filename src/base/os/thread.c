// pthread_atfork cannot be undone, so one set of handlers serves a list of watches.
#include "base/os/thread.h"

#include <signal.h>

bool cx_thread_start(pthread_t *thread, void *(*body)(void *context), void *context) {
  CX_USE_IEEE_MODE();
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = !pthread_create(thread, NULL, body, context);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static cx_fork_watch ring = {.older = &ring, .newer = &ring};

static void before_fork(void) {
  pthread_mutex_lock(&list_mutex);
  for (cx_fork_watch *watch = ring.older; watch != &ring; watch = watch->older) pthread_mutex_lock(watch->mutex);
}

static void after_fork(bool in_child) {
  for (cx_fork_watch *watch = ring.newer; watch != &ring; watch = watch->newer) {
    if (in_child && watch->reset) watch->reset(watch->context);
    pthread_mutex_unlock(watch->mutex);
  }
  pthread_mutex_unlock(&list_mutex);
}

static void after_fork_in_parent(void) { after_fork(false); }
static void after_fork_in_child(void) { after_fork(true); }
static void install_handlers(void) { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

void cx_fork_watch_add(cx_fork_watch *watch) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handlers);
  pthread_mutex_lock(&list_mutex);
  watch->older = ring.older;
  watch->newer = &ring;
  watch->older->newer = ring.older = watch;
  pthread_mutex_unlock(&list_mutex);
}

void cx_fork_watch_remove(cx_fork_watch *watch) {
  pthread_mutex_lock(&list_mutex);
  watch->older->newer = watch->newer;
  watch->newer->older = watch->older;
  pthread_mutex_unlock(&list_mutex);
}
