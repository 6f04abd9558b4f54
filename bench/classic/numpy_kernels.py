"""The classic kernels in NumPy. Each takes the step's number and the state, and returns the new state.

They work in place where that is usual. grids.c and matrices.c say what each computes.
"""

import importlib
from typing import Any

np: Any = importlib.import_module("numpy")
Array = Any
State = tuple[Array, ...]
INNER = np.s_[1:-1, 1:-1]


def neighbours(u: Array) -> Array:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def laplacian(u: Array) -> Array:
    return neighbours(u) - 4 * u[INNER]


def jacobi_1d(k: int, a: Array, b: Array) -> State:
    for u, v in (a, b), (b, a):
        v[1:-1] = (u[:-2] + u[1:-1] + u[2:]) / 3
    return a, b


def jacobi_2d(k: int, a: Array, b: Array) -> State:
    for u, v in (a, b), (b, a):
        v[INNER] = 0.2 * (neighbours(u) + u[INNER])
    return a, b


def heated(u: Array) -> Array:
    middle = u[1:-1, 1:-1, 1:-1]
    return middle + 0.125 * (
        (u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1])
        + (u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1])
        + (u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:])
        - 6 * middle
    )


def heat_3d(k: int, a: Array, b: Array) -> State:
    for u, v in (a, b), (b, a):
        v[1:-1, 1:-1, 1:-1] = heated(u)
    return a, b


CORNERS = (1, 1), (2, 2), (1, 2), (2, 1)


def relaxed(u: Array, i: int, j: int) -> Array:
    return 0.25 * (
        (u[i - 1 : -2 : 2, j:-1:2] + u[i + 1 :: 2, j:-1:2])
        + (u[i:-1:2, j - 1 : -2 : 2] + u[i:-1:2, j + 1 :: 2])
    )


def red_black(k: int, u: Array) -> State:
    for i, j in CORNERS:
        u[i:-1:2, j:-1:2] = relaxed(u, i, j)
    return (u,)


def fdtd_2d(k: int, ex: Array, ey: Array, hz: Array) -> State:
    ey[0] = k
    ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
    ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
    hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return ex, ey, hz


def net_flux(u: Array, where: Any) -> Array:
    lap = laplacian(u)
    down = lap[:-1, 1:-1] - lap[1:, 1:-1]
    down = where(down * (u[1:-2, 2:-2] - u[2:-1, 2:-2]) > 0, 0, down)
    right = lap[1:-1, :-1] - lap[1:-1, 1:]
    right = where(right * (u[2:-2, 1:-2] - u[2:-2, 2:-1]) > 0, 0, right)
    return down[1:] - down[:-1] + right[:, 1:] - right[:, :-1]


def limited_diffusion(k: int, u: Array) -> State:
    u[2:-2, 2:-2] += 0.02 * net_flux(u, np.where)
    return (u,)


def implicit_columns(u: Array) -> Array:
    p, q, v = np.zeros(u.shape), u.copy(), u.copy()
    for i in range(1, len(u) - 1):
        right = 0.4 * (u[i, :-2] + u[i, 2:]) + 0.2 * u[i, 1:-1]
        pivot = 1.8 - 0.4 * p[i - 1, 1:-1]
        p[i, 1:-1] = 0.4 / pivot
        q[i, 1:-1] = (right + 0.4 * q[i - 1, 1:-1]) / pivot
    for i in range(len(u) - 2, 0, -1):
        v[i, 1:-1] = p[i, 1:-1] * v[i + 1, 1:-1] + q[i, 1:-1]
    return v


def adi(k: int, u: Array) -> State:
    return (implicit_columns(implicit_columns(u).T).T,)


def recursive_filter(k: int, y: Array) -> State:
    for j in range(2, len(y)):
        y[:, j] = 0.36 * y[:, j] + 0.8 * y[:, j - 1] - 0.16 * y[:, j - 2]
    for i in range(2, len(y)):
        y[i] = 0.36 * y[i] + 0.8 * y[i - 1] - 0.16 * y[i - 2]
    return (y,)


def along_x(u: Array) -> Array:
    return 0.5 * (u[1:-1, 2:] - u[1:-1, :-2])


def along_y(u: Array) -> Array:
    return 0.5 * (u[2:, 1:-1] - u[:-2, 1:-1])


