// A host may round upwards, flush subnormals, and trap. cxla's results do not change, and neither does the mode.
#include <fenv.h>

#include "cxla/cxla.h"
#include "cxla/nn.h"
#include "support/scratch.h"

static const char program[] = "func.func @main() -> tensor<4xf64> {\n"
                              "  %a = stablehlo.constant dense<[0.3, 1.0e-40, 0.0, 7.0]> : tensor<4xf32>\n"
                              "  %b = stablehlo.constant dense<[0.3, 1.0, 0.0, 3.0]> : tensor<4xf64>\n"
                              "  %c = stablehlo.convert %a : (tensor<4xf32>) -> tensor<4xf64>\n"
                              "  %d = stablehlo.divide %c, %b : tensor<4xf64>\n"
                              "  return %d : tensor<4xf64>\n"
                              "}";

typedef struct {
  cx_client *client;
  cx_tensor *tensors[8];
  char *text;
  double number;
} outcome;

static void read_and_run(outcome *o) {
  cx_graph *graph;
  cx_executable *executable;
  assert_ok(cx_graph_parse(program, strlen(program), "test", &graph));
  assert_ok(cx_compile(o->client, graph, CX_NO_VALUES, NULL, &executable));
  assert_ok(cx_execute_tensors(executable, NULL, 0, NULL, &o->tensors[0]));
  assert_ok(cx_tensor_convert(o->tensors[0], CX_F32, &o->tensors[1]));
  assert_ok(cx_tensor_get(o->tensors[1], CX_DIMS(1), &o->number));
  assert_ok(cx_tensor_format(o->tensors[1], &o->text));
  cx_executable_release(executable), cx_graph_free(graph);
}

// It is large enough for the pool's threads.
static void differentiate(outcome *o) {
  cx_trace *trace;
  assert_ok(cx_trace_create(o->client, NULL, &trace));
  cx_value x = cx_random_uniform(cx_random_key(cx_trace_graph(trace), 1), CX_SHAPE(CX_F32, 300, 300), 0.1, 0.7);
  cx_value loss = cx_mean(cx_tanh(cx_matmul(x, cx_mul(x, cx_scalar_like(x, 1e-39)))), CX_ALL_AXES);
  assert_ok(cx_value_to_tensor(cx_add(cx_grad(loss, x), loss), &o->tensors[2]));
  cx_trace_free(trace);
}

static cx_value forward(cx_net *net, cx_value x, void *context) {
  (void)context;
  x = cx_dropout(net, cx_linear(net, "hidden", cx_convert(x, CX_F64), 7, NULL), 0.3);
  return cx_linear(net, "output", x, 2, NULL);
}

static void train(outcome *o) {
  static const char table[] = "a,b,c\n0.3,1e-40,x\n0.1,0.7,y\n";
  cx_dataset *data;
  cx_model *model;
  assert_ok(cx_file_write("table.csv", table, strlen(table)));
  assert_ok(cx_dataset_from_csv("table.csv", NULL, &data));
  assert_ok(cx_tensor_convert(cx_dataset_inputs(data), CX_F64, &o->tensors[3]));
  assert_ok(cx_model_create(o->client, forward, NULL, CX_SHAPE(CX_F32, 1, 2), 0, &model));
  assert_ok(cx_train(model, data, data,
                     CX_OPTIONS(cx_train_options, .epochs = 3, .schedule = CX_SCHEDULE(cx_cosine_rate(0.1, 0, 7)))));
  for (int i = 0; i < 4; i++) assert_ok(cx_buffer_to_tensor(cx_model_buffer(model, i), &o->tensors[4 + i]));
  cx_model_free(model), cx_dataset_free(data);
}

static outcome do_everything(void) {
  outcome o = {0};
  assert_ok(cx_client_create(CX_OPTIONS(cx_client_options, .threads = 3), &o.client));
  read_and_run(&o), differentiate(&o), train(&o);
  cx_client_release(o.client);
  return o;
}

// Without the flags, which only record what has happened.
static uint64_t vector_mode(uint64_t more) {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | (more ? 0x8040 : 0));
  return __builtin_ia32_stmxcsr() >> 6;
#elif defined(__aarch64__)
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr; orr %0, %0, %1; msr fpcr, %0" : "=&r"(mode) : "r"(more << 24));
  return mode;
#else
  return more & 0;
#endif
}

static void the_hosts_mode_changes_no_bit_and_is_kept(void **state) {
  (void)state;
  outcome plain = do_everything();
  assert_true(plain.number == (double)1e-40F);
  for (int i = 0; i < 3; i++) {
    int rounding = (int[]){FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[i];
    fesetround(rounding);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    uint64_t mode = vector_mode(true);
    outcome odd = do_everything();
    bool is_kept = vector_mode(false) == mode && fegetround() == rounding;
    fesetenv(FE_DFL_ENV);
    assert_true(is_kept && odd.number == plain.number);
    assert_string_equal(odd.text, plain.text);
    for (int t = 0; t < CX_COUNT(odd.tensors); t++) {
      assert_memory_equal(cx_tensor_data(odd.tensors[t]), cx_tensor_data(plain.tensors[t]),
                          cx_tensor_bytes(odd.tensors[t]));
      cx_tensor_free(odd.tensors[t]);
    }
    cx_text_free(odd.text);
  }
  for (int t = 0; t < CX_COUNT(plain.tensors); t++) cx_tensor_free(plain.tensors[t]);
  cx_text_free(plain.text);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(the_hosts_mode_changes_no_bit_and_is_kept)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
