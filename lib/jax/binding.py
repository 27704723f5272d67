"""Makes JAX's calls for a worker of xla-dev, which this script loads as a library.

The worker's C++ keeps the clock, checks the results, and calls what is defined here. JAX has no
public way to run a saved program, so all of its private names that xla-dev needs are in this file.
"""

from __future__ import annotations

import sys

# A file in the current folder must not stand in for a module.
sys.path = [folder for folder in sys.path if folder]

import ctypes
import functools
import importlib
import os
import re
from collections.abc import Callable
from typing import Any

OLDEST_JAX = (0, 6, 2)
# Abseil's status codes.
INVALID_ARGUMENT, RESOURCE_EXHAUSTED, INTERNAL = 3, 8, 13

# These are imported when a session starts, so that a failure reaches the parent as an error.
jax: Any = None
np: Any = None


def private(module: str) -> Any:
    return importlib.import_module(f"jax._src.{module}")


def explain(error: BaseException) -> tuple[int, str]:
    """A status code and a message for an exception."""
    message = str(error) or type(error).__name__
    if isinstance(error, (ImportError, AttributeError, TypeError)) and jax is not None:
        return INTERNAL, (
            f"JAX {jax.__version__} lacks something that xla-dev needs ({message}). "
            "Upgrade xla-dev, or name another Python with --python"
        )
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in message:
        return RESOURCE_EXHAUSTED, message
    refused = isinstance(error, ValueError) or message.startswith("INVALID_ARGUMENT")
    return INVALID_ARGUMENT if refused else INTERNAL, re.sub("^[A-Z_]{7,}: ", "", message)


def import_jax() -> None:
    global jax, np
    found = importlib.import_module("jax")
    if tuple(map(int, re.findall(r"\d+", found.__version__)[:3])) < OLDEST_JAX:
        oldest = ".".join(map(str, OLDEST_JAX))
        raise RuntimeError(
            f"it is JAX {found.__version__}, and xla-dev needs {oldest} or later. "
            "Upgrade it, name another Python with --python, or use a --plugin"
        )
    jax, np = found, importlib.import_module("numpy")


def prepare_libraries(code: bytes) -> None:
    """Sets up libraries that JAX only sets up while lowering, which a saved program skips."""
    if b"lapack_" in code:
        jax.jit(jax.numpy.linalg.cholesky).lower(np.eye(2, dtype="f4"))
    if b"mosaic_gpu" in code:
        importlib.import_module("jax.experimental.mosaic.gpu")


def flag_value(name: str, text: str) -> Any:
    """Older releases want a number for a level of effort, and newer ones convert it."""
    levels = getattr(private("config"), "EffortLevel", None)
    is_level = name in ("optimization_level", "memory_fitting_level")
    return levels(text).value if is_level and levels else text


class Session:
    """JAX's back end, and those of its devices that the worker uses."""

    def __init__(self, platform: str, first: int, count: int) -> None:
        import_jax()
        jax.config.update("jax_disable_jit", False)  # Or "jit" cases would not compile.
        if platform:
            jax.config.update("jax_platforms", platform)
        if count and first + count > max(jax.config.jax_num_cpu_devices, 1):
            jax.config.update("jax_num_cpu_devices", first + count)
        if count:  # Unless it is told which, JAX takes memory on every GPU.
            wanted = ",".join(map(str, range(first, first + count)))
            for setting in ("jax_cuda_visible_devices", "jax_rocm_visible_devices"):
                jax.config.update(setting, wanted)

        try:
            found = jax.local_devices()
        except AssertionError:
            raise RuntimeError(
                f"it has none of the JAX_PLATFORMS {jax.config.jax_platforms}"
            ) from None
        self.backend = found[0].client
        skipped = 0 if self.backend.platform == "gpu" else first
        self.devices = found[skipped : skipped + count] if count else found
        if len(self.devices) < count:
            raise RuntimeError(f"it has {len(found)} of the {skipped + count} devices needed")
        if self.devices[0] != found[0]:
            jax.config.update("jax_default_device", self.devices[0])

    def describe(self) -> tuple[str, str, str, list[tuple[str, int, int]]]:
        platform, version = self.backend.platform, self.backend.platform_version
        if platform == "gpu":
            platform = "rocm" if "rocm" in version else "cuda"
        devices = []
        for device in self.devices:
            memory = device.memory_stats() or {}
            limit = memory.get("bytes_limit", 0)
            devices.append((device.device_kind, limit, limit - memory.get("bytes_in_use", 0)))
        jaxlib = importlib.import_module("jaxlib.version").__version__
        return platform, " ".join(version.split()), jaxlib, devices

    def compiler(
        self, module: memoryview, replicas: int, partitions: int, flags: list[list[str]]
    ) -> Callable[[], Any]:
        """A function that does nothing but compile, with the options that jax.jit would give."""
        code = bytes(module)
        prepare_libraries(code)
        devices = self.devices[: replicas * partitions]
        options = private("compiler").get_compile_options(
            replicas,
            partitions,
            np.array([device.id for device in devices]).reshape(replicas, partitions),
            env_options_overrides={name: flag_value(name, value) for name, value in flags},
            backend=self.backend,
        )
        build = options.executable_build_options
        build.use_spmd_partitioning = True
        # The wrong partitioner would drop the program's shardings without a word.
        build.use_shardy_partitioner = jax.config.jax_use_shardy_partitioner or b"sdy" in code
        build.allow_spmd_sharding_propagation_to_parameters = [True]
        build.allow_spmd_sharding_propagation_to_output = [True]
        chosen = private("lib").xla_client.DeviceList(tuple(devices))
        return functools.partial(self.backend.compile_and_load, code, chosen, options)


