"""Loops that NumPy cannot express, compiled by Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(signature: str | None = None, **options: Any) -> Callable[[Loop], Loop]:
    """The machine code is kept on disk, if there is anywhere to keep it."""

    def compile_(loop: Loop) -> Loop:
        import numba  # slow to import

        try:
            return cast(Loop, numba.jit(signature, cache=True, nogil=True, **options)(loop))
        except RuntimeError:  # a service's account may write neither to the package nor to a home
            return cast(Loop, numba.jit(signature, nogil=True, **options)(loop))

    return compile_
