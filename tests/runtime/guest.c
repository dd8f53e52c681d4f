// A host for tests/command/guest_test.py: `guest LIBRARY PROGRAM WAY`. It opens the library and runs the program again
// and again until a line comes in. It then ends in one of several ways, after a second line.
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "cxla/runtime.h"

static void *library;
#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static bool has_input(void) { return poll(&(struct pollfd){0, POLLIN}, 1, 0); }

int main(int argc, char **argv) {
  cx_client *client;
  cx_graph *graph;
  cx_executable *executable;
  cx_tensor *result;
  if (argc != 4 || !(library = dlopen(argv[1], RTLD_NOW)) || CALL(cx_client_create, NULL, &client) ||
      CALL(cx_graph_load, argv[2], &graph) || CALL(cx_compile, client, graph, CX_NO_VALUES, NULL, &executable))
    return 1;
  do {
    if (CALL(cx_execute_tensors, executable, NULL, 0, NULL, &result)) return 1;
    CALL(cx_tensor_free, result);
  } while (!has_input());
  getchar();
  if (strstr(argv[3], "release")) CALL(cx_executable_release, executable), CALL(cx_client_release, client);
  if (strstr(argv[3], "unload")) dlclose(library);
  puts("ready");
  fflush(stdout);
  getchar();
}
