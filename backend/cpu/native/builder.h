/* The process's native loops, and the thread that builds them. Any thread may call these, inside an activity.
 */
#ifndef WEAVE_CPU_NATIVE_BUILDER_H
#define WEAVE_CPU_NATIVE_BUILDER_H

#include "backend/cpu/native/compiler.h"
#include "backend/cpu/native/loop.h"

typedef enum {
  WVI_IF_CACHED, /* only from the disk cache */
  WVI_COMPILE,   /* or else by the compiler, once wvi_start_building is called */
} wvi_urgency;

typedef enum { WVI_LOOP_BUILT, WVI_LOOP_MISSING, WVI_LOOP_FAILED } wvi_loop_state;

/* Whether there is a compiler. Without one nothing else here may be called. */
bool wvi_can_build(void);

/* The loop with this description, which lasts for good; NULL if there is no room for another. */
wvi_native_loop *wvi_native_loop_of(const wvi_loop_description *description);

wvi_loop_state wvi_request_loop(wvi_native_loop *loop, wvi_urgency urgency,
                                wvi_native_function **out_function);

/* Has the requested loops compiled in the background, several to a run of the compiler. */
void wvi_start_building(void);

/* The same, and waits until they are built or have failed. */
void wvi_finish_building(void);

/* Changes whenever a request might get another answer. */
unsigned wvi_build_generation(void);

/* For weave-doctor: compiles, loads and runs a small loop, past the disk cache. */
WVI_CHECKED wv_status wvi_try_native_code(wvi_c_compiler *out_compiler);

#endif
