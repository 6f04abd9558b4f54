/* The registers are read directly, and written only if they differ. fegetenv and fesetenv are many times
 * slower, and need not know of flushing to zero. */
#include "base/float_environment.h"

#if defined(__x86_64__)

/* The x87 unit counts too: printf and strtod take their rounding mode from it, and libm raises flags in it.
 */
enum { SSE_DEFAULT = 0x1f80, X87_DEFAULT = 0x37f, FLAGS = 0x3f };

static void read_registers(wvi_float_environment *out) {
  __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                   : "=m"(out->sse), "=m"(out->x87_control), "=a"(out->x87_status));
}

static void set_sse(uint32_t value) { __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory"); }

/* Its flags can be set only together with all the rest. */
static void set_x87(uint16_t control, uint16_t status) {
  struct {
    uint32_t control, status, rest[5];
  } all;
  __asm__ volatile("fnstenv %0" : "=m"(all));
  all.control = control;
  all.status = status;
  __asm__ volatile("fldenv %0" : : "m"(all) : "memory");
}

static void set_default(const wvi_float_environment *now) {
  if ((now->sse & ~(uint32_t)FLAGS) != SSE_DEFAULT) set_sse(SSE_DEFAULT | (now->sse & FLAGS));
  if (now->x87_control != X87_DEFAULT) set_x87(X87_DEFAULT, now->x87_status);
}

static void write_registers(const wvi_float_environment *wanted) {
  wvi_float_environment now;
  read_registers(&now);
  if (now.sse != wanted->sse) set_sse(wanted->sse);
  if (now.x87_control != wanted->x87_control || (now.x87_status ^ wanted->x87_status) & FLAGS)
    set_x87(wanted->x87_control, wanted->x87_status);
}

#elif defined(__aarch64__)

static void read_registers(wvi_float_environment *out) {
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(out->control), "=r"(out->status));
}

static void set_control(uint64_t value) { __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory"); }

static void set_default(const wvi_float_environment *now) {
  if (now->control) set_control(0);
}

static void write_registers(const wvi_float_environment *wanted) {
  wvi_float_environment now;
  read_registers(&now);
  if (now.status != wanted->status) __asm__ volatile("msr fpsr, %0" : : "r"(wanted->status) : "memory");
  if (now.control != wanted->control) set_control(wanted->control);
}

#else

static void read_registers(wvi_float_environment *out) { (void)fegetenv(&out->all); }

static void set_default(const wvi_float_environment *now) {
  (void)now;
  (void)fesetenv(FE_DFL_ENV);
}

static void write_registers(const wvi_float_environment *wanted) { (void)fesetenv(&wanted->all); }

#endif

/* Whether this thread is known to be in the default environment. */
static _Thread_local bool is_default;

void wvi_save_floats(wvi_float_environment *out_before) {
  read_registers(out_before);
  out_before->saved = true;
  out_before->was_default = is_default;
  is_default = false;
}

void wvi_use_default_floats(wvi_float_environment *out_before) {
  out_before->saved = false;
  if (is_default) return;
  wvi_save_floats(out_before);
  set_default(out_before);
  is_default = true;
}

void wvi_restore_floats(const wvi_float_environment *before) {
  if (!before->saved) return;
  write_registers(before);
  is_default = before->was_default;
}
