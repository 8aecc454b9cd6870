#!/bin/sh
# Rebuilds the committed code objects from the sources beside them. It needs clang-22 and lld-22.
set -eu
cd "$(dirname "$0")"
object=$(mktemp)
trap 'rm -f "$object"' EXIT

# build SOURCE OUTPUT FLAG...
build() {
    source=$1 output=$2
    shift 2
    clang-22 --target=amdgcn-amd-amdhsa -nogpulib -O2 -Wall -Werror -fno-ident -fno-discard-value-names \
        -gline-tables-only -fdebug-compilation-dir=. "$@" -c "$source" -o "$object"
    ld.lld-22 -shared --hash-style=gnu -z max-page-size=256 "$object" -o "$output"
    chmod -x "$output"
}

for processor in gfx942 gfx1030 gfx1100 gfx1200; do
    build programs.c "$processor.hsaco" -mcpu="$processor"
    build bugs.c "bugs-$processor.hsaco" -mcpu="$processor"
    build instructions.c "instructions-$processor.hsaco" -mcpu="$processor" -g0
done
build programs.c gfx908-v4.hsaco -mcpu=gfx908 -mcode-object-version=4
build programs.c gfx942-preload.hsaco -mcpu=gfx942 -mllvm -amdgpu-kernarg-preload-count=8
build programs.c gfx1100-wave64-v5.hsaco -mcpu=gfx1100 -mwavefrontsize64 -mcode-object-version=5
for processor in gfx942 gfx1100; do
    build runtime.c "runtime-$processor.hsaco" -mcpu="$processor"
    build tracked.c "tracked-$processor.hsaco" -mcpu="$processor"
done
build arrays.c arrays-gfx1100.hsaco -mcpu=gfx1100 -g
# Not linked, and with each kernel in a section of its own, all of one name.
clang-22 --target=amdgcn-amd-amdhsa -nogpulib -O2 -fno-ident -fdebug-compilation-dir=. -mcpu=gfx1100 -g \
    -ffunction-sections -fno-unique-section-names -c arrays.c -o arrays-gfx1100.o
build printf.cl printf-gfx1030.hsaco -mcpu=gfx1030 -g0

# hip PROCESSOR FLAG...
hip() {
    processor=$1
    shift
    clang-22 -x hip --offload-arch="$processor" --offload-device-only --no-gpu-bundle-output -nogpulib -nogpuinc \
        -O2 -Wall -Werror -fno-ident -fuse-cuid=none -gline-tables-only -fdebug-compilation-dir=. \
        -Xoffload-linker --hash-style=gnu -Xoffload-linker -zmax-page-size=256 "$@" services.hip -o "services-$processor.hsaco"
    chmod -x "services-$processor.hsaco"
}

hip gfx90a
hip gfx1030
hip gfx1200
hip gfx942 -mprintf-kind=buffered -DBUFFERED
