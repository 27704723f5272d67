"""Scripts that lose time, each with its cured twin. Usage: cases.py NAME faulty|healthy.

A case's name begins with its cause, and the comment `loses` marks the lines that may be blamed.
"""

import dataclasses
import functools
import json
import queue
import sys
import threading
import time

import jax
import jax.numpy as jnp
import numpy as np

rng = np.random.default_rng(0)


def normal(*shape):
    return (rng.normal(size=shape) / np.sqrt(shape[0])).astype("f4")


def network(width, depth=3):
    return [jnp.asarray(normal(width, width)) for _ in range(depth)]


def loss_of(weights, x):
    h = x
    for w in weights:
        h = jnp.tanh(h @ w)
    return ((h - x) ** 2).mean()


def descend(weights, x, rate=0.01):
    loss, grads = jax.value_and_grad(loss_of)(weights, x)
    return [w - rate * g for w, g in zip(weights, grads, strict=True)], loss


step = jax.jit(descend, donate_argnums=0)


def recompile_shape(faulty):
    weights = network(64)
    for i in range(60):
        x = np.zeros((32 + i % 16 if faulty else 48, 64), "f4")
        weights, loss = step(weights, x)  # loses
    return loss


def recompile_static(faulty):
    update = jax.jit(descend, static_argnums=2 if faulty else ())
    weights, x = network(64), normal(32, 64)
    for i in range(16):
        weights, loss = update(weights, x, 0.01 * 0.9**i)  # loses
    return loss


def recompile_anew(faulty):
    weights, x = network(64), normal(32, 64)
    for _ in range(16):
        _, loss = jax.jit((lambda *a: descend(*a)) if faulty else descend)(weights, x)  # loses
    return loss


def recompile_object(faulty):
    settings = dataclasses.make_dataclass("Settings", ["rate"], eq=not faulty, frozen=True)
    update = jax.jit(lambda w, x, settings: descend(w, x, settings.rate), static_argnums=2)
    weights, x = network(64), normal(32, 64)
    for _ in range(16):
        weights, loss = update(weights, x, settings(0.01))  # loses
    return loss


def recompile_scan(faulty):
    def simulate(x, gain):
        return jax.lax.scan(lambda x, _: (jnp.sin(x) * gain, x), x, length=50)[0]  # loses

    run, x = simulate if faulty else jax.jit(simulate), jnp.ones(100)
    for i in range(40):
        x = run(x, 1 + i / 100)
    return x


def recompile_mask(faulty):
    x, total = jnp.asarray(normal(2000)), 0
    for limit in np.linspace(-0.02, 0.02, 25):
        total += x[x > limit].sum() if faulty else jnp.where(x > limit, x, 0).sum()  # loses
    return total


def compile_unrolled(faulty):
    def cell(h, x, w):
        return jnp.tanh(h @ w + x)  # loses

    def run(w, xs):
        h = xs[0]
        if not faulty:
            return jax.lax.scan(lambda h, x: (cell(h, x, w), None), h, xs)[0].sum()
        for x in xs:  # loses
            h = cell(h, x, w)  # loses
        return h.sum()

    gradient, w, xs = jax.jit(jax.grad(run)), normal(32, 32), normal(150, 8, 32)
    return [gradient(w, xs) for _ in range(20)]


def eager_stencil(faulty):
    def advance(u):
        around = jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) - 3 * u  # loses
        return u + 0.1 * around * (1 - u * u)  # loses

    move, u = advance if faulty else jax.jit(advance), jnp.asarray(normal(64, 64))
    for _ in range(4000):
        u = move(u)
    return u


def eager_gradient(faulty):
    def loss(w, x):
        return (jnp.tanh(x @ w) ** 2).mean()  # loses

    gradient, w, x = jax.grad(loss), network(32, 1)[0], jnp.asarray(normal(16, 32))
    update = jax.jit(lambda w: w - 0.1 * gradient(w, x))
    for _ in range(600):
        w = w - 0.1 * gradient(w, x) if faulty else update(w)  # loses
    return w


def eager_elements(faulty):
    x, total = jnp.arange(6000.0), 0
    if not faulty:
        return (x * x).sum()
    for i in range(len(x)):
        total += x[i] * x[i]  # loses
    return total


def eager_large(faulty):
    def norm(x):
        return jnp.sqrt((x * 2 + 1) * x - x / 3 + x * x).sum()  # loses

    measure, x = norm if faulty else jax.jit(norm), jnp.ones((3000, 3000))
    return [measure(x).block_until_ready() for _ in range(15)]


def eager_disabled(faulty):
    weights, x = network(32), normal(8, 32)
    with jax.disable_jit(faulty):
        for _ in range(200):
            weights, loss = step(weights, x)  # loses
    return loss


