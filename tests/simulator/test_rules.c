/* The simulator itself, through HIP's interface: sound kernels get right answers, and each rule bites. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "child.h"
#include "hip.h"

enum { THREADS = 128, WORDS = 1008, BYTES = WORDS * sizeof(unsigned) };
#define POISON 0xffffffffU

typedef struct {
  unsigned *out;
} arguments;

static unsigned wave(void) { return (unsigned)hipsim_describe(0).wave_size; }

/* A kernel of THREADS threads on top of amd.inc. The body has `out`, and its thread's id `t`. */
static hipError_t load(hipFunction_t *function, const char *target, const char *fields, const char *body) {
  static char builtins[1 << 15], source[1 << 16], option[96];
  FILE *file = fopen(AMD_INC, "r");
  assert_non_null(file);
  assert_in_range(fread(builtins, 1, sizeof builtins, file), 1, sizeof builtins - 1);
  fclose(file);
  snprintf(source, sizeof source,
           "#define WAVE %u\n%s\ntypedef struct { unsigned *out; %s } arguments;\n"
           "KERNEL(%d) k(arguments a) { unsigned *out = a.out, t = thread_id(); %s }\n",
           wave(), builtins, fields, THREADS, body);
  snprintf(option, sizeof option, "--offload-arch=%s", target);

  hiprtcProgram program;
  size_t size;
  assert_int_equal(hiprtcCreateProgram(&program, source, "k", 0, NULL, NULL), HIPRTC_SUCCESS);
  assert_int_equal(hiprtcCompileProgram(program, 1, &(const char *){option}), HIPRTC_SUCCESS);
  assert_int_equal(hiprtcGetCodeSize(program, &size), HIPRTC_SUCCESS);
  char *code = hipsim_new(size);
  assert_int_equal(hiprtcGetCode(program, code), HIPRTC_SUCCESS);
  hiprtcDestroyProgram(&program);

  static hipModule_t modules[64]; /* keeps them reachable for the leak checker */
  static size_t count;
  assert_true(count < sizeof modules / sizeof *modules);
  hipError_t error = hipModuleLoadData(&modules[count], code);
  free(code);
  return error ? error : hipModuleGetFunction(function, modules[count++], "k");
}

static hipFunction_t kernel_with(const char *fields, const char *body) {
  hipFunction_t function = NULL;
  assert_int_equal(load(&function, hipsim_describe(0).target, fields, body), hipSuccess);
  return function;
}

static hipFunction_t kernel(const char *body) { return kernel_with("", body); }

static unsigned *device_words(void) {
  void *words;
  assert_int_equal(hipMalloc(&words, BYTES), hipSuccess);
  return words;
}

static hipError_t launch_with(hipFunction_t f, unsigned blocks, unsigned threads, void *data, size_t bytes) {
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, data, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   HIP_LAUNCH_PARAM_END};
  return hipModuleLaunchKernel(f, blocks, 1, 1, threads, 1, 1, 0, NULL, NULL, extra);
}

static hipError_t launch(hipFunction_t f, unsigned blocks, void *out) {
  return launch_with(f, blocks, THREADS, &(arguments){out}, sizeof(arguments));
}

static const unsigned *download(const unsigned *device) {
  static unsigned words[WORDS];
  assert_int_equal(hipMemcpyAsync(words, device, BYTES, hipMemcpyDeviceToHost, NULL), hipSuccess);
  assert_int_equal(hipStreamSynchronize(NULL), hipSuccess);
  return words;
}

/* What the body leaves in words that were zero. */
static const unsigned *run(unsigned blocks, const char *body) {
  unsigned *out = device_words();
  assert_int_equal(hipMemsetAsync(out, 0, BYTES, NULL), hipSuccess);
  assert_int_equal(launch(kernel(body), blocks, out), hipSuccess);
  const unsigned *words = download(out);
  assert_int_equal(hipFree(out), hipSuccess);
  return words;
}

static void expect_violation(int (*body)(const void *), const void *argument, const char *message) {
  child_result result = run_in_child(body, argument);
  if (result.signal != SIGABRT || !strstr(result.output, message))
    fail_msg("expected \"%s\", got signal %d and: %s", message, result.signal, result.output);
}

static void shuffles_and_ballots_span_a_wave(void **state) {
  (void)state;
  const unsigned *out =
      run(1, "unsigned sum = t;"
             "for (unsigned mask = 1; mask < WAVE; mask *= 2) sum += shuffle_xor(sum, mask);"
             "out[t] = sum;"
             "out[128 + t] = __builtin_amdgcn_ds_bpermute(4 * 33, t);"
             "out[256 + t] = __builtin_popcountll(__builtin_amdgcn_ballot_w64(t % 4 == 0));"
             "if (t % 2) out[384 + t] = shuffle_xor(t, 1);");
  for (unsigned t = 0; t < THREADS; t++) {
    unsigned first = t - t % wave();
    assert_int_equal(out[t], first * wave() + wave() * (wave() - 1) / 2);
    assert_int_equal(out[128 + t], first + 33 % wave());
    assert_int_equal(out[256 + t], wave() / 4);
    assert_int_equal(out[384 + t], t % 2 ? POISON : 0);
  }
}

