/* The entry points of hipRTC, built once for each value of ROCM_MAJOR. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hip.h"

struct hipsim_program {
  hipsim_bytes code, log;
  char source[];
};

#define ENTER(program)                                                                                       \
  do {                                                                                                       \
    if (hipsim_should_fail(__func__)) return HIPRTC_ERROR_INTERNAL_ERROR;                                    \
    if (!(program)) return HIPRTC_ERROR_INVALID_INPUT;                                                       \
  } while (0)

const char *hiprtcGetErrorString(hiprtcResult result) {
  switch (result) {
  case HIPRTC_SUCCESS: return "HIPRTC_SUCCESS";
  case HIPRTC_ERROR_INVALID_INPUT: return "HIPRTC_ERROR_INVALID_INPUT";
  case HIPRTC_ERROR_COMPILATION: return "HIPRTC_ERROR_COMPILATION";
  default: return "HIPRTC_ERROR_INTERNAL_ERROR";
  }
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name,
                                 int header_count, const char **headers, const char **header_names) {
  (void)name, (void)header_count, (void)headers, (void)header_names; /* kernels include nothing */
  ENTER(program && source);
  size_t size = strlen(source) + 1;
  *program = hipsim_new(sizeof **program + size);
  memcpy((*program)->source, source, size);
  return HIPRTC_SUCCESS;
}

static void forget_results(hiprtcProgram program) {
  free(program->code.data);
  free(program->log.data);
  program->code = program->log = (hipsim_bytes){0};
}

/* Frees the program even when it is made to fail, since no caller could do more. */
hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
  if (program && *program) {
    forget_results(*program);
    free(*program);
  }
  ENTER(program);
  return HIPRTC_SUCCESS;
}

static hiprtcResult refuse(hiprtcProgram program, const char *option) {
  enum { LOG_BYTES = 256 };
  program->log.data = hipsim_new(LOG_BYTES);
  snprintf(program->log.data, LOG_BYTES, "error: unsupported option '%s'\n", option);
  program->log.size = strlen(program->log.data);
  return HIPRTC_ERROR_COMPILATION;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int option_count, const char **options) {
  static const char target_option[] = "--offload-arch=";
  ENTER(program);
  forget_results(program);
  const char *target = NULL;
  for (int i = 0; i < option_count; i++) {
    if (!strncmp(options[i], target_option, strlen(target_option)))
      target = options[i] + strlen(target_option);
    if (ROCM_MAJOR < 6 && !strcmp(options[i], "--hiprtc-no-builtin-header"))
      return refuse(program, options[i]);
  }
  if (!target) hipsim_violation("hipRTC was given no %s", target_option);
  program->code = hipsim_compile(program->source, target, &program->log);
  return program->code.data ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

/* Neither the size nor the text includes a terminating zero. */
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *size) {
  ENTER(program);
  *size = program->log.size;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log) {
  ENTER(program && log);
  if (program->log.size) memcpy(log, program->log.data, program->log.size);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *size) {
  ENTER(program);
  *size = program->code.size;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code) {
  ENTER(program && program->code.data && code);
  memcpy(code, program->code.data, program->code.size);
  return HIPRTC_SUCCESS;
}
