// cxla doctor: tries each part of the set-up with a small program, and says what is wrong with those that fail.
#include <unistd.h>

#include "backend/pjrt/vendors.h"
#include "base/os/machine.h"
#include "job.h"
#include "survey.h"

static const char squaring[] = "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
                               "  %0 = stablehlo.multiply %x, %x : tensor<f32>\n"
                               "  return %0 : tensor<f32>\n"
                               "}";

// The one eigenvalue of [[x * x]].
static const char eigenvalue[] =
    "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
    "  %0 = stablehlo.multiply %x, %x : tensor<f32>\n"
    "  %1 = stablehlo.reshape %0 : (tensor<f32>) -> tensor<1x1xf32>\n"
    "  %2:3 = stablehlo.custom_call @lapack_ssyevd_ffi(%1) {mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8},\n"
    "      operand_layouts = [dense<[0, 1]> : tensor<2xindex>],\n"
    "      result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>, dense<> : tensor<0xindex>]}\n"
    "      : (tensor<1x1xf32>) -> (tensor<1x1xf32>, tensor<1xf32>, tensor<i32>)\n"
    "  %3 = stablehlo.reshape %2#1 : (tensor<1xf32>) -> tensor<f32>\n"
    "  return %3 : tensor<f32>\n"
    "}";

typedef struct {
  job job;
  cx_client_options options;
  const char *program;
  void (*report)(const cx_client *client); // It may raise.
} trial;

static void square_three(void *context) {
  trial *t = context;
  job *j = &t->job;
  cx_raise_on_failure(cx_client_create(&t->options, &j->client));
  cx_raise_on_failure(cx_graph_parse(t->program, strlen(t->program), "test", &j->graph));
  job_compile(j, (cx_compile_options){sizeof(cx_compile_options)});
  cx_tensor **argument = job_add_tensor(j);
  cx_raise_on_failure(cx_tensor_create((cx_shape){CX_F32}, argument));
  *(float *)cx_tensor_data(*argument) = 3;
  job_set_argument(j, 0, *argument);
  job_execute(j);
  float found = *(const float *)cx_tensor_data(job_fetch_result(j, 0));
  if (found != 9) cx_raise(CX_INTERNAL_ERROR, "it computes 3 * 3 as %g", found);
  t->report(j->client);
}

static bool passes(const char *part, trial t) {
  printf("%-12s ", part);
  fflush(stdout); // A driver may hang.
  t.options.size = sizeof t.options;
  t.options.no_cache = true;
  cx_status status = cx_guard(square_three, &t);
  if (status) printf("FAILED: %s\n", cx_status_message(status));
  job_clear(&t.job);
  cx_client_release(t.job.client);
  bool has_passed = !status;
  cx_status_free(status);
  return has_passed;
}

static void report_success(const cx_client *client) {
  (void)client;
  printf("ok\n");
}

static void report_native_code(const cx_client *client) {
  cx_counters counters = {sizeof counters};
  cx_client_counters(client, &counters);
  if (!counters.native_calls)
    cx_raise(CX_SYSTEM_ERROR, "cxla-codegen is missing or fails, so kernels are only interpreted. It belongs beside "
                              "the library, or where CXLA_HELPER says, and building it needs LLVM");
  report_success(client);
}

static void report_platform(const cx_client *client) {
  cx_platform_info p = {sizeof p};
  cx_client_platform(client, &p);
  printf("ok: %s, %.*s\n", p.name, (int)strcspn(p.version, "\n"), p.version);
  if (p.plugin_path)
    printf("  %s: PJRT %d.%d, StableHLO %d.%d.%d\n", p.plugin_path, p.pjrt_version[0], p.pjrt_version[1],
           p.stablehlo_version[0], p.stablehlo_version[1], p.stablehlo_version[2]);
  for (int i = 0; i < cx_client_global_device_count(client); i++) {
    printf("  ");
    print_device(cx_client_device(client, i));
  }
}

static bool device_passes(const char *name) {
  return passes(name, (trial){.options = {.device = name}, squaring, report_platform});
}

// A vendor's plugin is loaded only if its hardware is here, or if it is asked for.
exit_code command_doctor(job *j) {
  const char *chosen = cx_setting(j->line->options[OPTION_DEVICE], "CXLA_DEVICE");
  printf("cxla %s\n", cx_version());
  for (char **variable = environ; *variable; variable++)
    if (!strncmp(*variable, "CXLA_", 5)) printf("  %s\n", *variable);
  survey_machine();
  bool is_well = device_passes("cpu");
  is_well &=
      passes("native code", (trial){.options = {.device = "cpu", .jit = "always"}, squaring, report_native_code});
  is_well &= passes("LAPACK", (trial){.options = {.device = "cpu"}, eigenvalue, report_success});
  is_well &= survey_software(&j->arena);
  for (int i = 0; cx_vendor_name(i); i++) {
    const char *name = cx_vendor_name(i);
    if (chosen && !strcmp(chosen, name)) continue;
    if (cx_vendor_has_hardware(name))
      is_well &= device_passes(name);
    else
      printf("%-12s no hardware\n", name);
  }
  if (chosen && strcmp(chosen, "cpu") != 0) is_well &= device_passes(chosen);
  return is_well ? EXIT_OK : EXIT_BAD_INPUT;
}
