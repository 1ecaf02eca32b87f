#!/usr/bin/env python3
"""Draws where light is absorbed in a slab of tissue, which is the README's picture.

Usage: examples/photon_map.py PICTURE.png [PHOTONS]. It needs the farcall package and Matplotlib.
"""

import sys
from pathlib import Path

import numpy
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import farcall

CELLS = 200
TISSUE = {"mu_a": 10, "mu_s": 90, "g": 0.75, "depth": 0.02, "radius": 0.04}  # in cm


def main(picture: str, photons: str = "1e8") -> None:
    kernel = Path(__file__).with_name("photons.c")
    with farcall.Pool() as pool:
        job = {"kernel": kernel, "define": {"CELLS": CELLS}, "param": TISSUE, "count": photons}
        result = pool.reduce("mean", **job).result()

    # The last ring also holds all that is further out, and is left out.
    edges = numpy.linspace(0, TISSUE["radius"], CELLS + 1)[:-1]
    volumes = numpy.pi * numpy.diff(edges**2) * TISSUE["depth"] / CELLS
    density = result["absorbed"]["mean"][:, :-1] / volumes

    figure = Figure(figsize=(8, 2.3), dpi=110, layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(
        numpy.hstack([density[:, ::-1], density]),
        extent=(-10 * edges[-1], 10 * edges[-1], 10 * TISSUE["depth"], 0),
        norm=LogNorm(),
        cmap="magma",
    )
    axes.set(xlabel="distance from the beam (mm)", ylabel="depth (mm)")
    figure.colorbar(image, label="absorbed (1/cm³)", shrink=0.9)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
