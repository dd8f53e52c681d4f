// posix_spawn and a socket pair. Unlike fork, spawning copies no memory and runs none of the host's fork handlers.
#include "base/os/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <link.h>
#endif

#include "base/memory.h"

#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#endif

extern char **environ; // NOLINT(readability-redundant-declaration)

static bool arrange_files(posix_spawn_file_actions_t *actions, int socket) {
  bool failed = posix_spawn_file_actions_adddup2(actions, socket, STDIN_FILENO) ||
                posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
                posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
  failed = failed || posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#endif
  return !failed;
}

// In a group of its own the child misses a Ctrl-C that the host may well survive.
static bool arrange_signals(posix_spawnattr_t *attributes) {
  sigset_t none;
  sigemptyset(&none);
  return !posix_spawnattr_setsigmask(attributes, &none) &&
         !posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
}

static pid_t spawn(const char *path, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  pid_t id = 0;
  if (posix_spawn_file_actions_init(&actions)) return 0;
  if (!posix_spawnattr_init(&attributes)) {
    if (!arrange_files(&actions, socket) || !arrange_signals(&attributes) ||
        posix_spawn(&id, path, &actions, &attributes, (char *const[]){(char *)path, NULL}, environ))
      id = 0;
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&actions);
  return id;
}

// A host that closed its standard streams may still write to their numbers.
static int above_standard_streams(int descriptor) {
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

bool cx_process_start(const char *path, int patience_s, cx_process *out) {
  int ends[2];
  if (access(path, X_OK)) return false; // Not every system's spawn tells of that.
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return false;
  int ours = above_standard_streams(ends[0]), theirs = above_standard_streams(ends[1]);
  struct timeval patience = {patience_s};
  bool is_ready = ours >= 0 && theirs >= 0 && !setsockopt(ours, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
                  !setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  pid_t id = is_ready ? spawn(path, theirs) : 0;
  if (theirs >= 0) close(theirs);
  if (!id && ours >= 0) close(ours);
  if (id) *out = (cx_process){id, ours};
  return id;
}

void cx_process_interrupt(const cx_process *process) {
  if (process->id) shutdown(process->socket, SHUT_RDWR);
}

void cx_process_forget(cx_process *process) {
  if (process->id) close(process->socket);
  *process = (cx_process){0};
}

void cx_process_stop(cx_process *process) {
  // If the host has reaped it, the number may be someone else's by now.
  if (process->id && !waitpid(process->id, NULL, WNOHANG)) {
    kill(process->id, SIGKILL);
    while (waitpid(process->id, NULL, 0) < 0 && errno == EINTR) continue;
  }
  cx_process_forget(process);
}

static bool transfer(int socket, char *bytes, size_t size, bool sends) {
  while (size) {
    ssize_t count = sends ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes += count;
    size -= count;
  }
  return true;
}

bool cx_socket_send(int socket, const void *bytes, size_t size) { return transfer(socket, (char *)bytes, size, true); }
bool cx_socket_receive(int socket, void *bytes, size_t size) { return transfer(socket, bytes, size, false); }

static const char *own_file(void) {
  static const char marker = 0;
  Dl_info info;
#ifdef __GLIBC__
  struct link_map *map = NULL; // For the executable, glibc's dladdr would repeat argv[0].
  bool is_library = dladdr1(&marker, &info, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0];
  return is_library ? map->l_name : "/proc/self/exe";
#else
  return dladdr(&marker, &info) ? info.dli_fname : "";
#endif
}

bool cx_own_folder(char *folder) {
  if (!realpath(own_file(), folder)) return false;
  *strrchr(folder, '/') = '\0';
  return true;
}

char *cx_find_own_program(const char *name) {
  static const char *const places[] = {
      ".", "../libexec/cxla",
      "../../libexec/cxla",              // From lib/TRIPLE/.
      CX_INSTALL_PREFIX "/libexec/cxla", // For a program that holds the static library.
  };
  char folder[PATH_MAX], path[PATH_MAX];
  if (!cx_own_folder(folder)) return NULL;
  for (int i = 0; i < CX_COUNT(places); i++) {
    int length = snprintf(path, sizeof path, "%s/%s/%s", *places[i] == '/' ? "" : folder, places[i], name);
    if (length < PATH_MAX && !access(path, strstr(name, ".so") ? R_OK : X_OK)) return cx_duplicate_string(path);
  }
  return NULL;
}
