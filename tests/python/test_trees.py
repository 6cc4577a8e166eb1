"""to_device and to_host: containers, leaves, identity, and what is refused."""

import collections
import gc
import sys
import time
import types
import weakref
from collections.abc import MutableMapping

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, assert_same, counting
from file_samples import stored
from hypothesis import given, settings
from hypothesis import strategies as st
from late_work import on_device, write_late

import usmem

Point = collections.namedtuple("Point", "x y")


def in_use(queue, kind="device"):
    gc.collect()
    queue.wait()
    return usmem.pool(queue, kind).stats().in_use


@st.composite
def strided_arrays(draw):
    shape = draw(st.lists(st.integers(0, 5), max_size=4))
    dtype = np.dtype(draw(st.sampled_from(NUMPY_TYPES))).newbyteorder(draw(st.sampled_from("=S")))
    values = np.random.default_rng(draw(st.integers(0, 99))).uniform(0, 100, shape)
    steps = tuple(slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in shape)
    array = np.asarray(values).astype(dtype)[(*steps, ...)]
    return array.transpose(draw(st.permutations(range(len(shape)))))


def containers(children):
    mappings = st.dictionaries(st.text(max_size=2) | st.integers(), children, max_size=4)
    return st.one_of(
        st.lists(children, max_size=4),
        st.lists(children, max_size=4).map(tuple),
        st.builds(Point, children, children),
        mappings,
        mappings.map(collections.OrderedDict),
    )


TREES = st.recursive(strided_arrays() | st.sampled_from([None, 3, 0.5, "a", b"b"]), containers)


def assert_copied(found, tree, floating, read):
    if isinstance(tree, np.ndarray):
        is_cast = floating and tree.dtype.kind == "f"
        assert_same(read(found), tree.astype(floating) if is_cast else tree)
        return
    assert type(found) is type(tree)
    if isinstance(tree, dict):
        assert list(found) == list(tree)
        found, tree = list(found.values()), list(tree.values())
    if isinstance(tree, list | tuple):
        for copy, part in zip(found, tree, strict=True):
            assert_copied(copy, part, floating, read)
    else:
        assert found is tree


def test_any_tree_goes_up_and_comes_back(device):
    queue = usmem.Queue(device)

    def read_device_array(x):
        assert (type(x), x.queue, x.usm_type) == (usmem.Array, queue, "device")
        return usmem.asnumpy(x)

    def read_ndarray(x):
        assert type(x) is np.ndarray
        assert x.flags.writeable
        return x

    @settings(max_examples=30, derandomize=True, deadline=None, database=None)
    @given(TREES, st.sampled_from([None, "float16", "float32"]), st.booleans())
    def check(tree, floating, casts_going_up):
        up, down = (floating, None) if casts_going_up else (None, floating)
        moved = usmem.to_device(tree, queue, dtype=up)
        assert_copied(moved, tree, up, read_device_array)
        assert_copied(usmem.to_host(moved, dtype=down), tree, floating, read_ndarray)

    check()


def test_leaves_come_from_every_device_and_from_files(queue, tmp_path):
    values = [counting((40, 3)) + index for index in range(len(usmem.get_devices()) + 1)]
    usable = [d for d in usmem.get_devices() if d.has_aspect_usm_device_allocations]
    tree = [on_device(a, usmem.Queue(d)).T for a, d in zip(values, usable, strict=False)]
    tree.append(stored(tmp_path / "a", values[len(tree)]).T)
    for moved in (usmem.to_device(tree, queue), usmem.to_host(tree)):
        for found, expected in zip(moved, values, strict=False):
            assert_same(usmem.asnumpy(found), expected.T)


def test_an_open_file_is_a_tree(queue, tmp_path):
    usmem.save(tmp_path / "a.safetensors", {"w": counting(4, "float32"), "n": counting(2)})
    with usmem.open_file(tmp_path / "a.safetensors") as file:
        moved = usmem.to_device(file, queue, dtype="float16")
    assert type(moved) is dict
    assert_same(usmem.asnumpy(moved["w"]), counting(4, "float16"))
    assert_same(usmem.asnumpy(moved["n"]), counting(2))


