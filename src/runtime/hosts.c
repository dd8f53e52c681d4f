// Letters wait in one list until their run asks for them. Some come before it has started here.
#include "runtime/hosts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/os/library.h"
#include "base/os/machine.h"
#include "base/os/process.h"

enum { DEFAULT_PATIENCE_S = 600 };

// Open MPI's launcher sets the first variable, and MPICH's the second.
static cx_status choose_to_join(const char *given, bool *out) {
  const char *mode = cx_setting(given, "CXLA_MPI");
  const char *size = cx_setting(cx_setting(NULL, "OMPI_COMM_WORLD_SIZE"), "PMI_SIZE");
  bool is_automatic = !mode || !strcmp(mode, "auto");
  *out = is_automatic ? size && strtol(size, NULL, 10) > 1 : !strcmp(mode, "always");
  if (is_automatic || *out || !strcmp(mode, "off")) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "CXLA_MPI: expected auto, off or always, found '%s'", mode);
}

static cx_status load_network(const cx_network **out) {
  const char *reason = "it is not beside the library, so cxla was built without it";
  char *path = cx_find_own_program(CX_NETWORK_MODULE);
  void *module = path ? cx_library_open(path, &reason) : NULL;
  cx_free(path);
  cx_symbol *get = module ? cx_library_symbol(module, "cx_get_network") : NULL;
  if (get && (*out = ((__typeof__(cx_get_network) *)get)())->version == CX_NETWORK_VERSION) return CX_OK;
  return cx_fail(CX_UNSUPPORTED,
                 "cannot join the other processes of this MPI job through " CX_NETWORK_MODULE ": %s\n"
                 "Install Open MPI and build cxla with it, or set CXLA_MPI=off to let each process work alone.",
                 module ? "it is of another release" : reason);
}

cx_status cx_hosts_check(const cx_hosts *hosts, int code) {
  if (!code) return CX_OK;
  char text[CX_NETWORK_TEXT];
  hosts->network->explain(code, text);
  return cx_fail(CX_SYSTEM_ERROR, "MPI: %s", text);
}

static cx_status connect_hosts(cx_hosts *hosts, int device_count) {
  CX_TRY(load_network(&hosts->network));
  CX_TRY(cx_hosts_check(hosts, hosts->network->open(&hosts->channel, &hosts->facts)));
  hosts->others = cx_allocate_zeroed(hosts->facts.count * sizeof *hosts->others);
  hosts->device_counts = cx_allocate(hosts->facts.count * sizeof *hosts->device_counts);
  if (!hosts->others || !hosts->device_counts) return cx_out_of_memory();
  return cx_hosts_check(hosts, hosts->network->gather(hosts->channel, device_count, hosts->device_counts));
}

cx_status cx_hosts_join(const cx_client_options *options, int device_count, cx_hosts **out) {
  bool joins;
  *out = NULL;
  CX_TRY(choose_to_join(options->mpi, &joins));
  if (!joins) return CX_OK;
  if (options->visible_devices.count)
    return cx_fail(CX_INVALID_ARGUMENT, "CPU devices cannot be hidden in an MPI job: set CXLA_CPU_DEVICES instead");
  cx_hosts *hosts = cx_allocate(sizeof *hosts);
  if (!hosts) return cx_out_of_memory();
  *hosts = (cx_hosts){.patience_s = options->peer_timeout ? options->peer_timeout : DEFAULT_PATIENCE_S,
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .last = &hosts->letters};
  cx_status status = connect_hosts(hosts, device_count);
  if (status)
    cx_hosts_free(hosts);
  else
    *out = hosts;
  return status;
}

void cx_hosts_free(cx_hosts *hosts) {
  if (!hosts) return;
  if (hosts->channel) hosts->network->close(hosts->channel);
  for (cx_letter *letter; (letter = hosts->letters); cx_free(letter)) hosts->letters = letter->next;
  pthread_mutex_destroy(&hosts->mutex);
  cx_free(hosts->device_counts);
  cx_free(hosts->others);
  cx_free(hosts);
}

void cx_hosts_move_in(cx_hosts *hosts, cx_address *address) {
  for (int host = 0; host < hosts->facts.count; host++)
    if (address->runs[host] >= 0) address->runs[host] = hosts->others[host].runs++;
  address->next = hosts->addresses;
  hosts->addresses = address;
}

void cx_hosts_move_out(cx_hosts *hosts, cx_address *address, bool has_started) {
  cx_address **link = &hosts->addresses;
  while (*link != address) link = &(*link)->next;
  *link = address->next;
  for (int host = 0; host < hosts->facts.count && !has_started; host++)
    hosts->others[host].runs -= address->runs[host] >= 0;
}

static cx_status take_in(cx_hosts *hosts, int host, int64_t bytes) {
  cx_letter *letter = cx_allocate(sizeof *letter + bytes + 1);
  if (!letter) return cx_out_of_memory();
  *letter = (cx_letter){.host = host, .body_bytes = bytes - (int64_t)sizeof letter->head};
  int code = hosts->network->read(hosts->channel, host, (cx_span){&letter->head, bytes});
  if (code || letter->body_bytes < 0) {
    hosts->others[host].has_gone = true;
    cx_free(letter);
    return cx_hosts_check(hosts, code);
  }
  letter->body[letter->body_bytes] = '\0';
  *hosts->last = letter;
  hosts->last = &letter->next;
  return CX_OK;
}

static bool is_for(const cx_letter *letter, const cx_address *address) {
  return address->runs[letter->host] == letter->head.run;
}

static bool is_late(const cx_hosts *hosts, const cx_letter *letter) {
  for (const cx_address *address = hosts->addresses; address; address = address->next)
    if (is_for(letter, address)) return false;
  return letter->head.run < hosts->others[letter->host].runs;
}

static cx_letter *pick_out(cx_hosts *hosts, const cx_address *address) {
  for (cx_letter **link = &hosts->letters, *letter; (letter = *link);) {
    if (!is_for(letter, address) && !is_late(hosts, letter)) {
      link = &letter->next;
      continue;
    }
    if (!(*link = letter->next)) hosts->last = link;
    if (is_for(letter, address)) return letter;
    cx_free(letter);
  }
  return NULL;
}

cx_status cx_hosts_next_letter(cx_hosts *hosts, const cx_address *address, cx_letter **out) {
  while (!(*out = pick_out(hosts, address))) {
    int host;
    int64_t bytes;
    CX_TRY(cx_hosts_check(hosts, hosts->network->peek(hosts->channel, &host, &bytes)));
    if (host < 0) break;
    CX_TRY(take_in(hosts, host, bytes));
  }
  return CX_OK;
}
