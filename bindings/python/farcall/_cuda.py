"""On a GPU worker: finds the sticky CUDA error that a task has left behind.

A bad index in a kernel raises nothing in the task that launched it, and then makes every later call
fail. Waiting for the GPU after each task puts the blame where it belongs."""

import ctypes


class Driver:
    """It never initialises CUDA or makes a context. It looks only at those that tasks have made."""

    def __init__(self) -> None:
        self._calls = ctypes.CDLL("libcuda.so.1")

    def find_fault(self) -> str | None:
        count = ctypes.c_int()
        if self._calls.cuDeviceGetCount(ctypes.byref(count)):  # no task has used CUDA
            return None
        current = ctypes.c_void_p()
        self._calls.cuCtxGetCurrent(ctypes.byref(current))
        fault = self._synchronize() if current else 0
        for device in range(count.value):
            fault = fault or self._check_primary_context(device, current)
        return self._describe(fault) if fault else None

    def _synchronize(self) -> int:
        """An error that is gone at the second try is not sticky."""
        return int(self._calls.cuCtxSynchronize() and self._calls.cuCtxSynchronize())

    def _check_primary_context(self, ordinal: int, checked: ctypes.c_void_p) -> int:
        """JAX uses it only on threads of its own."""
        device, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
        self._calls.cuDeviceGet(ctypes.byref(device), ordinal)
        self._calls.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active))
        if not is_active:
            return 0
        context = ctypes.c_void_p()
        fault: int = self._calls.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
        if fault:
            return fault
        if context.value != checked.value and not self._calls.cuCtxPushCurrent_v2(context):
            fault = self._synchronize()
            self._calls.cuCtxPopCurrent_v2(ctypes.byref(context))
        self._calls.cuDevicePrimaryCtxRelease_v2(device)
        return fault

    def _describe(self, fault: int) -> str:
        text = ctypes.c_char_p()
        self._calls.cuGetErrorString(fault, ctypes.byref(text))
        return f"CUDA error {fault} ({(text.value or b'unknown').decode(errors='replace')})"
