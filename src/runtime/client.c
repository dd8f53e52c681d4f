// A client is one back end's state, and its devices.
#include "base/memory.h"
#include "base/os/machine.h"
#include "runtime/handles.h"

static void stop_backend(cx_client *client) {
  for (int i = 0; i < client->device_count; i++) cx_device_destroy(&client->devices[i]);
  if (client->state) client->backend->destroy(client->state);
  cx_hosts_free(client->hosts);
  client->hosts = NULL;
  cx_free(client->devices);
  client->state = client->devices = NULL;
  client->device_count = client->addressable_count = 0;
}

static void destroy(cx_client *client) {
  cx_recent_destroy(&client->recent);
  stop_backend(client);
  cx_store_close(client->store);
  cx_timeline_free(client->timeline);
  cx_free((char *)client->platform.device);
  cx_free((char *)client->platform.passed_over);
  cx_free(client);
}

static void add_devices(cx_client *client, const cx_platform *platform, cx_ints visible, bool are_addressable) {
  for (const cx_device_entry *entry = platform->devices; entry < platform->devices + platform->device_count; entry++) {
    bool is_hidden = are_addressable && visible.count && !cx_ints_contain(visible, entry->info.hardware_id);
    if (entry->info.is_addressable == are_addressable && !is_hidden)
      cx_device_init(&client->devices[client->device_count++], client, entry);
  }
}

static cx_status join_hosts(cx_client *client, const cx_client_options *options) {
  if (!client->backend->spread) return CX_OK;
  CX_TRY(cx_hosts_join(options, client->backend->describe(client->state).device_count, &client->hosts));
  return client->hosts ? client->backend->spread(client->state, client->hosts) : CX_OK;
}

static cx_status start_backend(cx_client *client, const cx_client_options *options) {
  CX_TRY(cx_find_backend(options->device, &client->backend));
  CX_TRY(client->backend->create(options, client->timeline, &client->state));
  CX_TRY(join_hosts(client, options));
  if (client->backend->use_store) client->backend->use_store(client->state, client->store);
  cx_platform platform = client->backend->describe(client->state);
  client->platform = platform.info;
  client->devices = cx_allocate_zeroed(platform.device_count * sizeof *client->devices);
  if (!client->devices) return cx_out_of_memory();
  add_devices(client, &platform, options->visible_devices, true);
  client->addressable_count = client->device_count;
  add_devices(client, &platform, options->visible_devices, false);
  if (client->addressable_count) return CX_OK;
  return cx_fail(CX_NO_DEVICE, "%s has none of the visible devices %s", options->device,
                 cx_ints_name(options->visible_devices).string);
}

// Takes both, and gives one with a line for each.
static cx_status join_failures(cx_status earlier, cx_status later) {
  if (earlier) later = cx_status_prefix(later, "%s\n", cx_status_message(earlier));
  cx_status_free(earlier);
  return later;
}

// Leaves the name that it took in the options, and the failures before that in *passed_over.
static cx_status start_best_backend(cx_client *client, cx_client_options *options, cx_status *passed_over) {
  for (int i = 0; (options->device = cx_promising_device(i)); i++) {
    cx_status status = start_backend(client, options);
    if (!status) return CX_OK;
    stop_backend(client);
    *passed_over = join_failures(*passed_over, status);
  }
  return cx_status_copy(*passed_over);
}

static cx_status start(cx_client *client, cx_client_options *options) {
  const char *trace_path = cx_setting(options->trace_path, "CXLA_TRACE");
  if (trace_path) CX_TRY(cx_status_prefix(cx_timeline_create(trace_path, &client->timeline), "CXLA_TRACE: "));
  CX_TRY(cx_store_open(options, &client->store));
  cx_status passed_over = CX_OK;
  cx_status status = strcmp(options->device, "auto") ? start_backend(client, options)
                                                     : start_best_backend(client, options, &passed_over);
  if (!status) {
    client->platform.device = cx_duplicate_string(options->device);
    client->platform.passed_over = cx_duplicate_string(passed_over ? cx_status_message(passed_over) : "");
    if (!client->platform.device || !client->platform.passed_over) status = cx_out_of_memory();
  }
  cx_status_free(passed_over);
  return status;
}

cx_status cx_client_create(const cx_client_options *given, cx_client **out) {
  CX_CLEAR_OUT(out);
  cx_client_options options;
  int64_t visible[CX_MOST_VISIBLE];
  CX_TRY(cx_accept_options(&options, sizeof options, given));
  CX_TRY(cx_settle_options(&options, visible));
  cx_client *client = cx_allocate_zeroed(sizeof *client);
  if (!client) return cx_out_of_memory();
  client->references = 1;
  cx_recent_init(&client->recent, !options.no_cache);
  client->max_in_flight = options.max_in_flight;
  cx_status status = start(client, &options);
  if (status)
    destroy(client);
  else
    *out = client;
  return status;
}

cx_client *cx_client_hold(cx_client *client) {
  client->references++;
  return client;
}

void cx_client_drop(cx_client *client) {
  if (!--client->references) destroy(client);
}

cx_client *cx_client_retain(cx_client *client) {
  if (client) client->other_users++;
  return client;
}

void cx_client_release(cx_client *client) {
  if (!client || client->other_users--) return;
  for (int i = 0; i < client->addressable_count; i++) cx_device_close(&client->devices[i]);
  cx_recent_close(&client->recent);
  if (client->timeline)
    cx_status_free(cx_timeline_write(client->timeline)); // The path was tried when the client was made.
  cx_client_drop(client);
}

void cx_client_platform(const cx_client *client, cx_platform_info *out) {
  static const cx_platform_info nothing = {0, "", "", "", ""};
  if (out) cx_copy_report(out, client ? &client->platform : &nothing, sizeof nothing);
}

int cx_client_device_count(const cx_client *client) { return client ? client->addressable_count : 0; }
int cx_client_global_device_count(const cx_client *client) { return client ? client->device_count : 0; }

cx_device *cx_client_device(const cx_client *client, int index) {
  return index >= 0 && index < cx_client_global_device_count(client) ? &client->devices[index] : NULL;
}

const char *cx_device_name(const cx_device *device) { return device ? device->name : ""; }
const char *cx_device_description(const cx_device *device) { return device ? device->entry.description : ""; }

void cx_device_describe(const cx_device *device, cx_device_info *out) {
  static const cx_device_info nothing = {.id = -1, .hardware_id = -1, .kind = ""};
  if (out) cx_copy_report(out, device ? &device->entry.info : &nothing, sizeof nothing);
}

void cx_client_counters(const cx_client *client, cx_counters *out) {
  cx_counters counters = {0};
  if (client) {
    counters = (cx_counters){.compiles = client->compiles,
                             .runs = client->runs,
                             .uploads = client->uploads,
                             .downloads = client->downloads,
                             .memory_hits = client->memory_hits};
    cx_store_count(client->store, &counters);
    if (client->backend->count) client->backend->count(client->state, &counters);
  }
  if (out) cx_copy_report(out, &counters, sizeof counters);
}

void cx_device_memory_usage(const cx_device *device, cx_memory_usage *out) {
  cx_memory_usage usage = {0};
  if (device && device->entry.info.is_addressable)
    device->client->backend->measure(device->client->state, device->entry.handle, &usage);
  if (out) cx_copy_report(out, &usage, sizeof usage);
}
