"""Packs a result so that it holds only host values. A GPU's arrays are copied to the host, and what
means nothing off its GPU's host is refused, with its place in the result.

It imports none of the libraries that it knows: one that has made an object is loaded already."""

import collections
import functools
import pickle
import sys
import weakref
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from farcall._code import is_importable, read_facts
from farcall._errors import DeviceHandleError
from farcall._packing import PLAIN_TYPES, PROTOCOL, Packer, Parts
from farcall._script_names import find_sent, reduce_instance, tokens

GPU_LIBRARIES = frozenset(
    {"torch", "cupy", "cupyx", "cupy_backends", "jax", "jaxlib", "numba", "numba_cuda"}
    | {"cuda", "pycuda"}
)

# By the start of a type's module. All their objects but arrays stand for something on a GPU.
_HANDLE_MODULES = (
    *("cupy.cuda.", "cupy.random.", "cupy._core.raw.", "cupy_backends.", "numba.cuda.cudadrv."),
    *("numba_cuda.", "cuda.", "pycuda.", "torch.cuda.streams.", "torch.cuda.graphs."),
)
_TORCH_HANDLES = ("Stream", "Event", "_CudaDeviceProperties", "_CudaStreamBase", "_CudaEventBase")
_POINTERS = ("c_void_p", "c_char_p", "c_wchar_p", "_Pointer", "CFuncPtr", "CArgObject", "PyCapsule")
_DLPACK_HOST = (1, 3, 11)  # ordinary and pinned memory

_ADVICE = {
    "stream": "Synchronize it, and return the arrays that it has worked on",
    "event": "Return the time that it has measured, as a number",
    "properties": "Return the fields that you need, such as its name",
    "device": "Return its number or name; pool.devices() describes every worker's GPU",
    "generator": "Return its seed, or the numbers that it has drawn",
    "randomstate": "Return its seed, or the numbers that it has drawn",
    "key": "Return jax.random.key_data(key)",
    "storage": "Return a tensor",
    "array": "Copy it to a NumPy array first",
}
_USUAL_ADVICE = "Return the values that it leads to, or keep it in farcall.worker().state"


class _Refusal(Exception):
    def __init__(self, culprit: object) -> None:
        self.culprit = culprit


Rule = Callable[[Any], Any]  # gives the host's copy, or the value itself, or raises a _Refusal


def _refuse(value: object) -> Any:
    raise _Refusal(value)


def _refuse_on_device(value: Any) -> Any:
    return value if value.device.type in ("cpu", "meta") else _refuse(value)


