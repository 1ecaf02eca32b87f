"""Print the polynomial coefficients and the digits of 1 / (2 pi) that kernels/math uses.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to minimax. The
lowest coefficient is rounded first and the rest are fitted again, so they absorb its rounding.
Needs mpmath. The build never runs this: released coefficients do not change.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from mpmath import mp  # type: ignore

mp.prec = 300
Function = Callable[[Any], Any]


class Fit(NamedTuple):
    function: Function
    low: float
    high: float
    terms: int
    weight: Function


def rounded(x: Any, bits: int) -> Any:
    with mp.workprec(bits):
        return +x


def literal(x: Any, bits: int) -> str:
    digits, exponent = float(rounded(x, bits)).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{int(exponent)}{'F' if bits == 24 else ''}"


def solve(fit: Fit, bits: int) -> tuple[list[str], float]:
    """Return the coefficients, and log2 of the largest weighted error at the nodes."""
    count = 4 * fit.terms
    low, high = mp.mpf(fit.low), mp.mpf(fit.high)
    angles = [mp.mpf(2 * i + 1) / (2 * count) for i in range(count)]
    nodes = [(low + high) / 2 + (high - low) / 2 * mp.cospi(angle) for angle in angles]
    basis = mp.matrix([[fit.weight(x) * x**k for k in range(fit.terms)] for x in nodes])
    rest = mp.matrix([fit.weight(x) * fit.function(x) for x in nodes])
    normal = basis.T * basis
    found = []
    for k in range(fit.terms):
        value = rounded(mp.lu_solve(normal[k:, k:], basis[:, k:].T * rest)[0], bits)
        rest -= basis[:, k] * value
        found.append(literal(value, bits))
    return found, float(mp.log(mp.norm(rest, mp.inf), 2))


def tail(function: Function, head: list[Any], high: float, terms: int) -> Fit:
    """Fit what is left of function(z) after the leading terms `head`, on [0, high]."""
    n = len(head)
    return Fit(
        lambda z: (function(z) - mp.polyval(head[::-1], z)) / z**n, 0, high, terms, lambda z: z**n
    )


def odd(function: Function) -> Function:
    """Write an odd f(x) as x g(x^2), and return g."""
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def exp_tail(r: Any) -> Any:
    return (mp.expm1(r) - r) / r**2


def scaled_erfc(t: Any, centre: int) -> Any:
    x = centre * (1 + t) / (1 - t)
    return ((1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1) * (x + centre) / x


def log_erfc(u: Any) -> Any:
    return mp.log(mp.erfc(1 + u))


def lgamma_tail(t: Any) -> Any:
    return (mp.loggamma(2 + t) - (1 - mp.euler) * t - (mp.zeta(2) - 1) / 2 * t**2) / t**3


def stirling(x: Any) -> Any:
    return mp.loggamma(1 / x) - (1 / x - 0.5) * mp.log(1 / x) + 1 / x - mp.log(2 * mp.pi) / 2


def fits(bits: int) -> dict[str, Fit]:
    def by(double: Any, single: Any) -> Any:
        return double if bits == 53 else single

    r = 0.3466
    two = mp.mpf(2)
    log = odd(lambda s: 2 * mp.atanh(s))
    table = {
        "exp": Fit(exp_tail, -r, r, by(10, 5), lambda x: x * x / mp.exp(x)),
        "expm1": Fit(lambda x: (exp_tail(x) - 0.5) / x, -r, r, by(10, 5), lambda x: x * x),
        "log": tail(log, [2], 0.02944, by(7, 3)),
        "log_precise": tail(log, [2, two / 3, two / 5], 0.02944, by(7, 3)),
        "sin": tail(odd(mp.sin), [1], 0.62, by(6, 4)),
        "cos": tail(lambda z: mp.cos(mp.sqrt(z)), [1, -0.5], 0.62, by(6, 3)),
        "atan": tail(odd(mp.atan), [1], 0.25, by(12, 5)),
        "asin": tail(odd(mp.asin), [1], 0.25, by(13, 6)),
        "erf_small": Fit(lambda z: odd(mp.erf)(z) - 1, 0, 1, by(13, 7), lambda _: 1),
        "erf_large": Fit(log_erfc, 0, by(5, 3), by(18, 7), lambda u: mp.erfc(1 + u)),
        "erfc": Fit(
            lambda t: scaled_erfc(t, by(4, 2)), -1, by(0.747, 0.681), by(23, 11), lambda t: 1 + t
        ),
        "cbrt": Fit(mp.cbrt, 0.35, 2.83, 6, lambda x: 1 / mp.cbrt(x)),
    }
    if bits == 53:
        table["lgamma"] = Fit(lgamma_tail, -0.5, 0.5, 18, lambda t: t * t)
        table["stirling"] = tail(odd(stirling), [], 0.01, 7)
    return table


def erfinv_point(w: Any, in_tail: bool) -> tuple[Any, Any]:
    """Return the deficit of kernels/math/normal.h at w, and how much its error counts."""
    x = 1 if in_tail else mp.sqrt(-mp.expm1(-w))
    log_of_rest = -w if in_tail else -w - mp.log1p(x)  # log(1 - x)
    y = mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_of_rest, mp.sqrt(w))
    square = (y / x) ** 2
    return (mp.pi / 4 + w - square) / w, w / (2 * square)


def erfinv_ratio(low: float, high: float, terms: int) -> tuple[list[str], list[str], float]:
    """Fit a ratio of polynomials to the deficit. Return both, and log2 of the largest error.

    Each round solves above - deficit * below = 0, weighted by the last round's denominator.
    """
    count = 6 * terms
    shares = [(1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
    nodes = [(low + 4) * mp.power((high + 4) / (low + 4), share) - 4 for share in shares]
    points = [(w, *erfinv_point(w, low > 0)) for w in nodes]
    below = [mp.mpf(1)]
    for _ in range(8):
        rows, wanted = [], []
        for w, value, weight in points:
            scale = weight / mp.polyval(below[::-1], w)
            powers = [scale * w**k for k in range(terms)]
            rows.append(powers + [-value * power for power in powers[1:]])
            wanted.append(scale * value)
        with mp.workprec(1000):
            found = list(mp.lu_solve(mp.matrix(rows), mp.matrix(wanted)))
        above, below = found[:terms], [mp.mpf(1), *found[terms:]]
    errors = [
        weight * (mp.polyval(above[::-1], w) / mp.polyval(below[::-1], w) - value)
        for w, value, weight in points
    ]
    error = float(mp.log(mp.norm(errors, mp.inf), 2))
    return [literal(c, 53) for c in above], [literal(c, 53) for c in below], error


def turn_digits() -> list[str]:
    """Return the signed digits of 1 / (2 pi) in base 2^52, each divided by the base."""
    digits = []
    with mp.workprec(1400):
        rest = 1 / (2 * mp.pi)
        for _ in range(23):
            digit = mp.nint(rest * 2**52)
            rest = rest * 2**52 - digit
            digits.append(literal(digit / 2**52, 53))
    return digits


def quarter_turn_windows() -> list[str]:
    """Return 2 / pi as two doubles, less what only adds whole turns to a float above 2^start."""
    windows = []
    for start in (0, 50, 76, 102):
        period = mp.mpf(2) ** (25 - start)
        value = 2 / mp.pi - period * mp.nint(2 / mp.pi / period)
        windows += [literal(value, 53), literal(value - rounded(value, 53), 53)]
    return windows


def main() -> None:
    for bits in (53, 24):
        for name, fit in fits(bits).items():
            coefficients, error = solve(fit, bits)
            print(f"{name}, {bits} bits, error 2^{error:.1f}: {', '.join(coefficients)}")
    for low, high, terms in ((0, 16.7, 13), (17.3, 744, 12)):
        above, below, error = erfinv_ratio(low, high, terms)
        print(f"erfinv from {low}, error 2^{error:.1f}: {', '.join(above)} / {', '.join(below)}")
    print("turn digits:", ", ".join(turn_digits()))
    print("quarter-turn windows:", ", ".join(quarter_turn_windows()))


if __name__ == "__main__":
    main()
