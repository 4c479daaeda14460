"""Loops that NumPy cannot express are compiled, on first use, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Loop = TypeVar("Loop", bound=Callable[..., Any])


def kernel(loop: Loop) -> Loop:
    """Compile a loop that allocates nothing, and is always given the same array types.

    A first run waits for the compiler. So kernels fill arrays that their caller made, which needs
    no reference counting, and call no other kernel, which would be optimised twice.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Loop, numba.jit(cache=True, **options)(loop))  # type: ignore[call-overload]
