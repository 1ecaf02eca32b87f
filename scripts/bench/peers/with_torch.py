"""Usage: with_torch.py BYTES_IN_AN_ARRAY [DEVICE]"""

import sys
from functools import partial

import torch
from arrays import Maker, race


def main(array_bytes: str, device: str = "cuda") -> None:
    maker = Maker(
        lambda shape, dtype: torch.rand(shape, dtype=getattr(torch, dtype), device=device),
        lambda shape, dtype: torch.randn(shape, dtype=getattr(torch, dtype), device=device),
        torch.exp,
    )
    race(lambda work, count: partial(work, maker, count), int(array_bytes))


if __name__ == "__main__":
    main(*sys.argv[1:])
