"""An exact and fast runtime for neural-network graphs with Android NNAPI's operations."""

import pkgutil

# In a checkout this folder comes first on the path, and would hide the installed extension.
__path__ = pkgutil.extend_path(__path__, __name__)

from . import compat, ops, plugin  # noqa: F401  Importing compat installs the released aliases.
from .api.compiled import CompiledModel
from .api.model import Model, load
from .api.quantized import Quantized
from .api.symbol import Symbol
from .base.errors import Error, ExecutionError, FileError, InputError, ModelError, UnsupportedError
from .tensor.types import OperandType

__all__ = [
    "CompiledModel",
    "Error",
    "ExecutionError",
    "FileError",
    "InputError",
    "Model",
    "ModelError",
    "OperandType",
    "Quantized",
    "Symbol",
    "UnsupportedError",
    "load",
    "ops",
    "plugin",
]
