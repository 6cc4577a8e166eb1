"""Layout changes by torch.compile and jax.jit: for one shape, into an array that exists."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from usmem.bench.cases import Case
from usmem.bench.data import optional_module

COMPILERS = ("torch.compile", "jax.jit")

# Waits for its work, and returns the result.
Compiled = Callable[[], Any]


def by_torch(torch: Any, case: Case, dst: Any, whole: Any) -> Compiled:
    """`whole` is the C-ordered source, and both are tensors."""
    inner, axes = case.inner, case.axes

    def permute(dst: Any, whole: Any) -> None:
        dst.copy_(whole[inner].permute(axes))

    # PyTorch stops compiling a function that it has met with many shapes.
    torch.compiler.reset()
    compiled = torch.compile(
        permute, dynamic=False, fullgraph=True, options={"max_autotune_pointwise": True}
    )
    wait = torch.cuda.current_stream(dst.device).synchronize if dst.is_cuda else lambda: None

    def call() -> Any:
        compiled(dst, whole)
        wait()
        return dst

    return call


def _by_jax(jax: Any, case: Case, whole: Any) -> Compiled:
    # Each result is donated to the next call, which writes over it.
    compiled = jax.jit(
        lambda last, whole: whole[case.inner].transpose(case.axes),
        donate_argnums=0,
        keep_unused=True,
    )
    result = jax.numpy.zeros(case.result_shape, case.dtype, device=whole.device)

    def call() -> Any:
        nonlocal result
        result = compiled(result, whole).block_until_ready()
        return result

    return call


def _jax_on(platform: str) -> Any:
    # Or it would take three quarters of the card.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = optional_module("jax")
    return jax if jax and platform in ("cpu", jax.default_backend()) else None


@contextlib.contextmanager
def compiled_calls(
    case: Case, dst: Any, whole: Any, platform: str, torch: Any
) -> Iterator[dict[str, Compiled]]:
    """By each compiler that runs on the platform, "cpu" or "gpu". The arrays are usmem's."""
    calls = {}
    if torch:
        tensors = torch.from_dlpack(dst), torch.from_dlpack(whole)
        calls["torch.compile"] = by_torch(torch, case, *tensors)
    with contextlib.ExitStack() as stack:
        if jax := _jax_on(platform):
            stack.callback(jax.config.update, "jax_enable_x64", jax.config.jax_enable_x64)
            jax.config.update("jax_enable_x64", True)
            calls["jax.jit"] = _by_jax(jax, case, jax.numpy.from_dlpack(whole))
        yield calls