static void lds_is_poison_until_a_barrier(void **state) {
  (void)state;
  const unsigned *out = run(3, "SHARED unsigned lds[128];"
                               "out += 256 * block_id();"
                               "lds[t] = t;"
                               "out[t] = lds[127 - t];"
                               "barrier();"
                               "out[128 + t] = lds[127 - t];");
  for (int block = 0; block < 3; block++, out += 256) {
    int poisoned = 0;
    for (unsigned t = 0; t < THREADS; t++) {
      poisoned += out[t] == POISON;
      assert_int_equal(out[128 + t], 127 - t);
    }
    assert_int_equal(poisoned, THREADS / 2);
  }
}

/* Asserts that the values are 0 to count - 1, and not in order. */
static void assert_shuffled(const unsigned *values, unsigned count) {
  bool seen[WORDS] = {0}, in_order = true;
  for (unsigned i = 0; i < count; i++) {
    assert_true(values[i] < count && !seen[values[i]]);
    seen[values[i]] = true;
    in_order &= values[i] == i;
  }
  assert_false(in_order);
}

static void blocks_waves_and_lanes_run_in_no_order(void **state) {
  (void)state;
  assert_shuffled(run(100, "if (t == 0) out[1 + count_up(out)] = block_id();") + 1, 100);
  assert_shuffled(run(1, "if (t < WAVE) out[1 + count_up(out)] = t;") + 1, wave());
  const unsigned *last_thread = run(100, "out[block_id()] = t;");
  int first_wave_last = 0;
  for (int block = 0; block < 100; block++) first_wave_last += last_thread[block] < wave();
  assert_in_range(first_wave_last, 1, 99);
}

static void only_the_ends_of_a_huge_grid_run(void **state) {
  (void)state;
  const unsigned blocks = UINT32_MAX / THREADS;
  setenv("HIPSIM_END_BLOCKS", "2", 1);
  const unsigned *out = run(blocks, "if (t == 0) count_up(out), out[1] += block_id();");
  unsetenv("HIPSIM_END_BLOCKS");
  assert_int_equal(out[0], 4);
  assert_int_equal(out[1], 0 + 1 + (blocks - 2) + (blocks - 1));
}