def test_pending_work_on_a_source_comes_first(queue):
    x, y = (usmem.empty(100, "int32", queue=queue) for _ in range(2))
    write_late(x, counting(100))
    assert_same(usmem.to_host([x])[0], counting(100))
    write_late(y, counting(100) + 1)
    assert_same(usmem.asnumpy(usmem.to_device([y], queue)[0]), counting(100) + 1)


def test_results_are_new_memory_even_in_the_same_place(queue):
    source, host = on_device(counting(6), queue), counting(6)
    moved, back = usmem.to_device(source, queue), usmem.to_host(host)
    source.fill(0)
    host.fill(0)
    assert moved.tolist() == back.tolist() == [0, 1, 2, 3, 4, 5]


def test_the_order_of_axes_in_memory_is_kept(queue):
    channels_last = counting((2, 4, 5, 3)).transpose(0, 3, 1, 2)
    moved = usmem.to_device(channels_last, queue)
    assert moved.byte_strides == usmem.to_host(moved).strides == channels_last.strides
    assert usmem.to_host(np.broadcast_to(counting(3), (2, 3))).strides[0] != 0


def test_to_host_gives_usmem_arrays_on_request(queue):
    result = usmem.to_host(on_device(counting(3), queue), library=None)
    assert (result.usm_type, result.device.filter_string) == ("host", "builtin:cpu:0")
    assert np.asarray(result).tolist() == [0, 1, 2]


def test_an_object_met_twice_stays_one(queue):
    weight, before = counting(1000), in_use(queue)
    layer = {"w": weight}
    moved = usmem.to_device([layer, layer, weight, weight[:]], queue)
    assert moved[0] is moved[1]
    assert moved[0]["w"] is moved[2]
    assert moved[3] is not moved[2]
    assert 2 * weight.nbytes <= in_use(queue) - before < 3 * weight.nbytes


def test_shared_subtrees_are_walked_once():
    tree = [counting(2)]
    for _ in range(200):
        tree = [tree, tree]
    moved = usmem.to_host(tree)
    for _ in range(200):
        moved = moved[1]
    assert moved[0].tolist() == [0, 1]


class Attributes(dict):
    def __init__(self, **items):
        super().__init__(items)
        self.__dict__ = self


class Frozen(dict):
    def __copy__(self):
        return self

    def __setitem__(self, key, value):
        raise TypeError("frozen")


class Tagged(list):
    def __init__(self, tag, *items):
        super().__init__(items)
        self.tag = tag


class Span(Point):
    def __new__(cls, x):
        return super().__new__(cls, x, "end")


def test_containers_keep_their_class_and_what_else_they_hold():
    x = counting(3)
    state = collections.OrderedDict(b=x, a=1)
    state.move_to_end("b")
    state._metadata = {"": {"version": 1}}
    span = Span(x)
    span.unit = "m"
    tree = {
        "state": state,
        "default": collections.defaultdict(list, x=x),
        "user": collections.UserDict(x=x),
        "attributes": Attributes(x=x),
        "frozen": Frozen(x=x),
        "tagged": Tagged("t", x),
        "span": span,
        "written in C": time.struct_time((x, *range(8))),
    }
    moved = usmem.to_device(tree, "builtin")
    y = moved["state"]["b"]
    assert isinstance(y, usmem.Array)
    assert [type(part) for part in moved.values()] == [type(part) for part in tree.values()]
    assert list(moved["state"]) == ["a", "b"]
    assert moved["state"]._metadata == state._metadata
    assert moved["default"]["absent"] == []
    assert (moved["tagged"].tag, moved["span"].unit, moved["span"].y) == ("t", "m", "end")
    for found, array in ((moved, y), (tree, x)):
        assert all(found[name]["x"] is array for name in ("default", "user", "frozen"))
        assert found["attributes"].x is found["tagged"][0] is found["span"].x is array
        assert found["written in C"].tm_year is array


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda x: collections.deque([1, x], maxlen=2), 1),
        (lambda x: collections.UserList([1, x]), 1),
        (lambda x: collections.ChainMap({"n": 1}, {"x": x}), "x"),
        (lambda x: types.MappingProxyType({"n": 1, "x": x}), "x"),
    ],
)
def test_the_standard_librarys_other_containers_are_searched(make, key):
    x = counting(3)
    tree = make(x)
    moved = usmem.to_device(tree, "builtin")
    assert (type(moved), len(moved)) == (type(tree), 2)
    assert getattr(moved, "maxlen", None) == getattr(tree, "maxlen", None)
    assert isinstance(moved[key], usmem.Array)
    assert moved[key].tolist() == x.tolist()
    assert tree[key] is x
    assert usmem.collate([tree, tree])[key].tolist() == [x.tolist()] * 2


