import codecs
import signal

import numpy as np
import pytest
from conftest import HLO, SHARED, module, needs_shared
from processes import wait_until
from scipy import special

CASES = sorted(path.name for path in (HLO / "cases").iterdir())
TOLERANCES = {"float64": 1e-13, "float32": 1e-5, "float16": 2e-3}
ENDLESS = """
yes { x = s32[] parameter(0)  t = pred[] constant(true) }
same { x = s32[] parameter(0) }
main { x = s32[] constant(0)  w = s32[] while(x), condition=yes, body=same }
"""


def arrays(folder, stem):
    return [folder / f"{stem}{i}.npy" for i in range(len(list(folder.glob(f"{stem}*.npy"))))]


def inputs(case):
    return [word for path in arrays(HLO / "cases" / case, "arg") for word in ("--input", path)]


def save(tool, text):
    (tool.folder / "m.hlo").write_text(text)


@pytest.mark.parametrize("case", CASES)
def test_the_corpus_gives_xlas_results(tool, fake, case, monkeypatch):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")  # The stored results are of XLA on a CPU.
    compiles = not case.startswith("t3_") and case != "opt_scan"
    line = "run --output-dir new/folder" + (" --must-compile" if compiles else "")
    out = tool.run(line, module(case), *inputs(case), fake=fake).stdout
    assert (": compiled for " if compiles else "evaluated on the CPU, because the compiler") in out

    wanted, got = arrays(HLO / "cases" / case, "out"), arrays(tool.folder / "new/folder", "out")
    assert len(got) == len(wanted)
    for want, have in zip(map(np.load, wanted), map(np.load, got)):
        assert (have.dtype, have.shape) == (want.dtype, want.shape)
        if tolerance := TOLERANCES.get(want.dtype.name):
            np.testing.assert_allclose(have, want, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(have, want)


def attention(q, k, v):
    weights = np.exp(q @ k.swapaxes(2, 3) / 8)
    return [weights / weights.sum(3, keepdims=True) @ v]


# Each module's inputs, what NumPy makes of them, and the tolerance.
PUBLIC = {
    "fn_hlo": (["f4", (2, 2), (2, 2)], lambda a, b: [a @ b / 2], 1e-5),
    "gpu_hlo": (["f4", (5000, 6000)], lambda p: [np.sqrt(p), p.T.reshape(300, 20, 5000)], 1e-6),
    "large_constant": (
        ["i4", (12,)],
        lambda p: [p * np.arange(12) + [10, 6, 3, 2, 5, 3, 7, 4, 2, 3, 1, 0]],
        0,
    ),
    "mha_block_1x12x128x64_bf16": (["f4", *[(1, 12, 128, 64)] * 3], attention, 0.05),
    "single_device": (["f4", (2, 2)], lambda a: [a + a], 0),
    "while_with_known_trip_count": (["i4"], lambda: [7], 0),
}


# A module as people write them: comments, no ROOT or ENTRY, layouts and attributes to pass over.
BY_HAND = """
// RUN: hlo-opt %s | FileCheck %s
HloModule m, entry_computation_layout={(f32[2,3]{0,1}, f32[2,3])->(f32[2,2]{0,1}, f32[6], s32[])}

more {
  state = (s32[]) parameter(0)
  count = s32[] get-tuple-element(state), index=0
  end = s32[] constant(12)
  less = pred[] compare(count, end), direction=LT
}
step {
  state = (s32[]) parameter(0)
  count = s32[] get-tuple-element(state), index=0
  three = s32[] constant(3)
  sum = s32[] add(count, three)
  next = (s32[]) tuple(sum)
}
main {
    // CHECK: dot
    a = f32[2,3]{0,1} parameter(0)
    b = f32[2,3] parameter(1)
    product = f32[2,2]{0,1} dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    turned = f32[3,2] transpose(a), dimensions={1,0}
    flat = f32[6] reshape(turned)
    weights = f32[6] constant({6, 5, 4, 3, 2, 1})
    weighted = f32[6] multiply(flat, weights)
    zero = s32[] constant(0)
    start = (s32[]) tuple(zero)
    loop = (s32[]) while(start), condition=more,
      body=step, backend_config={"known_trip_count":{"n":"4"}}
    count = s32[] get-tuple-element(loop), index=0
    all = (f32[2,2]{0,1}, f32[6], s32[]) tuple(product, weighted, count)
}
"""


def test_a_module_written_by_hand_gives_numpys_results(tool):
    def reference(a, b):
        return [a @ b.T, a.T.reshape(6) * np.arange(6, 0, -1), 12]

    save(tool, BY_HAND)
    expect_numpys_results(tool, "m.hlo", ["f4", (2, 3), (2, 3)], reference, 1e-5)


@needs_shared
@pytest.mark.parametrize("name", PUBLIC)
def test_other_peoples_modules_give_numpys_results(tool, name):
    expect_numpys_results(tool, SHARED / f"hlo/public/{name}.hlo", *PUBLIC[name])


def expect_numpys_results(tool, path, arguments, reference, tolerance):
    kind, *shapes = arguments
    random = np.random.default_rng(1)
    given = [(2 * random.random(shape, "f4")).astype(kind) for shape in shapes]
    for i, array in enumerate(given):
        np.save(tool.folder / f"in{i}.npy", array)
    tool.run("run", path, *(f"--input=in{i}.npy" for i in range(len(given))))
    for i, want in enumerate(reference(*given)):
        assert np.allclose(np.load(tool.folder / f"out{i}.npy"), want, rtol=tolerance, atol=0)


def test_random_inputs_follow_the_seed(tool):
    def output(options):
        said = tool.run(f"run {options}", module("t1_add")).stdout
        assert "inputs were random" in said and "It takes 2 inputs: f32[" in said
        return (tool.folder / "out0.npy").read_bytes()

    assert output("") == output("--seed 0") != output("--seed 1")


@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", ">u4", "u8", "f2", ">f4", ">f8"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (2, 3, 4)])
def test_arrays_come_back_as_numpy_would_save_them(tool, dtype, shape):
    array = (np.arange(np.prod(shape)) % 7).reshape(shape).astype(dtype, order="F")
    with (tool.folder / "in.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version=(1 + len(shape) % 3, 0))
    kind = {"b": "pred", "i": "s", "u": "u", "f": "f"}[array.dtype.kind]
    name = kind if kind == "pred" else f"{kind}{8 * array.itemsize}"
    save(tool, f"main {{ x = {name}{list(shape)} parameter(0) }}")
    tool.run("run m.hlo --input in.npy")
    np.save(tool.folder / "plain.npy", array.astype(array.dtype.newbyteorder("<"), order="C"))
    assert (tool.folder / "out0.npy").read_bytes() == (tool.folder / "plain.npy").read_bytes()


def test_bf16_is_read_as_jax_saves_it_or_from_f32_and_written_as_f32(tool):
    save(tool, "main { x = bf16[2] parameter(0)  y = bf16[2] parameter(1)  z = bf16[2] add(x, y) }")
    np.save(tool.folder / "raw.npy", np.array([0x3F80, 0x4000], "<u2").view("V2"))
    np.save(tool.folder / "wide.npy", np.array([0.5, 1.001], "f4"))
    assert "bf16[2] as f32" in tool.run("run m.hlo --input raw.npy --input wide.npy").stdout
    assert np.load(tool.folder / "out0.npy").tolist() == [1.5, 3]


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_a_file_as_windows_saves_it_reads_the_same(tool, mark, encoding):
    text = "// für später\n" + module("opt_softmax").read_text()
    (tool.folder / "m.hlo").write_bytes(mark + text.replace("\n", "\r\n").encode(encoding))
    tool.run("run m.hlo --output-dir windows")
    tool.run("run", module("opt_softmax"))
    assert (tool.folder / "windows/out0.npy").read_bytes() == (
        tool.folder / "out0.npy"
    ).read_bytes()


def test_a_hundred_thousand_instructions_run(tool):
    adds = "".join(f"v{i + 1} = s32[4] add(v{i}, one)\n" for i in range(100_000))
    save(tool, f"m {{ one = s32[4] constant({{1, 1, 1, 2}})  v0 = s32[4] negate(one)\n{adds}}}")
    tool.run("run m.hlo --must-compile")
    assert np.load(tool.folder / "out0.npy").tolist() == [99_999] * 3 + [199_998]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--must-compile", module("t3_gather")], "the compiler lacks gather"),
        ([HLO / "unsupported/fft/module.hlo"], "unsupported opcode: fft; unsupported type: c64"),
        ([HLO / "unsupported/custom_call/module.hlo"], "unsupported opcode: custom-call"),
        ([HLO / "unsupported/all_reduce/module.hlo"], "unsupported opcode: all-reduce"),
        ([module("t2_softmax"), *inputs("t2_gelu")], "input 0 must be f32[8,30], but"),
        ([module("t1_add"), *inputs("t2_gelu")], "takes 2 inputs, not 1"),
        ([module("t2_gelu"), "--input", module("t1_add")], "does not begin with"),
        ([inputs("t1_add")[1]], "a NumPy array"),
        (["missing.hlo"], "cannot read 'missing.hlo': No such file"),
        (["."], "it has no program"),
        ([module("t2_gelu"), "--input", "/dev/zero"], "larger than the limit"),
        ([module("t1_add"), "--seed", "-1"], "--seed"),
        ([module("t1_add"), "--device", "all"], "--device: this command takes one device"),
        ([module("t1_add"), "--output-dir", module("t1_add")], "cannot make the folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(tool, words, cause):
    assert cause in tool.run("run", *words, status=2).stderr
    assert not list(tool.folder.iterdir())


def test_an_error_points_at_its_place(tool):
    save(tool, "main {\n  x = f32[2] parameter(0)\n  y = f32[3] abs(x) // \033[2J\n}")
    assert tool.run("run m.hlo", status=2).stderr == (
        "xla-dev: m.hlo:3:14: abs: its operands give f32[2], but its shape is written as f32[3]\n"
        "    y = f32[3] abs(x) // ?[2J\n"
        "               ^\n"
    )


def test_what_is_too_large_is_refused_at_once(tool):
    with (tool.folder / "m.hlo").open("wb") as file:
        file.truncate(1 << 30)
    assert "the limit, 512 MiB" in tool.run("run m.hlo", status=2).stderr
    save(tool, "main { x = f32[1000000,1000000] parameter(0) }")
    assert "of memory" in tool.run("run m.hlo", status=2).stderr
    save(
        tool,
        """main { x = s32[1000000,1000000] iota(), iota_dimension=0  i = s32[] constant(1)
        y = s32[1,1] dynamic-slice(x, i, i), dynamic_slice_sizes={1,1} }""",
    )
    assert "evaluating needs at least 3.64 TiB" in tool.run("run m.hlo", status=2).stderr


def test_an_endless_loop_times_out_or_can_be_interrupted(tool):
    save(tool, ENDLESS)
    assert "while loop may never end" in tool.run("run m.hlo --timeout 1s", status=2).stderr
    with tool.start("run m.hlo --output-dir started") as process:
        wait_until((tool.folder / "started").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
    assert not list(tool.folder.rglob("*.npy"))


def test_without_nvrtc_it_evaluates_and_says_why(tool):
    out = tool.run("run", module("t1_add"), fake="no_nvrtc").stdout
    assert "evaluated on the CPU, because compiling for CUDA needs NVRTC" in out
    assert (
        "NVRTC"
        in tool.run("run --must-compile", module("t1_add"), fake="no_nvrtc", status=2).stderr
    )


def test_no_text_of_a_module_reaches_generated_source(tool):
    save(tool, 'HloModule zebra\nzebra { zebra = f32[3] iota(), iota_dimension=0, a="zebra" }')
    tool.run("run m.hlo --must-compile", fake="keep_source")
    source = (tool.folder / "generated.cu").read_text()
    assert "__global__" in source
    assert "zebra" not in source


def test_a_broken_device_is_never_a_result(tool):
    save(tool, "main { x = f32[300000] parameter(0)  y = f32[300000] negate(x) }")
    assert "NO_DEVICE" in tool.run("run m.hlo --platform cuda", fake="init=100", status=4).stderr
    assert "ILLEGAL_ADDRESS" in tool.run("run m.hlo", fake="sticky", status=1).stderr
    assert "downloading" in tool.run("run m.hlo --timeout 8s", fake="hang", status=1).stderr
    assert not list(tool.folder.glob("*.npy"))
    assert "compiled for cuda:1" in tool.run("run m.hlo", fake="devices=2,unusable@0").stdout


ZERO_RESULTS = {
    "abs(x)": np.abs,
    "ceil(x)": np.ceil,
    "erf(x)": special.erf,
    "exponential-minus-one(x)": np.expm1,
    "floor(x)": np.floor,
    "log-plus-one(x)": np.log1p,
    "negate(x)": np.negative,
    "round-nearest-afz(x)": np.rint,
    "round-nearest-even(x)": np.rint,
    "sign(x)": lambda x: x,
    "sine(x)": np.sin,
    "sqrt(x)": np.sqrt,
    "tanh(x)": np.tanh,
    "add(x, y)": np.add,
    "subtract(x, y)": np.subtract,
    "multiply(x, y)": np.multiply,
    "maximum(x, y)": np.add,
    "minimum(x, y)": lambda x, y: -(-x - y),
    "clamp(y, x, y)": lambda x, y: y,
    "reduce(both, low), dimensions={1}, to_apply=max": lambda x, y: x + y,
    "reduce(both, high), dimensions={1}, to_apply=min": lambda x, y: -(-x - y),
}


@pytest.mark.parametrize("evaluated", [False, True])
@pytest.mark.parametrize("kind", ["f16", "bf16", "f32", "f64"])
def test_zeros_keep_their_sign(tool, fake, kind, evaluated):
    dtype = {"f16": np.float16, "f64": np.float64}.get(kind, np.float32)
    x, y = np.array([0.0, -0.0, 0.0, -0.0] * 9, dtype), np.array([0.0, 0.0, -0.0, -0.0] * 9, dtype)
    np.save(tool.folder / "x.npy", x)
    np.save(tool.folder / "y.npy", y)
    names = [f"r{i}" for i in range(len(ZERO_RESULTS))]
    text = f"""
        max {{ a = T[] parameter(0)  b = T[] parameter(1)  c = T[] maximum(a, b) }}
        min {{ a = T[] parameter(0)  b = T[] parameter(1)  c = T[] minimum(a, b) }}
        never {{ a = T[36] parameter(0)  no = pred[] constant(false) }}
        same {{ a = T[36] parameter(0) }}
        main {{
          p = T[36] parameter(0)  y = T[36] parameter(1)
          x = T[36] {"while(p), condition=never, body=same" if evaluated else "copy(p)"}
          low = T[] constant(-inf)  high = T[] constant(inf)
          left = T[36,1] reshape(x)  right = T[36,1] reshape(y)
          both = T[36,2] concatenate(left, right), dimensions={{1}}
          {" ".join(f"{name} = T[36] {op}" for name, op in zip(names, ZERO_RESULTS))}
          all = ({", ".join("T[36]" for _ in names)}) tuple({", ".join(names)})
        }}"""
    save(tool, text.replace("T[", f"{kind}["))
    assert (
        "evaluated" in tool.run("run m.hlo --input x.npy --input y.npy", fake=fake).stdout
    ) == evaluated
    for path, (op, function) in zip(arrays(tool.folder, "out"), ZERO_RESULTS.items()):
        want = function(x) if op.endswith("(x)") else function(x, y)
        assert not np.load(path).any() and list(np.signbit(np.load(path))) == list(
            np.signbit(want)
        ), op


@pytest.mark.parametrize(
    "before, after, status",
    [
        ("s32[8,256]{1,0:T(8,128)}", "s32[2,8,128]{2,1,0:T(8,128)}", 2),
        ("s32[8,256]{1,0:T(8,128)}", "s32[2048]{0:T(1024)}", 2),
        ("s16[16,128]{1,0:T(8,128)(2,1)}", "s16[2048]{0}", 2),
        ("s32[2,4,256]{2,1,0:T(8,128)}", "s32[8,256]{1,0:T(8,128)}", 2),
        ("s32[8,256]{1,0:T(8,128)}", "s32[256,8]{0,1:T(8,128)S(1)}", 0),
        ("s32[16,256]{1,0:T(8,128)}", "s32[2,8,256]{2,1,0:T(8,128)}", 0),
        ("s32[16,128]{1,0:T(8,128)}", "s32[2048]{0:T(1024)}", 0),
        ("s32[100]{0:T(128)}", "s32[1,100]{1,0:T(1,128)}", 0),
    ],
)
def test_a_bitcast_is_refused_where_tiles_change_its_meaning(tool, before, after, status):
    save(tool, f"m {{ x = {before} parameter(0)  y = {after} bitcast(x) }}")
    assert ("tiles" in tool.run("run m.hlo", status=status).stderr) == (status == 2)


def test_calls_that_double_at_each_level_are_refused_with_their_count(tool):
    text = "c0 { x = f32[] parameter(0) }\n"
    for level in range(1, 41):
        call = f"call(x), to_apply=c{level - 1}"
        text += f"c{level} {{ x = f32[] parameter(0)  a = f32[] {call}"
        text += f"  b = f32[] {call}  c = f32[] add(a, b) }}\n"
    save(tool, text)
    assert f"{5 * 2**40 - 4} instructions" in tool.run("run m.hlo", status=2).stderr


def test_a_graph_that_pytorch_saved_runs_and_several_are_refused(tool):
    text = module("t1_add").read_text()
    graph = f"[Sync]\n\n## BEGIN_GRAPH\n{text}\nGraph Hash: 1f\n\n## END_GRAPH\n"
    save(tool, graph)
    tool.run("run m.hlo", *inputs("t1_add"))
    np.testing.assert_array_equal(
        np.load(tool.folder / "out0.npy"), np.load(module("t1_add").with_name("out0.npy"))
    )
    save(tool, graph * 2)
    assert "several graphs" in tool.run("run m.hlo", status=2).stderr
