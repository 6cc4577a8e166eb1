"""DLPack's and Arrow's structs in ctypes, so that tests can act as a producer or a consumer."""

import ctypes as c

from array_samples import address

Callback = c.CFUNCTYPE(None, c.c_void_p)


def _struct(name, /, **fields):
    return type(name, (c.Structure,), {"_fields_": list(fields.items())})


Tensor = _struct(
    "Tensor",
    data=c.c_void_p,
    device_type=c.c_int32,
    device_id=c.c_int32,
    ndim=c.c_int32,
    code=c.c_uint8,
    bits=c.c_uint8,
    lanes=c.c_uint16,
    shape=c.POINTER(c.c_int64),
    strides=c.POINTER(c.c_int64),
    byte_offset=c.c_uint64,
)
Legacy = _struct("Legacy", tensor=Tensor, manager=c.c_void_p, deleter=Callback)
Versioned = _struct(
    "Versioned",
    major=c.c_uint32,
    minor=c.c_uint32,
    manager=c.c_void_p,
    deleter=Callback,
    flags=c.c_uint64,
    tensor=Tensor,
)
SetError = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p, c.c_char_p)
_Out = c.POINTER(c.POINTER(Versioned))
ExportObject = c.PYFUNCTYPE(c.c_int, c.py_object, _Out)
CurrentStream = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))
Table = _struct(
    "Table",
    major=c.c_uint32,
    minor=c.c_uint32,
    older=c.c_void_p,
    allocate=c.CFUNCTYPE(c.c_int, c.POINTER(Tensor), _Out, c.c_void_p, SetError),
    export_object=ExportObject,
    import_object=c.PYFUNCTYPE(c.c_int, c.POINTER(Versioned), c.POINTER(c.py_object)),
    describe_object=c.c_void_p,
    current_stream=CurrentStream,
)
Schema = _struct(
    "Schema",
    format=c.c_char_p,
    name=c.c_char_p,
    metadata=c.c_char_p,
    flags=c.c_int64,
    n_children=c.c_int64,
    children=c.c_void_p,
    dictionary=c.c_void_p,
    release=Callback,
    private_data=c.c_void_p,
)
DeviceColumn = _struct(
    "DeviceColumn",
    length=c.c_int64,
    null_count=c.c_int64,
    offset=c.c_int64,
    n_buffers=c.c_int64,
    n_children=c.c_int64,
    buffers=c.POINTER(c.c_void_p),
    children=c.c_void_p,
    dictionary=c.c_void_p,
    release=Callback,
    private_data=c.c_void_p,
    device_id=c.c_int64,
    device_type=c.c_int32,
    sync_event=c.c_void_p,
    reserved=c.c_int64 * 3,
)


def _api(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


_new_capsule = _api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
_get_pointer = _api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
capsule_name = _api("PyCapsule_GetName", c.c_char_p, c.py_object)
rename_capsule = _api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)


def capsule_of(struct, name):
    """The caller keeps `struct` and `name` alive."""
    return _new_capsule(c.addressof(struct), name, None)


def struct_in(capsule, struct_class):
    struct = struct_class.from_address(_get_pointer(capsule, capsule_name(capsule)))
    struct.capsule = capsule
    return struct


def numbers(*values):
    return (c.c_int64 * len(values))(*values)


# A view points into its producer's structs, and may outlive the test that made it.
_producers = set()


def forget(producer):
    """Lets a producer go once no view of it is left."""
    _producers.remove(producer)


class Producer:
    """Exports int32 values through DLPack, with any field replaced, and counts deletions."""

    def __init__(self, values, *, legacy=False, major=1, flags=0, **fields):
        _producers.add(self)
        self.values = values
        self.deleted = 0
        self.requests = []
        self.name = b"dltensor" if legacy else b"dltensor_versioned"
        tensor = Tensor(address(values), 1, 0, values.ndim, 0, 32, 1, numbers(*values.shape))
        for field, value in fields.items():
            setattr(tensor, field, value)
        deleter = Callback(self._delete)
        self.managed = (
            Legacy(tensor, None, deleter)
            if legacy
            else Versioned(major, 0, None, deleter, flags, tensor)
        )

    def _delete(self, _):
        self.deleted += 1

    def __dlpack_device__(self):
        return self.managed.tensor.device_type, self.managed.tensor.device_id

    def __dlpack__(self, **keywords):
        self.requests.append(keywords)
        return capsule_of(self.managed, self.name)


class ArrowProducer:
    """Exports int32 values through Arrow, with any field replaced, and counts releases."""

    def __init__(self, values, *, format=b"i", validity=None, **fields):
        _producers.add(self)
        self.kept = values, validity
        self.released = 0
        self.schema = Schema(format=format, release=Callback(lambda _: None))
        buffers = (c.c_void_p * 2)(None if validity is None else address(validity), address(values))
        self._release = Callback(self._count_release)
        plain = {"length": len(values), "n_buffers": 2, "buffers": buffers, "device_type": 1}
        self.column = DeviceColumn(**{**plain, "release": self._release, **fields})

    def _count_release(self, _):
        self.released += 1

    def __arrow_c_device_array__(self, requested_schema=None, **kwargs):
        return capsule_of(self.schema, b"arrow_schema"), capsule_of(
            self.column, b"arrow_device_array"
        )
