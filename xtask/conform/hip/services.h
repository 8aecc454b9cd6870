// The device's heap, and synchronizing a whole grid.

// What cooperative groups call. Not every set of headers has those.
extern "C" __device__ void __ockl_grid_sync(), __ockl_multi_grid_sync();
extern "C" __device__ unsigned __ockl_multi_grid_thread_rank(), __ockl_multi_grid_size();

__global__ void allocate_lists(int **lists) {
  int count = ID % 5 + 1, *list = (int *)malloc(count * sizeof(int));
  for (int i = 0; i < count; i++) list[i] = ID;
  lists[ID] = list;
}

__global__ void sum_lists(int **lists, int *sums) {
  sums[ID] = 0;
  for (int i = 0; i <= ID % 5; i++) sums[ID] += lists[ID][i];
  free(lists[ID]);
}

CASE(device_heap) {
  int **lists = on_device(std::vector<int *>(128)), *sums = on_device(counting(128));
  for (int round = 0; round < 2; round++) {
    allocate_lists<<<2, 64>>>(lists);
    sum_lists<<<2, 64>>>(lists, sums);
    std::vector<int> seen = on_host(sums, 128);
    for (int i = 0; i < 128; i++) CHECK(seen[i] == i * (i % 5 + 1));
  }
}

// Each round reads the next workgroup's value, which is only sure to be written if the whole grid has
// synchronized.
__global__ void rotate(int *data, int rounds) {
  for (int round = 0; round < rounds; round++) {
    int taken = data[(ID + blockDim.x) % (gridDim.x * blockDim.x)];
    __ockl_grid_sync();
    data[ID] = taken + 1000;
    __ockl_grid_sync();
  }
}

CASE(grid_sync) {
  int *data = on_device(counting(12 * 128)), rounds = 3;
  void *arguments[] = {&data, &rounds};
  OK(hipLaunchCooperativeKernel((void *)rotate, 12, 128, arguments, 0, nullptr));
  std::vector<int> seen = on_host(data, 12 * 128);
  for (int i = 0; i < 12 * 128; i++) CHECK(seen[i] == (i + 3 * 128) % (12 * 128) + 3000);
}

__global__ void mirror(int *data) {
  unsigned rank = __ockl_multi_grid_thread_rank();
  data[rank] = rank;
  __ockl_multi_grid_sync();
  int taken = data[__ockl_multi_grid_size() - 1 - rank];
  __ockl_multi_grid_sync();
  data[rank] = taken;
}

CASE(multi_grid_sync) {
  int *data;
  void *arguments[] = {&data};
  OK(hipHostMalloc(&data, 5 * 64 * sizeof(int)));
  hipLaunchParams launches[2];
  for (int device = 0; device < 2; device++) {
    launches[device] = {(void *)mirror, unsigned(2 + device), 64, arguments, 0, nullptr};
    OK(hipSetDevice(device));
    OK(hipStreamCreate(&launches[device].stream));
  }
  OK(hipLaunchCooperativeKernelMultiDevice(launches, 2, 0));
  OK(hipStreamSynchronize(launches[0].stream));
  CHECK(std::vector<int>(data, data + 320) == counting(320, 319, -1));
}
