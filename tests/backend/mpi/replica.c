// A process of the jobs in hosts_test.py. Each word is a program to run with a replica on every device, or a mishap.
// It prints a line for each of its devices' results, or one for the failure.
#include <signal.h>
#include <unistd.h>

#include "../../../examples/must.h"

static void show(const char *word, const char *who, const char *text) {
  printf("%s on %s: %s\n", word, who, text);
  fflush(stdout);
}

static cx_status show_result(const char *word, cx_buffer *result) {
  cx_tensor *tensor;
  char *text;
  CX_TRY(cx_buffer_to_tensor(result, &tensor));
  must(cx_tensor_format(tensor, &text));
  show(word, cx_device_name(cx_buffer_device(result)), text);
  cx_text_free(text), cx_tensor_free(tensor);
  return CX_OK;
}

static void run(cx_client *client, const char *path, bool cancels) {
  cx_graph *graph;
  cx_executable *program;
  cx_buffer *results[8];
  cx_event *done;
  must(cx_graph_load(path, &graph));
  must(cx_compile(client, graph, CX_NO_VALUES,
                  CX_OPTIONS(cx_compile_options, .assignment = {cx_client_global_device_count(client)}), &program));
  must(cx_execute(program, NULL, 0, NULL, results, &done));
  if (cancels) cx_event_cancel(done);
  cx_status status = cx_event_wait(done);
  for (int i = 0; i < cx_executable_device_count(program); i++) {
    if (!status) status = show_result(path, results[i]);
    if (status) show(path, cx_device_name(cx_executable_device(program, i)), cx_status_message(status));
    cx_buffer_release(results[i]);
  }
  cx_status_free(status), cx_event_release(done), cx_executable_release(program), cx_graph_free(graph);
}

static void list_devices(const cx_client *client) {
  for (int i = 0; i < cx_client_global_device_count(client); i++) {
    cx_device_info info = {sizeof info};
    cx_device_describe(cx_client_device(client, i), &info);
    char text[64];
    snprintf(text, sizeof text, "%d of %d, %s", info.id, info.process_index, info.is_addressable ? "ours" : "theirs");
    show("devices", cx_device_name(cx_client_device(client, 0)), text);
  }
}

int main(int argc, char **argv) {
  cx_client *client;
  must(cx_client_create(NULL, &client));
  for (char **word = argv + 1; word < argv + argc; word++) {
    if (!strcmp(*word, "devices"))
      list_devices(client);
    else if (!strcmp(*word, "die"))
      raise(SIGKILL);
    else if (!strcmp(*word, "quit"))
      return 0; // With the client still open.
    else if (!strcmp(*word, "dawdle"))
      sleep(1);
    else if (!strcmp(*word, "hang"))
      pause();
    else if (!strcmp(*word, "cancel"))
      run(client, *++word, true);
    else
      run(client, *word, false);
  }
  cx_client_release(client);
}