def as_text(code: memoryview, is_proto: bool) -> str:
    converters = private("lib")._jax.mlir
    module = converters.hlo_to_stablehlo(bytes(code)) if is_proto else bytes(code)
    with private("interpreters.mlir").make_ir_context():
        portable = b"vhlo" in module
        parse = private("lib.mlir").ir.Module.parse
        read = converters.deserialize_portable_artifact(module) if portable else parse(module)
        # Older releases deserialise to text, and newer ones to a module.
        return read if isinstance(read, str) else read.operation.get_asm(enable_debug_info=True)


def describe_executable(executable: Any) -> tuple[bytes, float, float, int]:
    """The optimised module, and its arithmetic, traffic and memory by XLA's own analysis."""
    module = executable.hlo_modules()[0].as_serialized_hlo_module_proto()
    try:
        costs, sizes = executable.cost_analysis(), executable.get_compiled_memory_stats()
    except jax.errors.JaxRuntimeError:  # A back end need not have the analyses.
        return module, 0, 0, 0
    arrays = sizes.argument_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    memory = arrays + sizes.temp_size_in_bytes
    return module, costs.get("flops", 0), costs.get("bytes accessed", 0), memory


def start_profiler() -> Any:
    # Older releases import TensorFlow here, and print an error if they cannot.
    for name in ("tensorflow", "tensorflow.python.profiler.trace"):
        sys.modules.setdefault(name, type(sys)(name))
    profiler = private("lib")._profiler
    options = profiler.ProfileOptions()
    options.python_tracer_level, options.host_tracer_level = 0, 2
    return profiler.ProfilerSession(options)


def memory_of(array: Any) -> tuple[int, int]:
    return array.ctypes.data, array.nbytes


class Shard:
    """One device's part of a parameter or a result."""

    def __init__(
        self, element: str, shape: list[int], major_to_minor: list[int], offloaded: bool
    ) -> None:
        kind, bits, form = re.findall(r"([a-z]+)(\d*)(.*)", element)[0]
        kinds = {"pred": "bool", "s": "int", "u": "uint", "f": "float", "bf": "bfloat"}
        name = {**kinds, "c": "complex"}[kind] + bits + (form and f"_{form}")
        self.dtype = np.dtype(name)
        self.shape = tuple(shape)
        self.order = tuple(major_to_minor)
        self.offloaded = offloaded
        # JAX narrows 64-bit types as it uploads them, unless they are enabled.
        if name in ("float64", "int64", "uint64", "complex128"):
            jax.config.update("jax_enable_x64", True)

    def placed(self, sharding: Any) -> Any:
        return sharding.with_memory_kind("pinned_host") if self.offloaded else sharding

    def put(self, memory: memoryview, device: Any) -> Any:
        array = np.frombuffer(memory, self.dtype).reshape(self.shape)
        if self.offloaded:
            device = self.placed(jax.device_put(0, device).sharding)
        # A TPU has orders of its own, which are its default for uploads too.
        if self.order == tuple(sorted(self.order)) or jax.default_backend() == "tpu":
            return jax.device_put(array, device)
        layouts = importlib.import_module("jax.experimental.layout")
        layout = getattr(layouts, "DeviceLocalLayout", layouts.Layout)(self.order)
        plain = jax.device_put(array, device)
        return jax.device_put(plain, layouts.Format(layout, plain.sharding))


