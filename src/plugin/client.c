// A client, and the options that it is made with.
#include <stdlib.h>

#include "backend/opencl/opencl.h"
#include "base/digest.h"
#include "base/os/machine.h"
#include "plugin/plugin.h"
#include "runtime/handles.h"

// The fields of cx_client_options, under their own names. Other options are for other plugins.
static const struct {
  const char *name;
  PJRT_NamedValue_Type type;
  size_t offset;
} known_options[] = {
    {"device", PJRT_NamedValue_kString, offsetof(cx_client_options, device)},
    {"threads", PJRT_NamedValue_kInt64, offsetof(cx_client_options, threads)},
    {"isa", PJRT_NamedValue_kString, offsetof(cx_client_options, isa)},
    {"jit", PJRT_NamedValue_kString, offsetof(cx_client_options, jit)},
    {"merge", PJRT_NamedValue_kString, offsetof(cx_client_options, merge)},
    {"helper", PJRT_NamedValue_kString, offsetof(cx_client_options, helper)},
    {"trace_path", PJRT_NamedValue_kString, offsetof(cx_client_options, trace_path)},
};

typedef struct {
  const PJRT_Client_Create_Args *args;
  cx_arena arena;
  cx_client_options options;
} request;

static void read_option(request *r, const PJRT_NamedValue *given) {
  for (int i = 0; i < CX_COUNT(known_options); i++) {
    const char *name = known_options[i].name;
    if (given->name_size != strlen(name) || memcmp(given->name, name, given->name_size)) continue;
    bool is_string = known_options[i].type == PJRT_NamedValue_kString;
    if (given->type != known_options[i].type || (!is_string && given->int64_value != (int)given->int64_value))
      cx_raise(CX_INVALID_ARGUMENT, "the option '%s' must be %s", name, is_string ? "a string" : "a small integer");
    void *field = (char *)&r->options + known_options[i].offset;
    if (is_string)
      *(const char **)field = cx_arena_string(&r->arena, given->string_value, given->value_size);
    else
      *(int *)field = (int)given->int64_value;
  }
}

static void read_options(void *context) {
  request *r = context;
  for (size_t i = 0; i < r->args->num_options; i++) read_option(r, &r->args->create_options[i]);
}

static int compare_ids(const void *a, const void *b) {
  return (*(PJRT_Device *const *)a)->description.id - (*(PJRT_Device *const *)b)->description.id;
}

static void list_devices(void *context) {
  PJRT_Client *client = context;
  int count = cx_client_global_device_count(client->client);
  client->addressable_count = cx_client_device_count(client->client);
  client->devices = CX_NEW_ARRAY(&client->arena, PJRT_Device *, count);
  client->memories = CX_NEW_ARRAY(&client->arena, PJRT_Memory *, (size_t)count * CX_PJRT_MEMORY_COUNT);
  for (int i = 0; i < count; i++) {
    PJRT_Device *device = client->devices[i] = CX_NEW(&client->arena, PJRT_Device);
    cx_raise_on_failure(cx_pjrt_device_init(device, client, client->device_count++));
    memcpy(client->memories + (size_t)i * CX_PJRT_MEMORY_COUNT, device->memory_list, sizeof device->memory_list);
  }
  client->devices_by_id = CX_CLONE(&client->arena, client->devices, count);
  qsort(client->devices_by_id, count, sizeof(PJRT_Device *), compare_ids);
}

// Any other device that the variable can name is itself a plugin, and perhaps this one.
static const char *default_device(void) {
  const char *name = cx_setting(NULL, "CXLA_DEVICE");
  return name && cx_names_opencl(name) ? name : "cpu";
}

static cx_status start(PJRT_Client *client, const PJRT_Client_Create_Args *args) {
  request r = {args, .options = {sizeof r.options, default_device()}};
  cx_status status = cx_guard(read_options, &r);
  if (!status) status = cx_client_create(&r.options, &client->client);
  cx_arena_free(&r.arena);
  return status ? status : cx_guard(list_devices, client);
}

static void destroy(PJRT_Client *client) {
  for (int i = 0; i < client->device_count; i++) cx_pjrt_device_destroy(client->devices[i]);
  cx_arena_free(&client->arena);
  cx_free(client);
}

CX_SERVE(Client_Create) {
  PJRT_Client *client = cx_allocate_zeroed(sizeof *client);
  if (!client) return cx_out_of_memory();
  cx_status status = start(client, args);
  if (status) {
    cx_client_release(client->client);
    destroy(client);
    return status;
  }
  cx_pjrt_client_open(client);
  args->client = client;
  return CX_OK;
}

CX_SERVE(Client_Destroy) {
  if (!args->client) return CX_OK;
  cx_pjrt_client_close(args->client);
  destroy(args->client);
  return CX_OK;
}

static cx_status find_device(PJRT_Client *client, int id, PJRT_Device **out) {
  *out = cx_pjrt_find_device(client, id);
  return *out ? CX_OK : cx_fail(CX_INVALID_ARGUMENT, "there is no device %d", id);
}

CX_SERVE(Client_LookupDevice) { return find_device(args->client, args->id, &args->device); }

CX_SERVE(Client_LookupAddressableDevice) {
  for (int i = 0; i < args->client->addressable_count; i++) {
    args->addressable_device = args->client->devices[i];
    if (args->addressable_device->device->entry.info.hardware_id == args->local_hardware_id) return CX_OK;
  }
  return cx_fail(CX_INVALID_ARGUMENT, "there is no device %d on this host", args->local_hardware_id);
}

CX_SERVE(Client_DefaultDeviceAssignment) {
  if ((int64_t)args->default_assignment_size < (int64_t)args->num_replicas * args->num_partitions)
    return cx_fail(CX_INVALID_ARGUMENT, "the assignment has no room for its devices");
  return cx_client_default_assignment(args->client->client, args->num_replicas, args->num_partitions,
                                      args->default_assignment);
}

// clang-format off
CX_ANSWER_STRING(Client_PlatformName, platform_name, "cxla")
CX_ANSWER_STRING(Client_PlatformVersion, platform_version, cx_identity)
CX_ANSWER(Client_ProcessIndex, args->process_index = args->client->devices[0]->description.process_index)
CX_ANSWER(Client_Devices, args->devices = args->client->devices_by_id, args->num_devices = args->client->device_count)
CX_ANSWER(Client_AddressableDevices, args->addressable_devices = args->client->devices,
          args->num_addressable_devices = args->client->addressable_count)
CX_ANSWER(Client_AddressableMemories, args->addressable_memories = args->client->memories,
          args->num_addressable_memories = (size_t)args->client->addressable_count * CX_PJRT_MEMORY_COUNT)
// clang-format on
