"""Loops that NumPy cannot express are compiled, on first use, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Loop = TypeVar("Loop", bound=Callable[..., Any])
SPARE: dict[str, Any] = {"no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}


def kernel(loop: Loop) -> Loop:
    """Compile a loop that allocates nothing, and is always given the same array types.

    A first run waits for the compiler. So kernels fill arrays that their caller made, which needs
    no reference counting, and call no other kernel, which would be optimised twice. Nor do they
    call `min` or `max`, which Numba compiles as functions of their own.
    """
    return cast(Loop, numba.jit(cache=True, nogil=True, error_model="numpy", **SPARE)(loop))
