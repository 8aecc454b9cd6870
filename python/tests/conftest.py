import signal
from pathlib import Path

import isakit
import pytest

KERNELS = Path(__file__).parents[2] / "emu/tests/kernels"

# It copies 16 bytes of its arguments, from the second on, to where the first points.
ECHO = """
.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
.text
.globl {symbol}
.p2align 8
{symbol}:
    s_load_b64 s[2:3], s[0:1], 0
    s_load_b128 s[4:7], s[0:1], 8
    s_waitcnt lgkmcnt(0)
    .irp n, 4, 5, 6, 7
        v_mov_b32 v\\n, s\\n
    .endr
    v_mov_b32 v0, 0
    global_store_b128 v0, v[4:7], s[2:3]
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel {symbol}
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 24
    .amdhsa_wavefront_size32 1
    .amdhsa_next_free_vgpr 8
    .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
"""
METADATA = """
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: {symbol}
    .symbol: {symbol}.kd
    .args:
      - {{ .offset: 0, .size: 8, .value_kind: global_buffer }}
      - {{ .offset: 8, {argument} }}
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 64
    .wavefront_size: 32
    .sgpr_count: 8
    .vgpr_count: 8
.end_amdgpu_metadata
"""


@pytest.fixture
def echo():
    """Gives the bytes that a value becomes, as the argument that some metadata and a symbol describe."""

    def echoed(value, argument, symbol="echo"):
        source = (ECHO + METADATA if argument else ECHO).format(symbol=symbol, argument=argument)
        out = memoryview(bytearray(16))
        isakit.load(isakit.assemble(source)).kernel(symbol).launch(1, 1, isakit.Strided(out), value)
        return bytes(out)

    return echoed


@pytest.fixture
def unwaiting():
    """The code of `echo` without its wait, and without source lines."""
    return isakit.assemble(ECHO.format(symbol="echo").replace("s_waitcnt lgkmcnt(0)", ""))


@pytest.fixture
def programs():
    return isakit.load(KERNELS / "gfx942.hsaco")


@pytest.fixture
def bugs():
    return isakit.load(KERNELS / "bugs-gfx1100.hsaco")


@pytest.fixture
def kernels():
    return KERNELS


@pytest.fixture(autouse=True)
def interruptible():
    """A shell starts a background job with SIGINT ignored, and some tests raise it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
