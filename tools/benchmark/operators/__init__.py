"""Every operator, at a small and a large size, in its common types and layouts. A module holds a family."""

import importlib
import pkgutil
from functools import partial

from ..cases import Suite
from .make import LARGE, SMALL, Family


def families() -> Family:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "make"]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {name: build for module in modules for name, build in module.CASES.items()}


def operator_suite() -> Suite:
    for name, build in families().items():
        yield f"{name}/small", partial(build, SMALL)
        yield f"{name}/large", partial(build, LARGE)
