"""The formulas of ../second_set.c, for the peers."""

from .library import Array, Library

Results = tuple[Array, ...]

EPSILON, SIGMA_SQUARED, RATE, VOLATILITY = 1e-5, 1e-4, 0.02, 0.3


def neighbours(u: Array) -> Array:
    return (u[:-2, 1:-1] + u[2:, 1:-1]) + (u[1:-1, :-2] + u[1:-1, 2:])


def jacobi(lib: Library, u: Array) -> Results:
    def sweep(u: Array) -> Array:
        return lib.set_interior(u, 0.2 * (u[1:-1, 1:-1] + neighbours(u)))

    return (lib.repeat(100, sweep, lib.copy(u)),)


def diffusion(lib: Library, u: Array, coefficient: Array) -> Results:
    def limited(flux: Array, slope: Array) -> Array:
        return lib.xp.where(flux * slope > 0, 0, flux)

    lap = 4 * u[1:-1, 1:-1] - neighbours(u)
    x = limited(lap[1:, 1:-1] - lap[:-1, 1:-1], u[2:-1, 2:-2] - u[1:-2, 2:-2])
    y = limited(lap[1:-1, 1:] - lap[1:-1, :-1], u[2:-2, 2:-1] - u[2:-2, 1:-2])
    return (u[2:-2, 2:-2] - coefficient * ((x[1:] - x[:-1]) + (y[:, 1:] - y[:, :-1])),)


def periodic(lib: Library, u: Array) -> Results:
    roll = lib.xp.roll
    return ((roll(u, 1, 0) + roll(u, -1, 0)) + (roll(u, 1, 1) + roll(u, -1, 1)) - 4 * u,)


def rotate_half(lib: Library, x: Array, cosine: Array, sine: Array) -> Results:
    a, b = x[..., :64], x[..., 64:]
    return (lib.xp.concatenate([a * cosine - b * sine, b * cosine + a * sine], -1),)


def join(lib: Library, *parts: Array) -> Results:
    return (lib.xp.concatenate(list(parts), -1),)


def lookup_norm(lib: Library, table: Array, ids: Array, positions: Array, g: Array, b: Array) -> Results:
    x = lib.take_rows(table, ids) + positions
    d = x - lib.row_mean(x)
    return (d * (1 / lib.xp.sqrt(lib.row_mean(d * d) + EPSILON)) * g + b,)


def pair_forces(lib: Library, x: Array) -> Results:
    d = x[:, None] - x
    r2 = lib.sum(d * d, 2, keepdims=True)
    inverse = lib.xp.where(r2 > 0, 1 / r2, 0)
    s2 = SIGMA_SQUARED * inverse
    s6 = s2 * s2 * s2
    return (lib.sum(s6 * (48 * s6 - 24) * inverse * d, 1),)


def option(lib: Library, a: Array, b: Array, c: Array) -> Results:
    def normal_cdf(x: Array) -> Array:
        return 0.5 * (1 + lib.erf(x * 0.7071067811865476))

    xp = lib.xp
    spot, strike, years = 10 * xp.abs(a) + 50, 10 * xp.abs(b) + 50, xp.abs(c) + 0.25
    spread = VOLATILITY * xp.sqrt(years)
    d = (xp.log(spot / strike) + (RATE + VOLATILITY * VOLATILITY / 2) * years) / spread
    discounted = strike * xp.exp(-RATE * years)
    call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread)
    return call, call - spot + discounted


def mandelbrot(lib: Library, c: Array) -> Results:
    return (lib.repeat(50, lambda z: lib.xp.where(lib.xp.abs(z) < 2, z**2 + c, z), c),)


def pool(lib: Library, x: Array) -> Results:
    end = x.shape[-1] - 2
    largest = x[..., :end:2, :end:2]
    for k in range(1, 9):
        largest = lib.xp.maximum(largest, x[..., k // 3 : end + k // 3 : 2, k % 3 : end + k % 3 : 2])
    return (largest,)


def norm_backward(lib: Library, x: Array, weight: Array, target: Array) -> Results:
    """The gradients are written out, so that a library needs no differentiation."""
    scale = 1 / lib.xp.sqrt(lib.row_mean(x * x) + EPSILON)
    normal, incoming = x * scale, target * weight
    return scale * (incoming - normal * lib.row_mean(incoming * normal)), lib.sum(target * normal, 0)


def integers(lib: Library, image: Array, labels: Array) -> Results:
    return (lib.astype(image // 3 + labels % 7, "float32"),)
