"""The classic kernels for jax.jit, with the signatures of numpy_kernels.py.

A step's number is traced, and a slice's length cannot depend on it, so masks take the place of such slices.
"""

import importlib
from typing import Any

import numpy_kernels as shared
from numpy_kernels import INNER, Array, State

jnp: Any = importlib.import_module("jax.numpy")
lax: Any = importlib.import_module("jax.lax")

covariance, gemver, nbody = shared.covariance, shared.gemver, shared.nbody


def jacobi_1d(k: Array, a: Array, b: Array) -> State:
    b = b.at[1:-1].set((a[:-2] + a[1:-1] + a[2:]) / 3)
    return a.at[1:-1].set((b[:-2] + b[1:-1] + b[2:]) / 3), b


def jacobi_2d(k: Array, a: Array, b: Array) -> State:
    b = b.at[INNER].set(0.2 * (shared.neighbours(a) + a[INNER]))
    return a.at[INNER].set(0.2 * (shared.neighbours(b) + b[INNER])), b


def heat_3d(k: Array, a: Array, b: Array) -> State:
    b = b.at[1:-1, 1:-1, 1:-1].set(shared.heated(a))
    return a.at[1:-1, 1:-1, 1:-1].set(shared.heated(b)), b


def red_black(k: Array, u: Array) -> State:
    parity = jnp.indices(u[INNER].shape).sum(0) % 2
    for colour in range(2):
        u = u.at[INNER].set(jnp.where(parity == colour, 0.25 * shared.neighbours(u), u[INNER]))
    return (u,)


def fdtd_2d(k: Array, ex: Array, ey: Array, hz: Array) -> State:
    ey = ey.at[0].set(k).at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
    ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
    curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
    return ex, ey, hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl)


def limited_diffusion(k: Array, u: Array) -> State:
    return (u.at[2:-2, 2:-2].set(u[2:-2, 2:-2] + 0.02 * shared.net_flux(u, jnp.where)),)


def implicit_columns(u: Array) -> Array:
    def eliminate(last: State, row: Array) -> tuple[State, State]:
        pivot = 1.8 - 0.4 * last[0]
        now = 0.4 / pivot, (0.4 * (row[:-2] + row[2:]) + 0.2 * row[1:-1] + 0.4 * last[1]) / pivot
        return now, now

    def substitute(below: Array, row: State) -> State:
        return (row[0] * below + row[1],) * 2

    rows = lax.scan(eliminate, (jnp.zeros(len(u) - 2), u[0, 1:-1]), u[1:-1])[1]
    return u.at[INNER].set(lax.scan(substitute, u[-1, 1:-1], rows, reverse=True)[1])


def adi(k: Array, u: Array) -> State:
    return (implicit_columns(implicit_columns(u).T).T,)


def recursive_filter(k: Array, y: Array) -> State:
    def smooth(last: State, row: Array) -> tuple[State, Array]:
        now = 0.36 * row + 0.8 * last[1] - 0.16 * last[0]
        return (last[1], now), now

    for _ in range(2):
        y = y.T
        y = y.at[2:].set(lax.scan(smooth, (y[0], y[1]), y[2:])[1])
    return (y,)


def cavity(k: Array, u: Array, v: Array, p: Array) -> State:
    source = shared.pressure_source(u, v)

    def sweep(_: Array, p: Array) -> Array:
        p = p.at[INNER].set(0.25 * (shared.neighbours(p) - source))
        p = p.at[:, -1].set(p[:, -2])
        p = p.at[:, 0].set(p[:, 1])
        return p.at[0].set(p[1])

    p = lax.fori_loop(0, 20, sweep, p)
    new_u = u.at[INNER].set(shared.moved(u, u, v, shared.along_x(p))).at[-1].set(0.1)
    return new_u, v.at[INNER].set(shared.moved(v, u, v, shared.along_y(p))), p


def conjugate_gradients(k: Array, x: Array, r: Array, p: Array, last_rho: Array) -> State:
    rho = jnp.sum(r * r)
    p = r + rho / last_rho * p
    q = -shared.laplacian(jnp.pad(p, 1))
    alpha = jnp.where(rho < 1e-20, 0, rho / jnp.sum(p * q))
    return x + alpha * p, r - alpha * q, p, rho


def lu(k: Array, a: Array) -> State:
    after = jnp.arange(len(a)) > k
    column = jnp.where(after, a[:, k] / a[k, k], a[:, k])
    return ((a - jnp.outer(column * after, a[k] * after)).at[:, k].set(column),)


def gauss_jordan(k: Array, a: Array, b: Array) -> State:
    pair = jnp.array([k, jnp.argmax(jnp.abs(a[:, k]) * (jnp.arange(len(a)) >= k))])
    a, b = a.at[pair].set(a[pair[::-1]]), b.at[pair].set(b[pair[::-1]])
    a, b = a.at[k].divide(a[k, k]), b.at[k].divide(a[k, k])
    factors = a[:, k].at[k].set(0)
    return a - jnp.outer(factors, a[k]), b - factors * b[k]


def cholesky(k: Array, a: Array) -> State:
    before = jnp.arange(len(a)) < k
    column = a[:, k] - a @ (a[k] * before)
    return (a.at[:, k].set(jnp.where(before, a[:, k], column / jnp.sqrt(column[k]))),)


def gram_schmidt(k: Array, a: Array, r: Array) -> State:
    norm = jnp.sqrt(a[:, k] @ a[:, k])
    q = a[:, k] / norm
    row = (q @ a) * (jnp.arange(len(a)) > k)
    return (a - jnp.outer(q, row)).at[:, k].set(q), r.at[k].set(row.at[k].set(norm))


def triangular_solve(k: Array, lower: Array, x: Array) -> State:
    return lower, x.at[k].set((x[k] - lower[k] @ (x * (jnp.arange(len(x)) < k))) / lower[k, k])


def durbin(k: Array, r: Array, y: Array, error: Array) -> State:
    backwards = jnp.roll(y[::-1], k)  # y is zero from k on
    alpha = -(r[k] + r @ backwards) / error
    return r, (y + alpha * backwards).at[k].set(alpha), error * (1 - alpha * alpha)


def floyd_warshall(k: Array, path: Array) -> State:
    return (jnp.minimum(path, path[:, k, None] + path[k]),)


def mandelbrot(k: Array, x: Array, y: Array, count: Array) -> State:
    return shared.mandelbrot(k, x, y, count, jnp.where)
