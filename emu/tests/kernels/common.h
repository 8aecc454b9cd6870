// What the test kernels share.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef u32 u32x4 __attribute__((ext_vector_type(4), aligned(4)));

#define LDS __attribute__((address_space(3)))
#define SHARED static LDS __attribute__((loader_uninitialized))
#define EXPORTED __attribute__((visibility("protected")))
#define KERNEL EXPORTED __attribute__((amdgpu_kernel)) void
#define CALLED static __attribute__((noinline))

#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

#define BARRIER()                                          \
  do {                                                     \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
  } while (0)

// Keeps the compiler from moving memory accesses across it, and emits nothing.
#define IN_ORDER() __asm__ volatile("" ::: "memory")

#define ADD(pointer, value) __scoped_atomic_fetch_add(pointer, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define LOAD(pointer, order) __scoped_atomic_load_n(pointer, order, __MEMORY_SCOPE_DEVICE)
#define STORE(pointer, value, order) __scoped_atomic_store_n(pointer, value, order, __MEMORY_SCOPE_DEVICE)
#define SWAP(pointer, value, order) __scoped_atomic_exchange_n(pointer, value, order, __MEMORY_SCOPE_DEVICE)

// A raw buffer of `bytes` bytes, whose accesses the hardware checks against that size.
#ifdef __GFX9__
#define BUFFER(pointer, bytes) __builtin_amdgcn_make_buffer_rsrc((void *)(pointer), 0, bytes, 0x00020000)
#else
#define BUFFER(pointer, bytes) __builtin_amdgcn_make_buffer_rsrc((void *)(pointer), 0, bytes, 0x31014000)
#endif