def _copy_tensor(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if tensor.device.type in ("cpu", "meta"):
        return tensor
    copy = tensor.detach().cpu()
    if isinstance(tensor, torch.nn.Parameter):
        return torch.nn.Parameter(copy, tensor.requires_grad)
    return copy


def _copy_to_numpy(array: Any) -> Any:
    """The copy is writable, and in ordinary memory even if the array is pinned."""
    return sys.modules["numpy"].array(array)


def _copy_jax_array(array: Any) -> Any:
    jax = sys.modules["jax"]
    if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
        _refuse(array)
    return _copy_to_numpy(array)


def _refuse_foreign_array(array: Any) -> Any:
    try:
        is_on_host = array.__dlpack_device__()[0] in _DLPACK_HOST
    except Exception:
        is_on_host = not hasattr(array, "__cuda_array_interface__")
    return array if is_on_host else _refuse(array)


def _rule_of_torch(kind: type) -> Rule | None:
    torch = sys.modules["torch"]
    if issubclass(kind, torch.Tensor):
        return _copy_tensor
    if issubclass(kind, torch.Generator | torch.UntypedStorage):
        return _refuse_on_device
    if issubclass(kind, torch.TypedStorage):
        return lambda storage: _refuse_on_device(storage._untyped_storage) and storage
    is_handle = any(base.__name__ in _TORCH_HANDLES for base in kind.__mro__)
    return _refuse if is_handle or kind is torch.cuda.device else None


def _rule_of_jax(kind: type) -> Rule | None:
    jax = sys.modules["jax"]
    if issubclass(kind, jax.Device | jax.sharding.Sharding | jax.sharding.Mesh):
        return _refuse
    return _copy_jax_array if hasattr(kind, "block_until_ready") else None


@functools.lru_cache(maxsize=4096)
def _rule_for(kind: type) -> Rule | None:
    """None for a type that is pickled as usual."""
    if issubclass(kind, type | BaseException | tuple):
        return None
    modules = [f"{base.__module__}." for base in kind.__mro__]
    libraries = {module.partition(".")[0] for module in modules}
    if "numpy" in libraries:
        return _copy_to_numpy if libraries & GPU_LIBRARIES else None
    if "torch" in libraries and (rule := _rule_of_torch(kind)):
        return rule
    if libraries & {"jax", "jaxlib"} and (rule := _rule_of_jax(kind)):
        return rule
    if libraries & {"cupy", "cupyx"} and hasattr(kind, "get") and hasattr(kind, "shape"):
        return lambda array: array.get()
    if libraries & {"numba", "numba_cuda"} and hasattr(kind, "copy_to_host"):
        return lambda array: array.copy_to_host()
    if any(module.startswith(_HANDLE_MODULES) for module in modules):
        return _refuse
    if libraries <= {"builtins", "ctypes", "_ctypes"} or "_ctypes" in libraries:
        return _refuse if any(base.__name__ in _POINTERS for base in kind.__mro__) else None
    is_array = hasattr(kind, "__cuda_array_interface__") or hasattr(kind, "__dlpack_device__")
    return _refuse_foreign_array if is_array else None


def _class_of(value: object) -> type:
    """Numba hands its devices and contexts out behind weak proxies."""
    return value.__class__ if type(value) in weakref.ProxyTypes else type(value)


class _ResultPacker(Packer):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value in tokens:
            return find_sent, (tokens[value],)
        kind = _class_of(value)
        rule = _rule_for(kind)
        if rule is None and kind in tokens and not isinstance(value, type):
            return reduce_instance(value)
        copy = rule(value) if rule else value
        return super().reducer_override(value) if copy is value else copy.__reduce_ex__(PROTOCOL)


def _list_contents(value: Any) -> Iterator[tuple[str, object]]:
    """Each thing that the value holds, with the Python that leads to it."""
    if isinstance(value, ModuleType) or (isinstance(value, type) and is_importable(value)):
        return
    yield ".__class__", type(value)
    if isinstance(value, dict):
        for position, (key, item) in enumerate(value.items()):
            yield f"[{key!r}]", item
            yield f".keys()[{position}]", key
    elif isinstance(value, list | tuple | set | frozenset | collections.deque):
        yield from ((f"[{position}]", item) for position, item in enumerate(value))
    elif isinstance(value, FunctionType):
        yield ".__closure__", value.__closure__
        yield ".__defaults__", value.__defaults__
        for name in read_facts(value.__code__).global_names:
            yield f".__globals__[{name!r}]", value.__globals__.get(name)
    elif isinstance(value, CellType):
        yield ".cell_contents", value.cell_contents
    elif isinstance(value, MethodType):
        yield ".__self__", value.__self__
    elif isinstance(value, functools.partial):
        yield from ((".args", value.args), (".keywords", value.keywords), (".func", value.func))
    elif getattr(value, "dtype", None) == "O":
        yield from ((f".flat[{k}]", item) for k, item in enumerate(getattr(value, "flat", ())))
    slots = [name for base in type(value).__mro__ for name in getattr(base, "__slots__", ())]
    for name in [*getattr(value, "__dict__", ()), *slots]:
        yield f".{name}", getattr(value, name, None)


def _find_place(result: object, culprit: object) -> str:
    waiting = collections.deque([("result", result)])
    seen = {id(result): result}
    while waiting:
        place, value = waiting.popleft()
        if value is culprit:
            return place
        for step, item in _list_contents(value):
            if type(item) not in PLAIN_TYPES and id(item) not in seen:
                seen[id(item)] = item
                waiting.append((place + step, item))
    return "something within the result"


def _explain(result: object, culprit: object) -> str:
    kind = _class_of(culprit)
    try:
        place = _find_place(result, culprit)
    except Exception:  # from some object's own code
        place = "something within the result"
    advice = next((text for word, text in _ADVICE.items() if word in kind.__name__.lower()), None)
    return (
        f"{place} is a {kind.__module__}.{kind.__qualname__}, which means nothing outside this "
        f"worker's process. {advice or _USUAL_ADVICE}"
    )


def pack_result(result: object) -> Parts:
    if type(result) in PLAIN_TYPES:
        return [pickle.dumps(result, PROTOCOL)]
    try:
        return _ResultPacker().pack(result)
    except _Refusal as refusal:
        culprit = refusal.culprit
    raise DeviceHandleError(_explain(result, culprit))
