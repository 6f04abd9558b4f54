/* Depthwise convolutions and max pools, straight from the image. A thread has a RUN of channels, and
 * neighbours have the next runs. OP is 'c' to convolve, 'm' for the maximum, 'a' for its place, and 'g' for a
 * filter's gradient. A is the image's dtype, and B the factor's.
 *
 * The pieces count threads here. The last is the run; the one before is the pixel, or for a gradient the tap,
 * which then follows the part. */

#define CHUNK(size) (RUN * (size) < 16 ? RUN * (size) : 16)
#define WORDS(size) ((RUN * (size) + 3) / 4)
#define LOAD_RUN(words, from, place, size)                                                                   \
  load_aligned(words, (from) + (i64)(place) * (size), RUN * (size), CHUNK(size), RUN * (size))

KERNEL(THREADS) NAME(const window_arguments args) {
  const idx thread = (args.first_block + (idx)block_id()) * THREADS + (idx)thread_id();
  idx point[4];
  elem_to_point(thread, args.pieces, 4, point);
  if (point[0]) return;
  const idx channel = point[3] * RUN;
  T results[RUN + 1]; /* a maximum starts at minus infinity, and a NaN stays */
  UNROLL for (int e = 0; e <= RUN; e++) results[e] =
      OP == 'm' || OP == 'a' ? (T)f32_of_bits(0xff800000U) : ZERO;
#if OP == 'a'
  idx places[RUN];
  UNROLL for (int e = 0; e < RUN; e++) places[e] = -1;
#endif
#if OP == 'g'
  const idx first = point[1] * args.part_pixels, end = first + least(args.part_pixels, args.pixels - first);
#else
  const idx first = 0, end = args.terms;
#endif

  for (idx i = first; i < end; i++) {
    const patch_element found = find_element(&args, OP == 'g' ? i : point[2], OP == 'g' ? point[2] : i);
    if (!found.inside) continue;
    u32 image[WORDS(A_SIZE)];
    LOAD_RUN(image, args.image, found.offset + channel, A_SIZE);
#if OP == 'c' || OP == 'g'
    u32 factor[WORDS(B_SIZE)];
    LOAD_RUN(factor, args.factor, i * args.factor_row + channel, B_SIZE);
    UNROLL for (int e = 0; e < RUN; e++) results[e] =
        multiply_add(A_VALUE(image, e), B_VALUE(factor, e), results[e]);
#else
    UNROLL for (int e = 0; e < RUN; e++) {
      const T a = A_VALUE(image, e);
      const int wins = results[e] == results[e] && !(a <= results[e]);
      results[e] = wins ? a : results[e];
#if OP == 'a'
      places[e] = wins || places[e] < 0 ? found.place : places[e];
#endif
    }
#endif
  }

#if OP == 'g'
  UNROLL for (int e = 0; e < RUN; e++)
      store_sum(args.out, (point[1] * args.groups + channel + e) * args.terms + point[2], results[e]);
#elif OP == 'a'
  UNROLL for (int e = 0; e < RUN; e++)((i64 *)args.out)[point[2] * args.groups + channel + e] = places[e];
#else
  u32 words[WORDS(C_SIZE)];
  UNROLL for (int w = 0; w < WORDS(C_SIZE); w++) words[w] = JOIN(word_, C)(results, w);
  store_aligned(args.out + (i64)(point[2] * args.groups + channel) * C_SIZE, words, RUN * C_SIZE,
                CHUNK(C_SIZE), RUN * C_SIZE, C_SIZE);
#endif
}
