// Missing waits. A compiler does not forget them, so these are in assembly.

#ifdef __GFX12__
#define LOADS(count) "s_wait_loadcnt " #count "\n"
#define LOCAL(count) "s_wait_dscnt " #count "\n"
#define SCALARS(count) "s_wait_kmcnt " #count "\n"
#else
#define LOADS(count) "s_waitcnt vmcnt(" #count ")\n"
#define LOCAL(count) "s_waitcnt lgkmcnt(" #count ")\n"
#define SCALARS(count) LOCAL(count)
#endif
#define ALL LOADS(0) LOCAL(0) SCALARS(0)

#if defined(__GFX12__)
#define RETURNING "th:TH_ATOMIC_RETURN"
#elif defined(__GFX9__)
#define RETURNING "sc0"
#else
#define RETURNING "glc"
#endif

// The text has %0 and %1 for the work-item's words of `in` and `out`, %2 for its word of LDS, %3 for a flat
// pointer to that, and %4 for `in` itself.
#define RUN(text)                                                                                             \
  __asm__ volatile(ALL text "\n" ALL ::"v"(in + ID), "v"(out + ID), "v"(word), "v"((u32 *)word), "s"(in)      \
                   : "v20", "v21", "v22", "v23", "s40", "s41", "scc", "memory")
#define PLANT(before, fix, after)    \
  SHARED u32 words[128];             \
  LDS u32 *word = &words[ITEM];      \
  *word = 4 * ITEM;                  \
  if (bug) RUN(before "\n" after);   \
  if (!bug) RUN(before "\n" fix after)

#define LOAD_V20 "global_load_dword v20, %0, off\n"
#define LOAD_V21 "global_load_dword v21, %0, off\n"
#define USE_V20 "v_not_b32 v22, v20"
#define USE_V21 "v_not_b32 v22, v21"

BUG(load_used_at_once) {
  PLANT(LOAD_V20, LOADS(0), USE_V20); // missing wait | v_not | v20 is read
}

BUG(count_one_too_high) {
  PLANT(LOAD_V20 LOAD_V21 LOADS(1) USE_V20, LOADS(0), USE_V21); // missing wait | v_not | v21 is read
}

BUG(load_overwritten) {
  PLANT(LOAD_V20, LOADS(0), "v_bfrev_b32 v20, 1"); // missing wait | v_bfrev | v20 is overwritten
}

BUG(last_register_of_a_wide_load) {
  PLANT("v_mov_b32 v22, 0\n global_load_dwordx2 v[20:21], v22, %4", LOADS(0), USE_V21); // missing wait | v_not | v21 is read
}

BUG(load_stored_at_once) {
  PLANT(LOAD_V20, LOADS(0), "global_store_dword %1, v20, off"); // missing wait | global_store | v20 is read
}

BUG(load_used_as_an_address) {
  PLANT("ds_read_b32 v20, %2", LOCAL(0), "global_load_dword v21, v20, %4"); // missing wait | global_load | v20 is read
}

BUG(waits_for_the_wrong_counter) {
  PLANT("ds_read_b32 v20, %2\n" LOADS(0), LOCAL(0), USE_V20); // missing wait | v_not | v20 is read
}

BUG(lds_load_overtakes_a_global_one) {
  PLANT(LOAD_V20, LOADS(0), "ds_read_b32 v20, %2"); // missing wait | ds_read ds_load | v20 is overwritten
}

BUG(flat_load_from_lds) {
  PLANT("flat_load_dword v20, %3\n" LOADS(0), LOCAL(0), USE_V20); // missing wait | v_not | v20 is read
}

BUG(old_value_of_an_atomic) {
  PLANT("global_atomic_add v20, %1, %2, off " RETURNING, LOADS(0), USE_V20); // missing wait | v_not | v20 is read
}

BUG(permuted_value) {
  PLANT("ds_bpermute_b32 v20, %2, %2", LOCAL(0), USE_V20); // missing wait | v_not | v20 is read
}

BUG(scalar_load_used_at_once) {
  PLANT("s_load_dword s40, %4, 0", SCALARS(0), "s_not_b32 s41, s40"); // missing wait | s_not | s40 is read
}

BUG(scalar_loads_return_in_any_order) {
  PLANT("s_load_dword s40, %4, 0\n s_load_dword s41, %4, 4\n" SCALARS(1), SCALARS(0), "v_not_b32 v22, s40"); // missing wait | v_not | s40 is read
}

// Stores share the counter of loads on gfx9, and not later.
#ifdef __GFX9__
#define ONE_TOO_MANY LOADS(2)
#define ENOUGH LOADS(1)
#else
#define ONE_TOO_MANY LOADS(1)
#define ENOUGH LOADS(0)
#endif

BUG(store_miscounted) {
  PLANT(LOAD_V20 "global_store_dword %1, %2, off\n" ONE_TOO_MANY, ENOUGH, USE_V20); // missing wait | v_not | v20 is read
}