def call_overhead_leaves(faulty):
    frozen = [jnp.asarray(normal(8)) for _ in range(3000)]
    frozen = frozen if faulty else jnp.asarray(np.stack(frozen))
    update, x = jax.jit(lambda frozen, x: jnp.tanh(x + frozen[0] * frozen[1])), jnp.ones(8)
    for _ in range(6000):
        x = update(frozen, x)  # loses
    return x


def call_overhead_tiny(faulty):
    def logistic(x):
        return 3.7 * x * (1 - x)

    x, advance = jnp.float32(0.3), jax.jit(logistic)
    if not faulty:
        return jax.lax.fori_loop(0, 200_000, lambda _, x: logistic(x), x)
    for _ in range(200_000):
        x = advance(x)  # loses
    return x


def host_wait_item(faulty):
    weights, x, losses = network(512), normal(256, 512), []
    for _ in range(120):
        time.sleep(0.008)
        weights, loss = step(weights, x)
        losses.append(loss.item() if faulty else loss)  # loses
    return losses


def host_wait_branch(faulty):
    weights, x = network(512), normal(256, 512)
    for i in range(120):
        time.sleep(0.008)
        weights, loss = step(weights, x)
        if (faulty or i % 50 == 0) and jnp.isnan(loss):  # loses
            break
    return loss


def transfer_repeated(faulty):
    table = rng.random((8192, 512))  # As float64, it is converted on the way.
    table = table if faulty else jax.device_put(table)
    look_up, total = jax.jit(lambda table, i, total: total + table[i]), jnp.zeros(512)
    for i in range(300):
        total = look_up(table, i, total)  # loses
    return total


def transfer_small(faulty):
    rows, add_up = normal(200, 16), jax.jit(lambda parts: jnp.asarray(parts).sum())
    for _ in range(150):
        parts = [jax.device_put(row) for row in rows] if faulty else jax.device_put(rows)  # loses
        total = add_up(parts)
    return total


def no_donation_buffer(faulty):
    def store(buffer, i, x):
        return buffer.at[i].set(x)  # loses

    add = jax.jit(store, donate_argnums=() if faulty else 0)  # loses
    buffer, x = jnp.zeros((50_000, 256)), jnp.ones(256)
    for i in range(80):
        buffer = add(buffer, i, x)  # loses
    return buffer


def host_code_parsing(faulty):
    text = json.dumps(normal(128, 256).tolist())

    def load():
        return np.array(json.loads(text), "f4")  # loses

    weights, cached = network(256), load()
    for _ in range(150):
        weights, loss = step(weights, load() if faulty else cached)
    return loss


def host_code_thread(faulty):
    batches, x = queue.Queue(2), normal(128, 256)

    def load():
        for _ in range(150):
            time.sleep(0.015 if faulty else 0)  # loses
            batches.put(x)

    threading.Thread(target=load, daemon=True).start()
    weights = network(256)
    for _ in range(150):
        weights, loss = step(weights, batches.get())  # loses
    return loss


def host_code_rival(faulty):
    has_ended = threading.Event()

    def augment():
        while faulty and not has_ended.is_set():  # loses
            sum(k * k for k in range(1000))  # loses

    weights, x = network(128), jnp.asarray(normal(64, 128))
    weights, loss = step(weights, x)
    threading.Thread(target=augment).start()
    for _ in range(200):
        weights, loss = jax.block_until_ready(step(weights, x))
    has_ended.set()
    return loss


def slow_op_sort(faulty):
    @jax.jit
    def sample(w, x):
        logits = x @ w
        best = jnp.sort(logits)[:, -1] if faulty else logits.max(1)  # loses
        return jnp.tanh(x + best[:, None])

    w, x = jnp.asarray(normal(128, 8192)), jnp.asarray(normal(32, 128))
    for _ in range(40):
        x = sample(w, x)
    return x


def slow_op_callback(faulty):
    @functools.partial(jax.jit, donate_argnums=0)
    def update(weights, x):
        if faulty:
            x = jax.pure_callback(lambda x: np.asarray(x).tolist() and x, x, x)  # loses
        return descend(weights, x)

    weights, x = network(64), jnp.asarray(normal(1024, 64))
    for _ in range(300):
        weights, loss = update(weights, x)
    return loss


def sound_products(_):
    weights, x = network(512), jnp.asarray(normal(512, 512))
    for _ in range(60):
        weights, loss = step(weights, x)
    return loss


def sound_scan(_):
    x = jnp.asarray(normal(128, 256))
    train = jax.jit(lambda w: jax.lax.scan(lambda w, _: descend(w, x), w, length=600))
    return train(network(256))


if __name__ == "__main__":
    start = time.perf_counter()
    jax.block_until_ready(globals()[sys.argv[1]](sys.argv[2] == "faulty"))
    print(f"{time.perf_counter() - start:.3f}")
