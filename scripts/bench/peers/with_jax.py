"""Usage: with_jax.py BYTES_IN_AN_ARRAY [PLATFORM]"""

import itertools
import sys
from collections.abc import Callable
from functools import partial

import jax
from arrays import Array, Maker, Work, race


def compiled(work: Work, count: int) -> Callable[[], Array]:
    # The key is an argument, so that the compiler cannot work the answer out beforehand.
    def with_key(key: Array) -> Array:
        keys = (jax.random.fold_in(key, number) for number in itertools.count())
        maker = Maker(
            lambda shape, dtype: jax.random.uniform(next(keys), shape, dtype),
            lambda shape, dtype: jax.random.normal(next(keys), shape, dtype),
            jax.numpy.exp,
        )
        return work(maker, count)

    return partial(jax.jit(with_key), jax.random.key(1))


def main(array_bytes: str, platform: str = "cuda") -> None:
    # Left to choose, it would quietly use the CPU when it cannot use the GPU.
    jax.config.update("jax_platforms", platform)
    jax.config.update("jax_enable_x64", True)
    race(compiled, int(array_bytes))


if __name__ == "__main__":
    main(*sys.argv[1:])