class Store(MutableMapping):
    """Its copies share their items, as those of a file's mapping do."""

    def __init__(self, **items):
        self.stored = items

    def __getitem__(self, key):
        return self.stored[key]

    def __setitem__(self, key, value):
        self.stored[key] = value

    def __delitem__(self, key):
        del self.stored[key]

    def __iter__(self):
        return iter(self.stored)

    def __len__(self):
        return len(self.stored)


def test_another_mapping_becomes_a_dict_if_it_holds_arrays(tmp_path):
    x = counting(3)
    np.savez(tmp_path / "x.npz", x=x)
    store, options = Store(deep=[x]), Store(sizes=[1, 2])
    with np.load(tmp_path / "x.npz") as archive:
        moved = usmem.to_device([store, archive, options], "builtin")
    assert type(moved[0]) is type(moved[1]) is dict
    for array in (moved[0]["deep"][0], moved[1]["x"]):
        assert isinstance(array, usmem.Array)
        assert array.tolist() == x.tolist()
    assert store["deep"][0] is x
    assert moved[2] is options


def test_containers_are_new_even_without_arrays():
    tree = {"names": ["a"], "sizes": {}}
    moved = usmem.to_host(tree)
    tree["names"].clear()
    tree["sizes"]["a"] = 1
    assert moved == {"names": ["a"], "sizes": {}}


@pytest.mark.parametrize(
    "leaf",
    [b"ab", bytearray(2), np.float32(1), np.str_("a"), np.dtype("f"), np.ndarray, usmem.Array,
     {1}, range(2), object(), len, np, 1j, 2**80],
    ids=lambda leaf: type(leaf).__name__,
)  # fmt: skip
def test_what_is_not_an_array_passes_through(leaf):
    assert usmem.to_device(leaf, "builtin", dtype="float16") is leaf
    assert usmem.to_host([leaf])[0] is leaf


@pytest.mark.parametrize(
    ("leaf", "cause"),
    [(np.array(["a"]), "strings"), (np.array([None]), "objects"), (np.ma.array([1]), "mask")],
)
def test_an_error_names_the_path(queue, leaf, cause):
    before = in_use(queue)
    with pytest.raises(TypeError, match=rf"(?s)^tree\['layers'\]\[1\]\.y: .*{cause}"):
        usmem.to_device({"ok": counting(9), "layers": [0, Point(1, leaf)]}, queue)
    assert in_use(queue) == before


@pytest.mark.skipif(sys.version_info < (3, 11), reason="exceptions have notes from Python 3.11")
def test_a_producers_own_error_gets_the_path_as_a_note():
    class Broken:
        @property
        def __array_interface__(self):
            raise LookupError("no such page")

    with pytest.raises(LookupError, match="no such page") as caught:
        usmem.to_host({"a": [Broken()]})
    assert caught.value.__notes__ == ["while usmem read tree['a'][0]"]


def test_a_tree_that_contains_itself_is_refused():
    inner = [counting(2)]
    tree = {"a": inner}
    inner.append({"back": inner})
    with pytest.raises(ValueError, match=r"itself: tree\['a'\]\[1\]\['back'\] is tree\['a'\];"):
        usmem.to_host(tree)


def nested(depth, leaf):
    for _ in range(depth):
        leaf = [leaf]
    return leaf


def test_nesting_has_a_limit():
    moved = usmem.to_host(nested(1000, counting(2)))
    for _ in range(1000):
        (moved,) = moved
    assert moved.tolist() == [0, 1]
    shared = nested(600, 0)
    for tree in (nested(1001, 0), nested(100_000, 0), [shared, nested(600, shared)]):
        with pytest.raises(ValueError, match="more than 1000 containers deep") as caught:
            usmem.to_host(tree)
        assert len(str(caught.value)) < 300


