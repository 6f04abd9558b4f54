/* All that is worked out for a launch before it can run. A plan keeps it, so that the next run only fills in
 * addresses and scalars. */
#ifndef WEAVE_ROCM_CHOICE_H
#define WEAVE_ROCM_CHOICE_H

#include "backend/rocm/arguments.h"
#include "backend/rocm/programs.h"

/* The most launches that one kernel runs: see joint.h. */
#define WVI_MAX_JOINT_PARTS 8

typedef struct {
  wvi_compiled base;
  wvi_variant variant;
  wvi_geometry geometry;
  uint32_t grid;
  int shared_bytes; /* of LDS, at most */
  wvi_arguments arguments;

  /* What it was made for, and a number that no other choice has. */
  bool no_overread;
  uint8_t offsets[WVI_MAX_OPERANDS];
  uint64_t serial;

  /* NULL, or the kernel that it last ran in, and the serials of that kernel's parts. */
  wvi_loaded_kernel *kernel;
  int part_count;
  uint64_t parts[WVI_MAX_JOINT_PARTS];
} wvi_choice;

/* The one that the launch has kept, or else a new one, which is in `spare` if it cannot be kept. */
wvi_choice *wvi_choice_for(const wvi_launch *launch, const wvi_card *card, wvi_choice *spare);

#endif
