/* AMD's matrix instructions, with the layouts of CDNA, RDNA 3 and RDNA 4. The lanes pool their operands,
 * which is safe because only one wave runs at a time. */
#include <math.h>
#include <string.h>

#include "device.h"
#include "hipsim.h"

static unsigned short pool[2][64][16];

static float value_of(unsigned short bits, int brain) {
  if (brain) {
    const unsigned word = (unsigned)bits << 16;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
  }
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size =
      exponent == 31 ? (fraction ? NAN : INFINITY)
                     : ldexpf((float)(exponent ? 1024 + fraction : fraction), (exponent ? exponent : 1) - 25);
  return bits >> 15 ? -size : size;
}

void hipsim_matrix_share(int wave_size, unsigned held, const void *a, const void *b) {
  if (wave_size != hipsim_wave_size)
    hipsim_violation("a matrix instruction for waves of %d lanes", wave_size);
  memcpy(pool[0][hipsim_thread_id % (unsigned)wave_size], a, held * sizeof(short));
  memcpy(pool[1][hipsim_thread_id % (unsigned)wave_size], b, held * sizeof(short));
}

void hipsim_matrix_multiply(unsigned held, int brain, float *sums) {
  const unsigned lane = hipsim_thread_id % (unsigned)hipsim_wave_size,
                 count = 256 / (unsigned)hipsim_wave_size;
  if (held == 16 && (memcmp(pool[0][lane], pool[0][lane ^ 16], 32) != 0 ||
                     memcmp(pool[1][lane], pool[1][lane ^ 16], 32) != 0))
    hipsim_violation("the halves of a wave give WMMA different operands");
  for (unsigned e = 0; e < count; e++) {
    const unsigned row = held == 16 ? 2 * e + lane / 16 : lane / 16 * count + e, column = lane % 16;
    for (unsigned k = 0; k < 16; k++)
      sums[e] += value_of(pool[0][k / held * 16 + row][k % held], brain) *
                 value_of(pool[1][k / held * 16 + column][k % held], brain);
  }
}
