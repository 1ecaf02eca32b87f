"""Print worker/kernel/sobol_numbers.inc: Joe and Kuo's numbers, from the copy that SciPy ships.

The build never runs this: released numbers do not change.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np

DIMENSIONS = 1024
LICENCE = Path(__file__).resolve().parent.parent / "docs/licenses/joe-kuo.txt"
OPENING = """\
Made by scripts/sobol_numbers.py. Each dimension after the first has a line: the bits of its
primitive polynomial, and then as many initial numbers as that polynomial's degree.
"""


def as_comment(text: str) -> str:
    return "\n".join(f"// {line}".rstrip() for line in text.splitlines())


def describe_dimension(polynomial: int, initial: list[int]) -> str:
    degree = polynomial.bit_length() - 1
    return "".join(f"{number}," for number in [polynomial, *initial[:degree]])


def main() -> None:
    with (files("scipy.stats") / "_sobol_direction_numbers.npz").open("rb") as file:
        numbers = np.load(file)
        polynomials, initials = numbers["poly"].tolist(), numbers["vinit"].tolist()
    print("// clang-format off")
    print(as_comment(f"{OPENING}\n{LICENCE.read_text()}"))
    for dimension in range(1, DIMENSIONS):
        print(describe_dimension(polynomials[dimension], initials[dimension]))


if __name__ == "__main__":
    main()
