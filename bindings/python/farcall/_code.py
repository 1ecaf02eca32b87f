"""What can be told of a function or class without running it."""

import dis
import functools
import importlib
import sys
from types import BuiltinMethodType, CodeType, MethodType, ModuleType
from typing import Any, NamedTuple

CACHED_FUNCTION: Any = type(functools.cache(len))


class Facts(NamedTuple):
    """Of a code object and of those within it."""

    global_names: tuple[str, ...]
    imports: frozenset[str]  # top-level names
    writes_outside: bool  # to a global, an attribute, or a variable of an enclosing function


@functools.lru_cache(maxsize=4096)
def read_facts(code: CodeType) -> Facts:
    names: dict[str, None] = {}
    imports = set()
    writes_outside = False
    for instruction in dis.get_instructions(code):
        action, argument = instruction.opname, instruction.argval
        if action in ("LOAD_GLOBAL", "LOAD_NAME"):
            names[argument] = None
        elif action == "IMPORT_NAME" and argument:
            imports.add(argument.partition(".")[0])
        elif action in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR"):
            writes_outside = True
        elif action in ("STORE_DEREF", "DELETE_DEREF"):
            writes_outside |= argument in code.co_freevars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = read_facts(constant)
            names.update(dict.fromkeys(inner.global_names))
            imports |= inner.imports
            writes_outside |= inner.writes_outside
    return Facts(tuple(names), frozenset(imports), writes_outside)


def look_up(module: str, qualified_name: str) -> Any:
    """What an imported module has under that name, or None."""
    found = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found


def is_importable(definition: Any) -> bool:
    """Whether a function or class is pickled as its name, which a worker then imports."""
    module = getattr(definition, "__module__", None)
    if module is None or module == "__main__":
        return False
    return look_up(module, definition.__qualname__) is definition


def import_name(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def reduce_to_name(value: Any) -> Any:
    """For what cloudpickle would refuse or copy, though a worker has its own. Else None."""
    if isinstance(value, ModuleType) and type(value) is not ModuleType:  # torch.backends.cudnn
        is_imported = sys.modules.get(value.__name__) is value
        return (importlib.import_module, (value.__name__,)) if is_imported else None
    if isinstance(value, BuiltinMethodType | MethodType):
        # These are methods of a hidden generator, with a copy of which all tasks would draw alike.
        name = getattr(value, "__name__", "")
        for module in ("random", "numpy.random"):
            if look_up(module, name) is value:
                return import_name, (module, name)
    return None
