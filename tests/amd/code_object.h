/* Reads an AMD code object with the comgr that compiled it, which is sure to know its instructions. */
#ifndef WEAVE_TESTS_CODE_OBJECT_H
#define WEAVE_TESTS_CODE_OBJECT_H

#include "backend/rocm/platform/platform.h"

/* A number in the kernel's metadata, such as ".wavefront_size"; -1 if it is missing. */
long code_metadata(const wvi_code *code, const char *key);

/* The instructions, one a line, from malloc; NULL if any cannot be decoded. */
char *code_disassemble(const wvi_code *code, const char *target);

/* Whether the kernel starts in the mode that keeps subnormals of every width. */
bool code_keeps_subnormals(const wvi_code *code);

int count_occurrences(const char *text, const char *word);

#endif
