"""Usage: with_cupy.py BYTES_IN_AN_ARRAY"""

import sys
from functools import partial

import cupy  # type: ignore[import-not-found]
from arrays import Maker, race

if __name__ == "__main__":
    # This is its fastest generator, and the one that the other sides use.
    state = cupy.random.RandomState(1, method=cupy.cuda.curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
    maker = Maker(state.random_sample, state.standard_normal, cupy.exp)
    race(lambda work, count: partial(work, maker, count), int(sys.argv[1]))
