"""The descriptors of tensors that CDNA 5's tensor instructions take. The host builds those that are arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

# The lowest bit of each field. A tuple has one for each dimension, from the innermost.
_COUNT, _ADDRESS, _KIND = 0, 64, 126
_ELEMENT_SIZE, _PADS, _PAD_INTERVAL, _PAD_AMOUNT = 144, 148, 150, 153
_EXTENTS = (176, 208, 384, 416, 560)
_TILE = (240, 256, 272, 496, 592)
# The innermost dimension has no stride.
_STRIDES = (288, 336, 448, 512)


def encode(descriptor: Any, layout: Mapping[str, Any], waves: int) -> bytes:
    """A `TensorDescriptor`, with the layout in LDS that the compiler chose for its blocks."""
    bits, rank = layout["elem_bits"], len(descriptor.shape)
    fields = [
        (_COUNT, 2, 1),
        (_ADDRESS, 57, descriptor.base.data_ptr()),
        (_KIND, 2, 2),
        (_ELEMENT_SIZE, 2, _log2(bits // 8)),
    ]
    for interval, amount in layout.get("interval_padding_pairs", []):
        # Both count dwords here.
        interval, amount = interval * bits // 32, amount * bits // 32
        if interval and amount:
            fields += [(_PADS, 1, 1), (_PAD_INTERVAL, 3, _log2(interval) - 1), (_PAD_AMOUNT, 7, amount - 1)]
    tile = _share_of_a_wave(layout["block_size"], waves)
    for dimension in range(rank):
        fields.append((_EXTENTS[dimension], 32, descriptor.shape[-1 - dimension]))
        fields.append((_TILE[dimension], 16, tile[-1 - dimension]))
        if dimension:
            fields.append((_STRIDES[dimension - 1], 48, descriptor.strides[-1 - dimension]))
    if not all(0 <= value < 1 << width for _, width, value in fields):
        raise ValueError(
            f"the GPU's descriptor cannot hold the shape {descriptor.shape} with the strides {descriptor.strides}"
        )
    # A matrix needs only the first two of the four groups of registers.
    return sum(int(value) << lowest for lowest, _, value in fields).to_bytes(
        48 if rank <= 2 else 80, "little"
    )


def _log2(power: int) -> int:
    return power.bit_length() - 1


def _share_of_a_wave(block: Sequence[int], waves: int) -> list[int]:
    """The waves split a block along its outermost dimensions. All sizes are powers of two."""
    share = []
    for size in block:
        parts = min(size, waves)
        share.append(size // parts)
        waves //= parts
    return share