static void work_waits_for_its_own_stream(void **state) {
  (void)state;
  hipStream_t stream;
  assert_int_equal(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
  unsigned *device = device_words(), sent = 1, received = 0;
  assert_int_equal(hipMemcpyAsync(device, &sent, sizeof sent, hipMemcpyHostToDevice, stream), hipSuccess);
  assert_int_equal(hipMemcpyAsync(&received, device, sizeof sent, hipMemcpyDefault, stream), hipSuccess);
  sent = 2;
  assert_int_equal(download(device)[0], POISON);
  assert_int_equal(received, 0);
  assert_int_equal(hipStreamSynchronize(stream), hipSuccess);
  assert_int_equal(received, 2);
}

static void bad_requests_are_refused(void **state) {
  (void)state;
  unsigned *out = device_words(), host[WORDS + 1] = {0};
  hipFunction_t f = kernel("");
  assert_int_equal(launch(f, 0, out), hipErrorInvalidValue);
  assert_int_equal(launch_with(f, 1, 0, host, 8), hipErrorInvalidValue);
  assert_int_equal(launch_with(f, 1, 2048, host, 8), hipErrorInvalidConfiguration);
  assert_int_equal(launch(f, UINT32_MAX / THREADS + 1, out), hipErrorInvalidConfiguration);
  setenv("HIPSIM_MAX_BLOCKS", "3", 1);
  assert_int_equal(launch(f, 3, out), hipSuccess);
  assert_int_equal(launch(f, 4, out), hipErrorInvalidConfiguration);
  unsetenv("HIPSIM_MAX_BLOCKS");

  assert_int_equal(launch(kernel("SHARED char lds[65536]; lds[t] = 1;"), 1, out), hipSuccess);
  assert_int_equal(launch(kernel("SHARED char lds[65537]; lds[t] = 1;"), 1, out), hipErrorInvalidValue);
  assert_int_equal(launch_with(kernel_with("char more[1016];", ""), 1, THREADS, host, 1024), hipSuccess);
  assert_int_equal(launch_with(kernel_with("char more[1017];", ""), 1, THREADS, host, 1032),
                   hipErrorInvalidValue);

  assert_int_equal(hipMemcpyAsync(host, out, BYTES + 1, hipMemcpyDeviceToHost, NULL), hipErrorInvalidValue);
  assert_int_equal(hipMemcpyAsync(host, out, BYTES, hipMemcpyHostToDevice, NULL), hipErrorInvalidValue);
  assert_int_equal(hipMalloc(&(void *){0}, hipsim_describe(0).memory_bytes), hipErrorOutOfMemory);

  assert_int_equal(hipSetDevice(2), hipErrorInvalidDevice);
  assert_int_equal(hipSetDevice(1), hipSuccess);
  assert_int_equal(launch(f, 1, out), hipErrorInvalidDevice);
  assert_int_equal(hipSetDevice(0), hipSuccess);
  assert_int_equal(load(&f, "gfx906", "", ""), hipErrorNoBinaryForGpu);
  assert_int_equal(hipDeviceSynchronize(), hipSuccess);
}

static int run_body(const void *body) { return !run(1, body); }

static void bad_kernels_abort(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"if (t < 64) barrier(); else barrier();", "does not reach the barrier"},
      {"if (t % 2) shuffle_xor(t, 1); barrier();", "does not reach the shuffle"},
      {"out[1008] = 0;", "wrote outside an allocation of 4032 bytes, at offset 4032"},
      {"out[-1] = 0;", "at offset -4"},
      {"out[0] = out[1024];", "touches memory that is not its own"},
      {"SHARED unsigned lds[127]; lds[t] = 0;", "thread 127: traps"},
      {"typedef struct __attribute__((aligned(16))) { unsigned word[4]; } chunk;"
       "chunk c = *(chunk *)(out + t); out[0] = c.word[0];",
       "traps"},
      {"int rank = (int)t * 0x2000000; out[0] = rank;", "traps"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_violation(run_body, cases[i][0], cases[i][1]);
}

typedef enum { SHORT_ARGUMENTS, WRONG_BLOCK, FREED, OTHER_CARD, FREED_TWICE, HOST_READS } misuse;

static int commit(const void *which) {
  hipFunction_t f = kernel("");
  unsigned *out = device_words();
  switch (*(const misuse *)which) {
  case SHORT_ARGUMENTS: return launch_with(f, 1, THREADS, &out, 4);
  case WRONG_BLOCK: return launch_with(f, 1, THREADS / 2, &out, sizeof out);
  case FREED: hipFree(out); break;
  case OTHER_CARD:
    hipSetDevice(1);
    out = device_words();
    hipSetDevice(0);
    break;
  case FREED_TWICE: return hipFree(out) || hipFree(out);
  case HOST_READS: return *(volatile unsigned *)out != 0;
  }
  return launch(f, 1, out) || hipDeviceSynchronize();
}

static void bad_hosts_abort(void **state) {
  (void)state;
  expect_violation(commit, &(misuse){SHORT_ARGUMENTS}, "takes 8 bytes of arguments and was given 4");
  expect_violation(commit, &(misuse){WRONG_BLOCK}, "launched with 64");
  expect_violation(commit, &(misuse){FREED}, "memory that is not allocated");
  expect_violation(commit, &(misuse){OTHER_CARD}, "another card's memory");
  expect_violation(commit, &(misuse){FREED_TWICE}, "no allocation starts");
  assert_int_equal(run_in_child(commit, &(misuse){HOST_READS}).signal, SIGSEGV);
}

static void the_chosen_calls_fail(void **state) {
  (void)state;
  static const struct {
    const char *setting, *outcomes;
  } cases[] = {{"hipSetDevice", "xxx"},
               {"hipSetDevice:2", ".x."},
               {"hipSetDevice:2+", ".xx"},
               {"hipSetDeviceFlags", "..."},
               {"any:5", "..x"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char outcomes[4] = "";
    setenv("HIPSIM_FAIL", cases[i].setting, 1);
    for (int call = 0; call < 3; call++) {
      outcomes[call] = hipSetDevice(0) ? 'x' : '.';
      assert_int_equal(hipGetDevice(&(int){0}), hipSuccess);
    }
    unsetenv("HIPSIM_FAIL");
    assert_string_equal(outcomes, cases[i].outcomes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(shuffles_and_ballots_span_a_wave),
                                     cmocka_unit_test(lds_is_poison_until_a_barrier),
                                     cmocka_unit_test(blocks_waves_and_lanes_run_in_no_order),
                                     cmocka_unit_test(only_the_ends_of_a_huge_grid_run),
                                     cmocka_unit_test(work_waits_for_its_own_stream),
                                     cmocka_unit_test(bad_requests_are_refused),
                                     cmocka_unit_test(bad_kernels_abort),
                                     cmocka_unit_test(bad_hosts_abort),
                                     cmocka_unit_test(the_chosen_calls_fail)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
