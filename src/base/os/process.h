// A child process that we talk to through a socket. Nothing here raises SIGPIPE or depends on how SIGCHLD is handled.
#ifndef CX_BASE_OS_PROCESS_H
#define CX_BASE_OS_PROCESS_H

#include "base/common.h"

// All zeros is no process.
typedef struct {
  int id, socket;
} cx_process;

// The other end of the socket is the program's standard input. It inherits no other file, and its output is dropped.
// A transfer fails once it has stalled for `patience_s`.
bool cx_process_start(const char *path, int patience_s, cx_process *out);
// Makes transfers fail from now on, including one that another thread is waiting in.
void cx_process_interrupt(const cx_process *process);
// Ends the process, if there is one, and reaps it.
void cx_process_stop(cx_process *process);
// For a forked child, which must leave its parent's process alone.
void cx_process_forget(cx_process *process);

// These transfer every byte, or fail.
bool cx_socket_send(int socket, const void *bytes, size_t size);
bool cx_socket_receive(int socket, void *bytes, size_t size);

// The folder of the library or executable that holds this code, in PATH_MAX bytes.
bool cx_own_folder(char *folder);
// The path of one of cxla's own programs or modules, or NULL. It is looked for in that folder, and where installing
// puts it. Free the result with cx_free.
char *cx_find_own_program(const char *name);

#endif