class Stepper:
    """Launches an executable, and makes arrays of its results, at the cost that jax.jit does."""

    def __init__(
        self,
        session: Session,
        executable: Any,
        parameters: list[Shard],
        results: list[Shard],
        state: list[list[int]],
        donated: list[int],
    ) -> None:
        self.execute = executable.execute_sharded
        self.devices = session.devices[: len(executable.local_devices())]
        self.parameters, self.state, self.donated = parameters, state, donated
        # The worker splits and joins the arrays. To JAX, each is a shard that every device has.
        mesh = jax.sharding.Mesh(np.array(self.devices), ("devices",))
        self.sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
        if len(self.devices) == 1:
            self.sharding = jax.device_put(0).sharding
        handler = private("interpreters.pxla").global_aval_to_result_handler
        self.handlers = [
            handler(jax.core.ShapedArray(one.shape, one.dtype), one.placed(self.sharding), True)
            for one in results
        ]
        # The next step deletes the state, so a step that gives nothing else is awaited by a token.
        self.lasting = sorted(set(range(len(results))) - {result for _, result in state})
        self.wants_tokens = False
        self.token: Any = None
        self.arguments: list[Any] = [None] * len(parameters)
        self.results: list[Any] = []

    def upload(self, parameter: int, shards: list[memoryview]) -> None:
        shard = self.parameters[parameter]
        self.arguments[parameter] = None
        if len(shards) == 1:
            self.arguments[parameter] = shard.put(shards[0], None)
            return
        parts = [shard.put(memory, device) for memory, device in zip(shards, self.devices)]
        whole = jax.make_array_from_single_device_arrays(
            shard.shape, shard.placed(self.sharding), parts
        )
        self.arguments[parameter] = whole

    def wait_for_argument(self, parameter: int) -> None:
        self.arguments[parameter].block_until_ready()

    def share(self, parameter: int, owner: Stepper) -> None:
        self.arguments[parameter] = owner.arguments[parameter]

    def share_results(self, owner: Stepper) -> None:
        self.arguments = owner.results

    def enqueue(self) -> None:
        launched = self.execute(self.arguments, self.wants_tokens)
        if self.wants_tokens:
            self.token = launched.consume_token()
        self.results = results = launched.consume_with_handlers(self.handlers)
        arguments = self.arguments
        for parameter, result in self.state:
            arguments[parameter] = results[result]

    def wait(self) -> None:
        jax.block_until_ready(self.results)

    def step(self) -> None:
        # As in f(x).block_until_ready(). With two steps' results alive, the CPU's allocator gives
        # their pages back at every step in some processes and never in others.
        self.results = []
        self.enqueue()
        jax.block_until_ready(self.results)

    def release(self) -> None:
        self.results = []
        for parameter in self.donated:
            self.arguments[parameter] = None

    def reader(self, results: list[int]) -> Reader:
        self.wants_tokens |= not results and not self.lasting
        return Reader(self, results)


class JittedCounter(Stepper):
    """Adds 1 to each argument, through jax.jit itself."""

    def __init__(self, *description: Any) -> None:
        super().__init__(*description)
        self.count = jax.jit(lambda arrays: [one + 1 for one in arrays], donate_argnums=0)

    def enqueue(self) -> None:
        self.results = self.arguments = self.count(self.arguments)


class Reader:
    """Waits for one step of a Stepper, and reads some of its results."""

    def __init__(self, stepper: Stepper, results: list[int]) -> None:
        self.stepper, self.numbers = stepper, results
        self.reset()

    def reset(self) -> None:
        self.awaited: Any = None
        self.arrays: list[list[Any]] = []
        self.values: list[list[Any]] = []

    def start(self) -> None:
        stepper = self.stepper
        self.reset()
        if not self.numbers:
            self.awaited = stepper.results[stepper.lasting[0]] if stepper.lasting else stepper.token
        for number in self.numbers:
            result = stepper.results[number]
            sharded = len(stepper.devices) > 1
            parts = [shard.data for shard in result.addressable_shards] if sharded else [result]
            for part in parts:
                part.copy_to_host_async()
            self.arrays.append(parts)

    def wait(self) -> None:
        if self.awaited is not None:
            self.awaited.block_until_ready()
            self.awaited = None
        self.values = [[np.asarray(part) for part in parts] for parts in self.arrays]

    def shards(self, index: int) -> list[Any]:
        return [np.require(value, requirements="C") for value in self.values[index]]


class Transfers:
    """Moves the worker's memory with jax.device_put and jax.device_get."""

    def __init__(self, memory: memoryview, arrays: int, rows: int, reorders: bool) -> None:
        self.reorders = reorders
        self.source = np.frombuffer(memory, "u1")
        if rows:
            self.source = np.frombuffer(memory, "u4").reshape(-1, rows).T
        elif arrays > 1:
            self.source = np.split(self.source, arrays)
        self.on_device = self.on_host = None

    def upload(self) -> None:
        self.on_device = None
        source = np.ascontiguousarray(self.source) if self.reorders else self.source
        self.on_device = jax.block_until_ready(jax.device_put(source))

    def download(self) -> None:
        self.on_host = jax.device_get(self.on_device)

    def downloaded(self) -> list[Any]:
        return [np.require(one, requirements="C") for one in jax.tree.leaves(self.on_host)]

    def address(self) -> int:
        return int(jax.tree.leaves(self.on_device)[0].unsafe_buffer_pointer())

    def free(self) -> None:
        self.on_device = self.on_host = None


class Additions:
    """Adds two vectors, under jax.jit or outside it."""

    def __init__(self, jitted: bool) -> None:
        def add(a: Any, b: Any) -> Any:
            return a + b

        self.add = jax.jit(add) if jitted else add

    def upload(self, a: memoryview, b: memoryview) -> None:
        vectors = [np.frombuffer(one, "f4").copy() for one in (a, b)]
        self.a, self.b = jax.block_until_ready(jax.device_put(vectors))

    def step(self) -> None:
        self.sum = self.add(self.a, self.b).block_until_ready()

    def result(self) -> Any:
        return np.asarray(self.sum)


if __name__ == "__main__":
    # The library comes before JAX, since it may bring a newer C++ runtime than the system's.
    os._exit(ctypes.PyDLL(sys.argv[1]).XlaDevServe(sys.argv[2].encode()))
