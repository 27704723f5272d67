"""Times program.mlir, which lies beside this file, on random inputs. It needs only JAX."""

import re
import statistics
import time
from pathlib import Path
from typing import Any

import jax
import jax.extend
import numpy as np
from jaxlib import xla_client

TYPES = {
    "i1": "bool",
    "bf16": "bfloat16",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
KINDS = {"f": "float", "i": "int", "ui": "uint"}


def random_array(sizes: str, element: str) -> Any:
    shape = [int(size) for size in sizes.split("x") if size]
    name = TYPES.get(element) or re.sub(r"^[a-z]+", lambda kind: KINDS[kind[0]], element).lower()
    values = np.random.default_rng(0).uniform(0, 8 if "int" in name else 1, shape)
    return np.asarray(values).astype(jax.numpy.dtype(name.replace("float8", "float8_")))


jax.config.update("jax_enable_x64", True)
text = Path(__file__).with_name("program.mlir").read_text()
parameters = text[text.index("@main(") :].partition(") -> ")[0]
inputs = [
    random_array(*found) for found in re.findall(r"tensor<((?:\d+x)*)(\w+(?:<\w+>)?)>", parameters)
]
devices = xla_client.DeviceList((jax.devices()[0],))
program = jax.extend.backend.get_backend().compile_and_load(
    text, devices, xla_client.CompileOptions()
)
times: list[float] = []
while len(times) < 5 or (sum(times) < 2 and len(times) < 200):
    arguments = jax.block_until_ready([jax.numpy.array(x) for x in inputs])  # Some are donated.
    start = time.perf_counter()
    jax.block_until_ready(program.execute(arguments))
    times.append(time.perf_counter() - start)
device = jax.devices()[0].device_kind
print(f"JAX {jax.__version__} on {device}: {statistics.median(times) * 1e3:.3f} ms")
