"""Saves programs from real JAX into a folder, in every form, with JAX's inputs and results.

The tests run it with the Python that has JAX.
"""

import io
import sys
from pathlib import Path

import jax
import jax.export
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax.experimental import layout
from jax.sharding import Mesh, NamedSharding, PartitionSpec, SingleDeviceSharding

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 8)
HOME = Path(sys.argv[1])
random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype("f4")


def save(name, function, *args, platforms=None, **options):
    jitted = jax.jit(function, **options)
    lowered = jitted.lower(*args)
    bytecode = io.BytesIO()
    lowered.compiler_ir("stablehlo").operation.write_bytecode(bytecode)
    forms = {
        "mlir": lowered.as_text(debug_info=True).encode(),
        "mlirbc": bytecode.getvalue(),
        "hlo": lowered.as_text("hlo").encode(),
        "pb": lowered.compiler_ir("hlo").as_serialized_hlo_module_proto(),
        "jaxexport": jax.export.export(jitted, platforms=platforms)(*args).serialize(),
    }
    arrays = {"arg": args, "out": jax.tree.leaves(jitted(*args))}
    for form, contents in forms.items():
        folder = HOME / f"{name}.{form}"
        folder.mkdir()
        (folder / f"module.{form}").write_bytes(contents)
        for stem, values in arrays.items():
            for number, array in enumerate(values):
                np.save(folder / f"{stem}{number}.npy", array)


def train(weights, x):
    loss, slope = jax.value_and_grad(lambda w: (jnp.tanh(x @ w) ** 2).mean())(weights)
    return weights - 0.1 * slope, loss


mesh = Mesh(np.array(jax.devices()).reshape(2, 4), ("a", "b"))


def over(*axes):
    return NamedSharding(mesh, PartitionSpec(*axes))


Layout = getattr(layout, "DeviceLocalLayout", layout.Layout)
columns = layout.Format(Layout((1, 0)), SingleDeviceSharding(jax.devices()[0]))
complex_matrix = np.asfortranarray((normal(3, 8) + 1j * normal(3, 8)).astype("c8"))

save("train", train, normal(8, 4), normal(16, 8), donate_argnums=0)
save(
    "sharded",
    lambda x, w, v: (jnp.tanh(x @ w), x.sum(0), v * 2),
    *(normal(8, 16), normal(16, 6), normal(16)),
    in_shardings=(over("a", "b"), over("b"), over(("b", "a"))),
    out_shardings=(over("b", "a"), over(), over("a")),
)
shuffled = Mesh(np.array(jax.devices()).reshape(2, 4).T, ("a", "b"))
save(
    "reshaped",
    lambda x: x.reshape(2, 8, 4) + 1,
    normal(16, 4),
    in_shardings=NamedSharding(shuffled, PartitionSpec("a", "b")),
)
save("hinted", lambda x: jax.lax.with_sharding_constraint(x * 2, over("b")).sum(1), normal(8, 4))
save(
    "types",
    lambda z, f8, i4, half: (jnp.fft.fft(z), f8.T, -i4, half * 2),
    complex_matrix,
    normal(2, 3).astype(ml_dtypes.float8_e4m3fn),
    random.integers(-7, 8, 6).astype(ml_dtypes.int4),
    normal(4).astype(ml_dtypes.bfloat16),
)
save("column_input", lambda x: x + jnp.arange(5.0), normal(3, 5), in_shardings=columns)
save("column_result", lambda x: x * 2, normal(3, 5), out_shardings=columns)
save("empty", lambda a, b: (a * 2, b > 0), normal(0, 3), normal())
save("nan", jnp.maximum, np.float32([np.nan, 3, 1, 2]), np.float32([3, np.nan, 2, 1]))
save("loop", lambda x: jax.lax.fori_loop(0, 1000, lambda _, y: jnp.sin(y), x), normal(64))
save("unused", lambda a, _, c: a * c, normal(4), normal(7), normal(4), platforms=("cuda", "cpu"))
save("lapack", jnp.linalg.cholesky, np.eye(3, dtype="f4"))


def model_step(table, tokens, kernel, key):
    """Has what real models have: a look-up, a convolution, a scan, random numbers and a top k."""

    @jax.checkpoint
    def loss_of(table):
        mixed = jax.lax.conv(table[tokens].T[None], kernel, (1,), "SAME")[0].T
        kept = mixed * jax.random.bernoulli(key, 0.8, mixed.shape)
        last, _ = jax.lax.scan(lambda state, x: (jnp.tanh(state + x), None), kept[0], kept)
        return (last**2).sum(), last

    (loss, last), slope = jax.value_and_grad(loss_of, has_aux=True)(table)
    return table - 0.1 * slope, loss, jax.lax.top_k(last, 2)[1], jnp.sort(last)


model_inputs = normal(10, 4), np.int32([3, 1, 3, 9, 0]), normal(4, 4, 3) / 4, np.uint32([0, 7])
save("model", model_step, *model_inputs, donate_argnums=0)

symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), "f4")
(HOME / "symbolic").write_bytes(jax.export.export(jax.jit(jnp.sin))(symbolic).serialize())
for name, proto in (("text_dump", False), ("proto_dump", True)):
    dump = {"xla_dump_to": str(HOME / name), "xla_dump_hlo_as_text": True}
    dump["xla_dump_hlo_as_proto"] = proto
    jax.jit(jnp.negative).lower(normal(2)).compile(dump)
    jax.jit(train).lower(normal(8, 4), normal(16, 8)).compile(dump)
