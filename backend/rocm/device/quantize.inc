/* Turns dense values of the dtype V, of V_SIZE bytes, into blocks of FORMAT if ENCODES, and else back. */

#if ENCODES
/* A thread has a group. The values come in through LDS and the bytes leave through it, so that neighbouring
 * threads touch neighbouring memory. */
KERNEL(THREADS) NAME(const quantize_arguments args) {
  SHARED group_encoding groups[THREADS];
  SHARED u16 packed[THREADS * 17];
  const u32 id = thread_id(), leader = id - id % block_groups(FORMAT);
  NO_UNROLL for (i64 first = (i64)block_id() * THREADS; first < args.groups; first += args.threads) {
    const u32 count = args.groups - first < THREADS ? (u32)(args.groups - first) : THREADS;
    for (u32 i = id; i < count * GROUP_VALUES; i += THREADS) {
      u32 words[4];
      load_chunk(words, args.from + (first * GROUP_VALUES + i) * V_SIZE, V_SIZE);
      groups[i / GROUP_VALUES].values[i % GROUP_VALUES] = JOIN(get_, V)(words, 0);
    }
    barrier();
    if (id < count) fit_group(FORMAT, groups + id);
    barrier();
    if (id < count) code_group(FORMAT, groups + leader, groups + id);
    barrier();
    if (id < count && id == leader)
      pack_block(FORMAT, groups + id, (u8 *)packed + id / block_groups(FORMAT) * block_bytes(FORMAT));
    barrier();
    u16 *to = (u16 *)(args.to + first / block_groups(FORMAT) * block_bytes(FORMAT));
    for (u32 i = id; i < count / block_groups(FORMAT) * block_bytes(FORMAT) / 2; i += THREADS)
      to[i] = packed[i];
  }
}
#else
/* A thread has half a run. */
KERNEL(THREADS) NAME(const quantize_arguments args) {
  NO_UNROLL for (i64 part = (i64)grid_rank(THREADS); part < 4 * args.groups; part += args.threads) {
    coded_run run;
    read_run(FORMAT, (const u8 *)args.from, (u64)part / 2, (u32)part % 2 * 2, 2, &run);
    f32 values[8];
    UNROLL for (int i = 0; i < 8; i++) values[i] = value_in_run(FORMAT, &run, i);
    u32 words[2 * V_SIZE];
    UNROLL for (int i = 0; i < 2 * V_SIZE; i++) words[i] = JOIN(word_, V)(values, i);
    store_aligned(args.to + part * 8 * V_SIZE, words, 8 * V_SIZE, 16, 8 * V_SIZE, V_SIZE);
  }
}
#endif
