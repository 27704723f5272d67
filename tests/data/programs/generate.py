"""Writes `sharded`: one program for eight devices, in each form that JAX saves. It needs JAX."""

import io
from pathlib import Path

import jax
import jax.export
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 8)
jax.config.update("jax_traceback_in_locations_limit", 0)
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")  # Keeps paths out.
mesh = Mesh(np.array(jax.devices()).reshape(2, 4), ("a", "b"))


def step(state, scale):
    return state * scale


over_both = NamedSharding(mesh, PartitionSpec("a", "b"))
jitted = jax.jit(step, in_shardings=(over_both, None), out_shardings=over_both, donate_argnums=0)
arguments = np.ones((4, 12), "f4"), np.float32(2)
lowered = jitted.lower(*arguments)
bytecode = io.BytesIO()
lowered.compiler_ir("stablehlo").operation.write_bytecode(bytecode)
(compiled,) = lowered.compile().runtime_executable().hlo_modules()
for name, contents in {
    "module.mlir": lowered.as_text(debug_info=True).encode(),
    "module.mlirbc": bytecode.getvalue(),
    "module.pb": lowered.compiler_ir("hlo").as_serialized_hlo_module_proto(),
    "module.jaxexport": jax.export.export(jitted)(*arguments).serialize(),
    "compiled.pb": compiled.as_serialized_hlo_module_proto(),
}.items():
    (Path(__file__).parent / "sharded" / name).write_bytes(contents)
