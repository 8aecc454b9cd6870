// `cargo xtask conform programs --record` makes the other files here from this one, with LLVM.

__attribute__((visibility("default"))) int table[4] = {11, 22, 33, 44};
__attribute__((visibility("protected"))) int *pointer = &table[1];
__attribute__((visibility("protected"))) int zeros[100];

__attribute__((amdgpu_kernel, visibility("protected"))) void scale(int *out, short factor) {
  int item = __builtin_amdgcn_workitem_id_x();
  out[item] = table[item] * factor + zeros[item] + *pointer;
}
