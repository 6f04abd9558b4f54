/* The registers are read directly, and written only if they differ. fegetenv and fesetenv take as long as a
 * small evaluation does, and need not know of flushing to zero. */
#include "backend/float_environment.h"

#if defined(__x86_64__)

/* The x87 unit counts too: printf and strtod take their rounding mode from it, and libm raises flags in it.
 */
enum { SSE_DEFAULT = 0x1f80, X87_DEFAULT = 0x37f, FLAGS = 0x3f };

static wvi_float_environment current(void) {
  wvi_float_environment now;
  __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                   : "=m"(now.sse), "=m"(now.x87_control), "=a"(now.x87_status));
  return now;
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

void wvi_use_default_floats(wvi_float_environment *out_before) {
  const wvi_float_environment now = *out_before = current();
  if ((now.sse & ~(uint32_t)FLAGS) != SSE_DEFAULT) set_sse(SSE_DEFAULT | (now.sse & FLAGS));
  if (now.x87_control != X87_DEFAULT) set_x87(X87_DEFAULT, now.x87_status);
}

void wvi_restore_floats(const wvi_float_environment *before) {
  const wvi_float_environment now = current();
  if (now.sse != before->sse) set_sse(before->sse);
  if (now.x87_control != before->x87_control || (now.x87_status ^ before->x87_status) & FLAGS)
    set_x87(before->x87_control, before->x87_status);
}

#elif defined(__aarch64__)

static wvi_float_environment current(void) {
  wvi_float_environment now;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(now.control), "=r"(now.status));
  return now;
}

static void set_control(uint64_t value) { __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory"); }

void wvi_use_default_floats(wvi_float_environment *out_before) {
  *out_before = current();
  if (out_before->control) set_control(0);
}

void wvi_restore_floats(const wvi_float_environment *before) {
  const wvi_float_environment now = current();
  if (now.status != before->status) __asm__ volatile("msr fpsr, %0" : : "r"(before->status) : "memory");
  if (now.control != before->control) set_control(before->control);
}

#else

void wvi_use_default_floats(wvi_float_environment *out_before) {
  (void)fegetenv(&out_before->all);
  (void)fesetenv(FE_DFL_ENV);
}

void wvi_restore_floats(const wvi_float_environment *before) { (void)fesetenv(&before->all); }

#endif
