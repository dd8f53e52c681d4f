// A device and its memories. They are all its one memory, under the three names that programs ask for.
#include <stdio.h>

#include "plugin/plugin.h"
#include "runtime/handles.h"

static const char *const memory_kinds[CX_PJRT_MEMORY_COUNT] = {"device", "pinned_host", "unpinned_host"};

const char *cx_pjrt_memory_kind(const PJRT_Memory *memory) { return memory_kinds[memory->id]; }

typedef struct cx_pjrt_note {
  const void *key;
  void *data;
  void (*destroy)(void *data);
  struct cx_pjrt_note *next;
} note;

static note **find_note(PJRT_Memory *memory, const void *key) {
  note **link = &memory->notes;
  while (*link && (*link)->key != key) link = &(*link)->next;
  return link;
}

static void free_note(note *old) {
  if (old && old->destroy) old->destroy(old->data);
  cx_free(old);
}

static void *get_note(PJRT_Memory *memory, const void *key) {
  pthread_mutex_lock(&cx_pjrt_mutex);
  const note *found = *find_note(memory, key);
  void *data = found ? found->data : NULL;
  pthread_mutex_unlock(&cx_pjrt_mutex);
  return data;
}

// This call has no way to fail. Without memory, the host will find no note.
static void set_note(PJRT_Memory *memory, const void *key, void *data, void (*destroy)(void *data)) {
  note *fresh = cx_allocate(sizeof *fresh);
  if (!fresh) return;
  pthread_mutex_lock(&cx_pjrt_mutex);
  note **link = find_note(memory, key), *old = *link;
  *fresh = (note){key, data, destroy, old ? old->next : NULL};
  *link = fresh;
  pthread_mutex_unlock(&cx_pjrt_mutex);
  free_note(old);
}

static const PJRT_Memory_FunctionTable functions = {sizeof functions, NULL, sizeof(PJRT_Memory), get_note, set_note};

// The CPU keeps out of JAX's tables of kinds, which are for XLA's own devices.
static void describe(const cx_device *device, PJRT_DeviceDescription *out) {
  const char *text = cx_device_description(device);
  bool is_cpu = cx_has_host_memory(device->client);
  *out = (PJRT_DeviceDescription){
      cx_pjrt_named("description",
                    (PJRT_NamedValue){.type = PJRT_NamedValue_kString, .string_value = text, strlen(text)}),
      device->entry.info.id, device->entry.info.process_index, is_cpu ? "cxla" : device->entry.info.kind};
  snprintf(out->debug_string.string, sizeof out->debug_string, "cxla:%d", out->id);
  snprintf(out->to_string.string, sizeof out->to_string, "CxlaDevice(id=%d%s%s)", out->id, is_cpu ? "" : ", ",
           is_cpu ? "" : out->kind);
}

cx_status cx_pjrt_device_init(PJRT_Device *device, PJRT_Client *client, int index) {
  *device = (PJRT_Device){client, cx_client_device(client->client, index), .self = device};
  describe(device->device, &device->description);
  for (int i = 0; i < CX_PJRT_MEMORY_COUNT; i++) {
    device->memories[i] = (PJRT_Memory){&functions, device, i};
    device->memory_list[i] = &device->memories[i];
  }
  if (!device->device->entry.info.is_addressable) return CX_OK;
  return cx_buffer_create(device->device, (cx_shape){CX_TOKEN}, &device->token);
}

PJRT_Device *cx_pjrt_find_device(const PJRT_Client *client, int64_t id) {
  for (int i = 0; i < client->device_count; i++)
    if (client->devices[i]->description.id == id) return client->devices[i];
  return NULL;
}

void cx_pjrt_device_destroy(PJRT_Device *device) {
  cx_buffer_release(device->token);
  for (int i = 0; i < CX_PJRT_MEMORY_COUNT; i++)
    for (note *old = device->memories[i].notes, *next; old; old = next) {
      next = old->next;
      free_note(old);
    }
}

CX_SERVE(Device_MemoryStats) {
  cx_memory_usage usage = {sizeof usage};
  cx_device_memory_usage(args->device->device, &usage);
#define KNOWN(field, value) .field = (value), .field##_is_set = true
  CX_ANSWER_ALL(args, .device = args->device, .bytes_in_use = usage.in_use, KNOWN(peak_bytes_in_use, usage.peak),
                KNOWN(num_allocs, usage.allocations), KNOWN(largest_alloc_size, usage.largest_allocation),
                KNOWN(bytes_limit, usage.limit), KNOWN(pool_bytes, usage.in_use + usage.spare));
  return CX_OK;
}

// clang-format off
CX_ANSWER(DeviceDescription_Id, args->id = args->device_description->id)
CX_ANSWER(DeviceDescription_ProcessIndex, args->process_index = args->device_description->process_index)
CX_ANSWER(DeviceDescription_Attributes, args->attributes = &args->device_description->attribute,
          args->num_attributes = 1)
CX_ANSWER_STRING(DeviceDescription_Kind, device_kind, args->device_description->kind)
CX_ANSWER_STRING(DeviceDescription_DebugString, debug_string, args->device_description->debug_string.string)
CX_ANSWER_STRING(DeviceDescription_ToString, to_string, args->device_description->to_string.string)

CX_ANSWER(Device_GetDescription, args->device_description = &args->device->description)
CX_ANSWER(Device_GetAttributes, args->attributes = &args->device->description.attribute, args->num_attributes = 1,
          args->device_attributes = args->device, args->attributes_deleter = cx_pjrt_keep)
CX_ANSWER(Device_IsAddressable, args->is_addressable = args->device->device->entry.info.is_addressable)
CX_ANSWER(Device_LocalHardwareId, args->local_hardware_id = args->device->device->entry.info.hardware_id)
CX_ANSWER(Device_AddressableMemories, args->memories = args->device->memory_list,
          args->num_memories = CX_PJRT_MEMORY_COUNT)
CX_ANSWER(Device_DefaultMemory, args->memory = args->device->memories)

CX_ANSWER(Memory_Id, args->id = args->memory->device->description.id * CX_PJRT_MEMORY_COUNT + args->memory->id)
CX_ANSWER(Memory_Kind_Id, args->kind_id = args->memory->id)
CX_ANSWER_STRING(Memory_Kind, kind, cx_pjrt_memory_kind(args->memory))
CX_ANSWER_STRING(Memory_DebugString, debug_string, cx_pjrt_memory_kind(args->memory))
CX_ANSWER_STRING(Memory_ToString, to_string, cx_pjrt_memory_kind(args->memory))
CX_ANSWER(Memory_AddressableByDevices, args->devices = &args->memory->device->self, args->num_devices = 1)
// clang-format on