def moved(w: Array, u: Array, v: Array, push: Array) -> Array:
    return w[INNER] - (u[INNER] * along_x(w) + v[INNER] * along_y(w)) - push + 0.1 * laplacian(w)


def pressure_source(u: Array, v: Array) -> Array:
    ux, vy = along_x(u), along_y(v)
    return ux + vy - ux * ux - 2 * (along_y(u) * along_x(v)) - vy * vy


def cavity(k: int, u: Array, v: Array, p: Array) -> State:
    source = pressure_source(u, v)
    for _ in range(20):
        p[INNER] = 0.25 * (neighbours(p) - source)
        p[:, -1] = p[:, -2]
        p[:, 0] = p[:, 1]
        p[0] = p[1]
    u[INNER], v[INNER] = moved(u, u, v, along_x(p)), moved(v, u, v, along_y(p))
    u[-1] = 0.1
    return u, v, p


def conjugate_gradients(k: int, x: Array, r: Array, p: Array, last_rho: Array) -> State:
    rho = np.sum(r * r)
    if rho < 1e-20:
        return x, r, p, last_rho
    p = r + rho / last_rho * p
    q = -laplacian(np.pad(p, 1))
    alpha = rho / np.sum(p * q)
    x += alpha * p
    r -= alpha * q
    return x, r, p, rho


def lu(k: int, a: Array) -> State:
    a[k + 1 :, k] /= a[k, k]
    a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return (a,)


def gauss_jordan(k: int, a: Array, b: Array) -> State:
    best = k + np.argmax(np.abs(a[k:, k]))
    a[[k, best]] = a[[best, k]]
    b[[k, best]] = b[[best, k]]
    b[k] /= a[k, k]
    a[k] /= a[k, k]
    factors = a[:, k].copy()
    factors[k] = 0
    b -= factors * b[k]
    a -= np.outer(factors, a[k])
    return a, b


def cholesky(k: int, a: Array) -> State:
    a[k:, k] -= a[k:, :k] @ a[k, :k]
    a[k:, k] /= np.sqrt(a[k, k])
    return (a,)


def gram_schmidt(k: int, a: Array, r: Array) -> State:
    r[k, k] = np.sqrt(a[:, k] @ a[:, k])
    a[:, k] /= r[k, k]
    r[k, k + 1 :] = a[:, k] @ a[:, k + 1 :]
    a[:, k + 1 :] -= np.outer(a[:, k], r[k, k + 1 :])
    return a, r


def triangular_solve(k: int, lower: Array, x: Array) -> State:
    x[k] = (x[k] - lower[k, :k] @ x[:k]) / lower[k, k]
    return lower, x


def durbin(k: int, r: Array, y: Array, error: Array) -> State:
    backwards = y[:k][::-1]
    alpha = -(r[k] + r[:k] @ backwards) / error
    y[:k] += alpha * backwards
    y[k] = alpha
    return r, y, error * (1 - alpha * alpha)


def covariance(k: int, data: Array, result: Array) -> State:
    centred = data - data.mean(0)
    return data, centred.T @ centred / (len(data) - 1)


def gemver(k: int, a: Array, u1: Array, v1: Array, u2: Array, v2: Array, y: Array) -> State:
    a += u1[:, None] * v1 + u2[:, None] * v2
    return a, u1, v1, u2, v2, 1.5 * (a @ (1.2 * (y @ a) + u1))


def floyd_warshall(k: int, path: Array) -> State:
    return (np.minimum(path, path[:, k, None] + path[k]),)


def nbody(k: int, position: Array, velocity: Array, mass: Array) -> State:
    gap = position[None] - position[:, None]
    squared = (gap * gap).sum(2) + 0.01
    pull = mass / (squared * squared**0.5)
    velocity += 0.001 * (gap * pull[..., None]).sum(1)
    position += 0.001 * velocity
    return position, velocity, mass


def mandelbrot(k: int, x: Array, y: Array, count: Array, where: Any = np.where) -> State:
    line = np.linspace(-1.3, 1.3, len(x))
    inside = x * x + y * y < 4
    count += inside
    return where(inside, x * x - y * y + (line - 0.7), x), where(inside, 2 * x * y + line[:, None], y), count
