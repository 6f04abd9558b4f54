/* What compiled kernels use of the simulator. */
#ifndef HIPSIM_DEVICE_H
#define HIPSIM_DEVICE_H

extern unsigned hipsim_thread_id, hipsim_block_id;
extern int hipsim_wave_size;

/* Every live thread of the block must make the same call. */
void hipsim_barrier(void);

/* Every live lane of the wave must make the same call. A lane that has returned gives poison to a shuffle,
 * and zero to a ballot. */
unsigned hipsim_shuffle(unsigned from_lane, unsigned word);
unsigned long long hipsim_ballot(int vote);

/* A matrix instruction of 16 by 16 by 16, where a lane holds `held` 16-bit floats of each operand: all the
 * lanes share theirs, and then each adds to its own sums. */
void hipsim_matrix_share(int wave_size, unsigned held, const void *a, const void *b);
void hipsim_matrix_multiply(unsigned held, int brain, float *sums);

/* Like the instructions, these flush subnormals to zero. */
float hipsim_reciprocal(float a);
float hipsim_exp2(float a);

#endif
