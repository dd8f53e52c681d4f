// Calls are verified once the whole module is read.
#include "base/text.h"
#include "support/program.h"

#define CALLER(call) "func.func @main(%x: tensor<2xf32>) {\n  " call "\n  return\n}\n"
#define CALLEE "func.func private @f(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }\n"

static void test_signatures(void **state) {
  (void)state;
  assert_ok(parse_status(CALLER("%0 = call @f(%x) : (tensor<2xf32>) -> tensor<2xf32>") CALLEE));
  assert_fails(parse_status(CALLER("call @g() : () -> ()") CALLEE), CX_INVALID_ARGUMENT,
               "test.mlir:2:3: call: there is no function @g\n  call @g() : () -> ()\n  ^");
  assert_fails(parse_status(CALLER("%0 = call @f() : () -> tensor<2xf32>") CALLEE), CX_INVALID_ARGUMENT,
               "@f has 1 parameter, not 0");
  assert_fails(parse_status(CALLER("%0 = call @f(%x) : (tensor<2xf32>) -> tensor<3xf32>") CALLEE), CX_INVALID_ARGUMENT,
               "result 0 of @f is f32[2], not f32[3]");
  assert_fails(
      parse_status(CALLER("stablehlo.composite \"my.op\" %x {decomposition = @f} : (tensor<2xf32>) -> ()") CALLEE),
      CX_INVALID_ARGUMENT, "composite: @f has 1 result, not 0");
}

static void test_recursion(void **state) {
  (void)state;
  assert_fails(parse_status("func.func @a() { call @b() : () -> () return }\n"
                            "func.func @b() { call @a() : () -> () return }"),
               CX_UNSUPPORTED, "test.mlir:2:18: call: @a is recursive");
}

// Each function calls the next so many times.
static cx_status parse_chain(int length, int calls, bool callees_first) {
  cx_arena arena = {0};
  cx_text text = {&arena};
  for (int i = 0; i < length; i++) {
    int number = callees_first ? length - 1 - i : i;
    cx_text_printf(&text, "func.func @f%d() {\n", number);
    for (int call = 0; call < calls && number + 1 < length; call++)
      cx_text_printf(&text, "call @f%d() : () -> ()\n", number + 1);
    cx_text_printf(&text, "return }\n");
  }
  cx_status status = parse_status(text.bytes);
  cx_arena_free(&arena);
  return status;
}

static void test_depth(void **state) {
  (void)state;
  for (int callees_first = 0; callees_first < 2; callees_first++) {
    assert_ok(parse_chain(CX_MAX_NESTING, 1, callees_first));
    assert_fails(parse_chain(CX_MAX_NESTING + 1, 1, callees_first), CX_UNSUPPORTED, "nest more than 200 deep");
    assert_fails(parse_chain(20000, 1, callees_first), CX_UNSUPPORTED, "nest more than 200 deep");
  }
}

// A chain of n that doubles has 2^n - 2 calls. The walk remembers each function, so it does not visit them all.
static void test_size(void **state) {
  (void)state;
  for (int callees_first = 0; callees_first < 2; callees_first++) {
    assert_ok(parse_chain(24, 2, callees_first));
    assert_fails(parse_chain(25, 2, callees_first), CX_UNSUPPORTED, "more than 16777216 ops");
    assert_fails(parse_chain(CX_MAX_NESTING, 2, callees_first), CX_UNSUPPORTED, "more than 16777216 ops");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_signatures), cmocka_unit_test(test_recursion),
                                     cmocka_unit_test(test_depth), cmocka_unit_test(test_size)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
