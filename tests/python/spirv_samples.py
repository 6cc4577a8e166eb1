"""A small SPIR-V module with specialization constants, assembled here."""

import struct


def instruction(opcode, *operands):
    body = b"".join(
        struct.pack("<I", item)
        if isinstance(item, int)
        else item.encode() + bytes(4 - len(item) % 4)
        for item in operands
    )
    return struct.pack("<HH", opcode, 1 + len(body) // 4) + body


def module_with_constants():
    """Its kernel `put(global ulong* x)` sets x[0] to `wide` if `flag` is true, else to `narrow`."""
    ulong, ushort, boolean, single, void, pointer, signature = range(1, 8)
    wide, narrow, flag, ratio, put, x, label, widened, chosen, bound = range(8, 18)
    instructions = [
        *[(17, capability) for capability in (4, 6, 11, 22)],  # Addresses, Kernel, Int64, Int16
        (14, 2, 2),  # OpMemoryModel Physical64 OpenCL
        (15, 6, put, "put"),  # OpEntryPoint Kernel
        (5, wide, "wide"),  # OpName
        (5, narrow, "narrow"),
        (5, flag, "flag"),
        *[
            (71, item, 1, number)
            for item, number in {wide: 7, narrow: 1, flag: 2, ratio: 3}.items()
        ],
        (21, ulong, 64, 0),  # OpTypeInt
        (21, ushort, 16, 0),
        (20, boolean),
        (22, single, 32),
        (19, void),
        (32, pointer, 5, ulong),  # OpTypePointer CrossWorkgroup
        (33, signature, void, pointer),
        (50, ulong, wide, 5, 1),  # OpSpecConstant
        (50, ushort, narrow, 9),
        (48, boolean, flag),  # OpSpecConstantTrue
        (50, single, ratio, 0x3FC00000),
        (54, void, put, 0, signature),  # OpFunction
        (55, pointer, x),
        (248, label),
        (113, ulong, widened, narrow),  # OpUConvert
        (169, ulong, chosen, flag, wide, widened),  # OpSelect
        (62, x, chosen),  # OpStore
        (253,),
        (56,),
    ]
    header = struct.pack("<5I", 0x07230203, 0x10000, 0, bound, 0)
    return header + b"".join(instruction(*parts) for parts in instructions)
