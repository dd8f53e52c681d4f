// The options of a client that may come from the environment, and what each may be.
#include <stdlib.h>

#include "base/os/machine.h"
#include "base/pool.h"
#include "runtime/handles.h"

typedef struct {
  const char *field, *variable, *expected;
  double least, most;
  bool is_whole;
} number_setting;

static const number_setting threads = {"threads", "CXLA_THREADS", "1 to 1024", 1, CX_MAX_THREADS, true};
static const number_setting cpu_devices = {"cpu_devices", "CXLA_CPU_DEVICES", "1 to 256", 1, 256, true};
static const number_setting in_flight = {"max_in_flight", "CXLA_MAX_IN_FLIGHT", "1 to 65536", 1, 65536, true};
static const number_setting fraction = {"memory_fraction", "CXLA_MEMORY_FRACTION", "0.001 to 1", 0.001, 1};
static const number_setting preallocation = {"preallocate", "CXLA_PREALLOCATE", "0 or 1", 0, 1, true};
static const number_setting timeout = {"start_timeout", "CXLA_START_TIMEOUT", "0 to 86400 seconds", 0, 86400};
static const number_setting patience = {"peer_timeout", "CXLA_PEER_TIMEOUT", "0.1 to 1e7 seconds", 0.1, 1e7};

static bool allows(const number_setting *setting, double value) {
  return value >= setting->least && value <= setting->most && (!setting->is_whole || value == (int)value);
}

static cx_status settle_number(const number_setting *setting, double *value) {
  if (*value && !allows(setting, *value))
    return cx_fail(CX_INVALID_ARGUMENT, "%s: expected %s, found %g", setting->field, setting->expected, *value);
  const char *text = *value ? NULL : cx_setting(NULL, setting->variable);
  if (!text) return CX_OK;
  char *rest;
  *value = strtod(text, &rest);
  if (!*rest && allows(setting, *value)) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "%s: expected %s, found '%s'", setting->variable, setting->expected, text);
}

static cx_status settle_count(const number_setting *setting, int *count) {
  double value = *count;
  CX_TRY(settle_number(setting, &value));
  *count = (int)value;
  return CX_OK;
}

static cx_status settle_visible(cx_dims *visible, int64_t *room) {
  if (visible->count < 0 || (visible->count && !visible->items))
    return cx_fail(CX_INVALID_ARGUMENT, "visible_devices is not a list");
  const char *text = visible->count ? NULL : cx_setting(NULL, "CXLA_VISIBLE_DEVICES");
  if (!text) return CX_OK;
  *visible = (cx_dims){room, 0};
  for (const char *at = text; *at >= '0' && *at <= '9' && visible->count < CX_MOST_VISIBLE;) {
    char *rest;
    room[visible->count++] = strtol(at, &rest, 10);
    if (!*rest) return CX_OK;
    at = rest + (*rest == ',');
  }
  return cx_fail(CX_INVALID_ARGUMENT, "CXLA_VISIBLE_DEVICES: expected a list such as 0,2, found '%s'", text);
}

cx_status cx_settle_options(cx_client_options *options, int64_t room[CX_MOST_VISIBLE]) {
  double preallocate = options->preallocate;
  CX_TRY(settle_count(&threads, &options->threads));
  CX_TRY(settle_count(&cpu_devices, &options->cpu_devices));
  CX_TRY(settle_count(&in_flight, &options->max_in_flight));
  CX_TRY(settle_number(&preallocation, &preallocate));
  CX_TRY(settle_number(&fraction, &options->memory_fraction));
  CX_TRY(settle_number(&timeout, &options->start_timeout));
  CX_TRY(settle_number(&patience, &options->peer_timeout));
  options->preallocate = preallocate != 0;
  options->plugin_options = cx_setting(options->plugin_options, "CXLA_PLUGIN_OPTIONS");
  options->topology = cx_setting(options->topology, "CXLA_TOPOLOGY");
  options->device = cx_setting(options->device, "CXLA_DEVICE");
  if (!options->device) options->device = "cpu";
  if (options->topology && (!strcmp(options->device, "cpu") || !strcmp(options->device, "auto")))
    return cx_fail(CX_INVALID_ARGUMENT, "a topology needs a plugin as its device, not '%s'", options->device);
  return settle_visible(&options->visible_devices, room);
}
