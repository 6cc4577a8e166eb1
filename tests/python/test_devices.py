"""Platforms, devices, contexts and their selection."""

import pytest

import usmem

ASPECTS = [name for name in dir(usmem.Device) if name.startswith("has_aspect_")]
NO_SUCH_DEVICE = ["", "abc", "-1", "builtin:gpu", "builtin:cpu:1", "cpu:cpu", "cpu:-1"]


def test_filter_strings_name_their_device(device):
    for backend in (True, False):
        for device_type in (True, False):
            text = device.get_filter_string(backend, device_type)
            assert usmem.Device(text) == device
    assert usmem.Device(f"  {device.filter_string.upper()} ") == device
    assert hash(usmem.Device(device)) == hash(device)
    assert usmem.get_devices()[device.get_device_id()] == device
    assert device != device.filter_string


@pytest.mark.parametrize("text", NO_SUCH_DEVICE)
def test_each_class_has_its_own_error_for_a_bad_filter(text):
    for make, error in [
        (usmem.Device, usmem.SyclDeviceCreationError),
        (usmem.Context, usmem.SyclContextCreationError),
        (usmem.Queue, usmem.SyclQueueCreationError),
        (usmem.Platform, ValueError),
    ]:
        with pytest.raises(error):
            make(text)


@pytest.mark.parametrize("name", ["Device", "Context", "Queue", "Platform", "Event"])
def test_a_wrong_type_is_a_type_error(name):
    with pytest.raises(TypeError):
        getattr(usmem, name)(1.5)


def test_identity(device):
    assert device.name and device.vendor and device.driver_version
    assert device.filter_string.startswith(f"{device.backend.name}:{device.device_type.name}:")
    assert device.is_cpu == (device.device_type is usmem.device_type.cpu)
    assert device in device.sycl_platform.get_devices(device.device_type)
    assert device.platform in usmem.get_platforms()
    assert device.platform.backend is device.backend
    assert device.parent_device is None
    assert device.filter_string in repr(device)
    assert 0 < device.max_mem_alloc_size <= device.global_mem_size


def test_every_aspect_is_answered(device):
    assert len(ASPECTS) == 22
    assert [name for name in ASPECTS if not isinstance(getattr(device, name, None), bool)] == []


def test_an_unanswered_property_raises():
    device = usmem.Device("builtin")
    with pytest.raises(usmem.UnsupportedError, match="image_3d_max_depth"):
        _ = device.image_3d_max_depth
    assert not hasattr(device, "image_3d_max_depth")


def test_listing_by_enum_and_by_name(device):
    assert device in usmem.get_devices(device.backend, device.device_type)
    listed = usmem.get_devices(backend=device.backend.name, device_type=device.device_type.name)
    assert device in listed
    assert {other.backend for other in listed} == {device.backend}
    assert usmem.get_num_devices(device.backend, device.device_type) == len(listed)


def test_listing_refuses_unknown_names():
    with pytest.raises(ValueError, match="level_zero"):
        usmem.get_devices(backend="vulkan")
    with pytest.raises(TypeError):
        usmem.get_devices(device_type=4)


def test_selection_by_aspects():
    assert usmem.has_cpu_devices()
    assert usmem.select_cpu_device().is_cpu
    assert usmem.select_default_device() == usmem.Device()
    assert usmem.select_device_with_aspects(["cpu", "fp64"], "gpu").has_aspect_fp64
    with pytest.raises(usmem.SyclDeviceCreationError):
        usmem.select_device_with_aspects("cpu", excluded_aspects="cpu")
    with pytest.raises(AttributeError, match="wings"):
        usmem.select_device_with_aspects("wings")


def test_enumerations_have_dpctls_values():
    assert usmem.backend_type.opencl.value == 5
    assert usmem.device_type.gpu.value == 6
    assert usmem.event_status_type.complete.value == 4


def test_printing(capsys):
    usmem.Device("builtin").print_device_info()
    assert "Filter string   builtin:cpu:0" in capsys.readouterr().out
    usmem.lsplatform(2)
    text = capsys.readouterr().out
    assert all(device.filter_string in text for device in usmem.get_devices())
    with pytest.warns(UserWarning, match="verbosity"):
        usmem.lsplatform(3)


def test_the_default_context_is_cached(device):
    context = usmem.Context(device)
    assert context == usmem.Context(device.filter_string) == usmem.Context(context)
    assert context == usmem.Queue(device).context
    assert device in context.get_devices()
    assert context.device_count == len(context.get_devices())


def test_a_list_makes_a_new_context():
    device = usmem.Device("builtin")
    assert len({usmem.Context(device), usmem.Context([device]), usmem.Context((device,))}) == 3
    with pytest.raises(usmem.SyclContextCreationError):
        usmem.Context([])


def test_cached_queues(device):
    queue = usmem.get_device_cached_queue(device)
    assert queue == usmem.get_device_cached_queue(device.filter_string)
    assert queue == usmem.get_device_cached_queue((usmem.Context(device), device))
    key = (usmem.Context([device]), device)
    assert usmem.get_device_cached_queue(key) == usmem.get_device_cached_queue(key)
    assert usmem.get_device_cached_queue(key).context == key[0]
    with pytest.raises(TypeError):
        usmem.get_device_cached_queue(None)


def test_bad_partitions(device):
    for partition in (0, (0, 1), [], object()):
        with pytest.raises(TypeError):
            device.create_sub_devices(partition=partition)
    with pytest.raises(ValueError, match="numa"):
        device.create_sub_devices(partition="sideways")
    with pytest.raises(usmem.SyclSubDeviceCreationError):
        device.create_sub_devices(partition=[1 << 20, 1 << 20])


def test_the_built_in_cpu_splits_by_compute_units():
    whole = usmem.Device("builtin")
    parts = whole.create_sub_devices(partition=1)
    assert [part.max_compute_units for part in parts] == [1] * whole.max_compute_units
    assert usmem.Context(parts).get_devices() == parts
    memory = usmem.memory.MemoryUSMDevice(8, queue=usmem.Queue(parts[0]))
    assert (memory.device, memory.get_usm_type(usmem.Context(whole))) == (parts[0], "unknown")
    with pytest.raises(usmem.SyclSubDeviceCreationError, match="0 of 1 are left"):
        parts[0].create_sub_devices(partition=[1, 1])
    with pytest.raises(usmem.SyclSubDeviceCreationError, match="only by counts"):
        whole.create_sub_devices(partition="numa")


def test_copy_between_sub_devices_then_free(device):
    try:
        parts = device.create_sub_devices(partition=[1, 1])
    except usmem.SyclSubDeviceCreationError as error:
        pytest.skip(str(error))
    assert [part.parent_device for part in parts] == [device, device]
    assert parts[0].get_unpartitioned_parent_device() == device
    with pytest.raises(TypeError, match="sub-device"):
        _ = parts[0].filter_string
    first, second = (usmem.memory.MemoryUSMDevice(256, queue=usmem.Queue(p)) for p in parts)
    first.copy_from_host(b"abcd" * 64)
    second.copy_from_device(first)
    del first
    assert second.tobytes() == b"abcd" * 64


def test_a_device_is_not_its_own_peer(device):
    assert device.can_access_peer(device) is False
    with pytest.raises(ValueError, match="own peer"):
        device.enable_peer_access(device)
    with pytest.raises(ValueError, match="atomics_supported"):
        device.can_access_peer(device, value="wrong")
    with pytest.raises(TypeError):
        device.disable_peer_access({})