def test_a_leaf_that_empties_its_containers_does_no_harm():
    class Meddler:
        @property
        def __array_interface__(self):
            tree["rest"].clear()
            tree.clear()
            return values.__array_interface__

    values = counting(3)
    tree = {"rest": [Meddler(), counting(4)], "last": counting(5)}
    moved = usmem.to_host(tree)
    assert [x.size for x in (*moved["rest"], moved["last"])] == [3, 4, 5]


def test_sources_are_let_go(queue):
    source = counting(100_000)
    alive = weakref.ref(source)
    moved = usmem.to_device([source], queue)
    del source
    assert alive() is None
    assert moved[0].size == 100_000


@pytest.fixture
def cold_pool(queue):
    gc.collect()
    pool = usmem.pool(queue)
    pool.trim()
    yield pool
    pool.limit = None


def test_keeping_one_result_does_not_keep_the_rest(queue):
    before = in_use(queue)
    moved = usmem.to_device([counting(1024) for _ in range(50)], queue)
    kept = moved[7]
    del moved
    assert in_use(queue) - before == kept.nbytes


def test_a_cold_pool_is_filled_in_bulk(queue, cold_pool):
    tree = [np.zeros(size, "uint8") for size in [300 << 10] * 20 + [64] * 500]
    before = cold_pool.stats().driver_allocations
    usmem.to_device(tree, queue)
    assert cold_pool.stats().driver_allocations - before <= 3


def test_large_results_share_slabs_that_fit_them(queue):
    pool, weight = usmem.pool("builtin", "host"), np.full(17 << 20, 7, "uint8")
    source = on_device(weight, queue)
    pool.trim()
    before = pool.stats()
    moved = usmem.to_host([source[:] for _ in range(4)])
    after = pool.stats()
    assert after.driver_allocations - before.driver_allocations <= 1
    assert after.reserved - before.reserved <= max(4 * weight.nbytes, before.reserved // 2)
    assert all(np.array_equal(x, weight) for x in moved)


def test_running_out_of_memory_frees_what_was_made(queue, cold_pool):
    before, weight = cold_pool.stats(), np.full(1 << 20, 5, "uint8")
    cold_pool.limit = before.reserved + (4 << 20)
    tree = {f"w{index}": weight[:] for index in range((before.reserved >> 20) + 6)}
    with pytest.raises(usmem.USMAllocationError, match=r"^tree\['w[1-9]\d*'\]: cannot allocate"):
        usmem.to_device(tree, queue)
    assert cold_pool.stats().in_use == before.in_use
    assert usmem.asnumpy(usmem.to_device(weight, queue)).min() == 5


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"library": "pytorch"}, ValueError, "'library' must be 'numpy', 'torch'"),
        ({"library": np}, TypeError, "'library' must be"),
        ({"library": "cupy"}, BufferError, "CuPy cannot hold .* memory of builtin"),
        ({"dtype": "U3"}, TypeError, "not an element type"),
    ],
)
def test_bad_arguments_are_refused_whatever_the_tree(arguments, error, message):
    with pytest.raises(error, match=message):
        usmem.to_device([], "builtin", **arguments)
    with pytest.raises(error, match=message):
        usmem.to_host(None, **arguments)


def test_numpy_takes_only_what_the_host_can_reach(queue):
    if queue.device.filter_string.startswith("builtin:"):
        assert usmem.to_device(counting(2), queue, library="numpy").tolist() == [0, 1]
        return
    before = usmem.pool(queue).stats().allocations
    with pytest.raises(BufferError, match="NumPy cannot hold device memory"):
        usmem.to_device(counting(2), queue, library="numpy")
    assert usmem.pool(queue).stats().allocations == before


def test_numpy_takes_small_floats_only_with_ml_dtypes(run_python):
    result = run_python("""
        import sys
        sys.modules["ml_dtypes"] = None
        import usmem
        usmem.to_host({"w": usmem.zeros(2, "bfloat16", queue="builtin")})
    """)
    assert "TypeError: tree['w']: NumPy cannot hold bfloat16 without ml_dtypes" in result.stderr
    ml_dtypes = pytest.importorskip("ml_dtypes")
    values = counting(5, "float32") / 3
    assert_same(usmem.to_host(values, dtype="bfloat16"), values.astype(ml_dtypes.bfloat16))
