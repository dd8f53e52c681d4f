// Opening LAPACK, and keeping it to one thread: the pool has the others.
#include "backend/cpu/lapack/library.h"

#include <limits.h>
#include <stdio.h>

#include "base/os/machine.h"
#include "base/os/process.h"
#include "base/os/search.h"
#include "base/os/thread.h"

enum {
  MOST_THREADS = 32,  // OpenBLAS has buffers for 50 callers at least, and complains when they run out.
  MOST_ARGUMENTS = 18 // With the lengths of strings.
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Set once, under the mutex.
static struct {
  void *library;
  bool has_own_threads; // The host opened it first, so its threading is the host's affair.
  bool takes_turns;     // An OpenBLAS that was built without threads may have no locks either.
} lapack;

static cx_symbol *symbol_named(const char *name) {
  char in_scipy[64];
  snprintf(in_scipy, sizeof in_scipy, "scipy_%s", name);
  cx_symbol *plain = cx_library_symbol(lapack.library, name);
  return plain ? plain : cx_library_symbol(lapack.library, in_scipy);
}

static int ask_openblas(const char *question, int otherwise) {
  int (*answer)(void) = (int (*)(void))symbol_named(question);
  return answer ? answer() : otherwise;
}

// Does nothing once a library is open. The reason for a failure, or NULL.
static const char *open_named(const char *name) {
  const char *reason = NULL;
  pthread_mutex_lock(&mutex);
  if (!lapack.library) {
    void *hosts = cx_library_find(name);
    lapack.library = hosts ? hosts : cx_library_open_on_one_cpu(name, &reason);
    lapack.has_own_threads = lapack.library && ask_openblas("openblas_get_num_threads", 1) > 1;
    lapack.takes_turns = lapack.library && !ask_openblas("openblas_get_parallel", 1);
  }
  pthread_mutex_unlock(&mutex);
  return reason;
}

// JAX needs SciPy, so where pip has installed cxla, SciPy's OpenBLAS lies nearby.
static const char *scipy_library(cx_arena *arena) {
  char folder[PATH_MAX];
  if (!cx_own_folder(folder)) return NULL;
  cx_paths found = cx_paths_matching(arena, folder, "../scipy.libs/libscipy_openblas*.so");
  return found.count ? found.items[0] : NULL;
}

// On failure, `reason` is about the library that was tried first.
static bool open_library(cx_arena *arena, char *reason, size_t size) {
  const char *chosen = cx_setting(NULL, "CXLA_LAPACK");
  const char *failure = open_named(chosen ? chosen : "libopenblas.so.0");
  if (!failure) return true;
  snprintf(reason, size, "%s", failure);
  if (chosen) return false;
  if (!open_named("liblapack.so.3")) return true;
  const char *last_resort = scipy_library(arena);
  return last_resort && !open_named(last_resort);
}

static void watch_forks(void) {
  static cx_fork_watch watch = {&mutex};
  cx_fork_watch_add(&watch);
}

cx_symbol *cx_lapack_find(cx_arena *arena, const cx_node *node, cx_dtype dtype, const char *name) {
  static const char letters[CX_DTYPE_COUNT] = {[CX_F32] = 's', [CX_F64] = 'd', [CX_C64] = 'c', [CX_C128] = 'z'};
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  char symbol[16], reason[256] = "the library does not have it";
  snprintf(symbol, sizeof symbol, "%c%s_", letters[dtype], name);
  pthread_once(&once, watch_forks);
  cx_symbol *routine = open_library(arena, reason, sizeof reason) ? symbol_named(symbol) : NULL;
  if (!routine)
    cx_node_raise(node, CX_UNSUPPORTED,
                  "LAPACK's %s is missing (%s): install libopenblas0-pthread, or name a library in CXLA_LAPACK", symbol,
                  reason);
  return routine;
}

int cx_lapack_most_threads(void) { return lapack.has_own_threads || lapack.takes_turns ? 1 : MOST_THREADS; }

// Fortran passes the length of each string after the other arguments, and a callee ignores any more than it takes. So
// one type of function serves every routine, with ones at the end.
void cx_lapack_call(cx_symbol *routine, const void *const *arguments, int count) {
  typedef uintptr_t word;
  typedef void fortran_fn(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word,
                          word, word, word);
  word w[MOST_ARGUMENTS];
  int used = 0;
  for (int i = 0; i < count; i++)
    if (arguments[i]) w[used++] = (word)arguments[i];
  while (used < MOST_ARGUMENTS) w[used++] = 1;
  if (lapack.takes_turns) pthread_mutex_lock(&mutex);
  ((fortran_fn *)routine)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14],
                          w[15], w[16], w[17]);
  if (lapack.takes_turns) pthread_mutex_unlock(&mutex);
}
