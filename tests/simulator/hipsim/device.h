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

/* Like the instructions, these flush subnormals to zero. */
float hipsim_reciprocal(float a);
float hipsim_exp2(float a);

#endif
