"""How the loops that measure cells are compiled, on first use."""

from typing import Any

from numpy.typing import NDArray

from celltally.compiling import Loop, compiled

Array = NDArray[Any]
SPARE: dict[str, Any] = {"no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}


def kernel(loop: Loop) -> Loop:
    """Compile a loop that allocates nothing, and is always given the same array types.

    A first run waits for the compiler. So kernels fill arrays that their caller made, which needs
    no reference counting, and call no other kernel, which would be optimised twice. Nor do they
    call `min` or `max`, which Numba compiles as functions of their own.
    """
    return compiled(error_model="numpy", **SPARE)(loop)
