/* The system's C compiler, which builds the native loops. */
#ifndef WEAVE_CPU_NATIVE_COMPILER_H
#define WEAVE_CPU_NATIVE_COMPILER_H

#include "backend/cpu/native/process.h"

typedef enum { WVI_JIT_OFF, WVI_JIT_WAIT, WVI_JIT_BACKGROUND } wvi_jit_mode;

/* What WEAVE_JIT asks for. It is read once. */
wvi_jit_mode wvi_jit_mode_in_use(void);

typedef struct {
  char path[PATH_MAX];
  char identity[PATH_MAX + 512]; /* all that decides the code besides the source and the instruction set */
} wvi_c_compiler;

/* Finds one that no other user can replace, without running it. The message says why there is none. */
WVI_CHECKED wv_status wvi_find_c_compiler(wvi_c_compiler *out_compiler);

/* Fails if the process is so near a limit on its memory that a compiler might take what it needs. */
WVI_CHECKED wv_status wvi_check_room_to_compile(void);

/* Compiles a source to an object, for the instruction set in use. The rest is as for wvi_run_command. */
WVI_CHECKED wv_status wvi_compile_c(const wvi_c_compiler *compiler, const char *source, int milliseconds,
                                    const atomic_bool *stop, wvi_code *out_object, bool *out_hung);

#endif
