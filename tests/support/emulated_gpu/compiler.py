"""Turn a kernel, as numba-cuda compiles it, into a function that CPU threads can call.

The kernel's LLVM IR gets the host's target, and takes its thread and block indices as arguments.
Two checks are added: every array index is tested against its bounds, and `%pause` is called before
every write, so that a scheduler can switch threads there. A kernel with shared memory,
barriers or warp operations is *cooperative*: its threads run as fibers, and ask `fibers.c` for
their indices.
"""

import ctypes
import ctypes.util
import hashlib
import importlib
import os
import re
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import llvmlite.binding as llvm
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from . import cooperation, fibers

_CACHE = Path(__file__).parent / "__pycache__" / "kernels"
_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
_INDICES = "i32 %tid, i32 %ctaid, i32 %ntid, i32 %nctaid, ptr %pause"
_WRITE = r"(?m)^(?= +(?:store |%\S+ = (?:atomicrmw|cmpxchg) ))"

# `run` calls the kernel for the listed blocks, and in each for the listed threads.
_DRIVER = """
define void @no_pause() {{
  ret void
}}
define i32 @run(ptr %blocks, i64 %block_count, ptr %threads, i64 %thread_count,
                i32 %ntid, i32 %nctaid, ptr %pause, {arguments}) {{
start:
  %unused = alloca ptr
  %total = mul i64 %block_count, %thread_count
  br label %loop
loop:
  %turn = phi i64 [0, %start], [%next, %passed]
  %b = udiv i64 %turn, %thread_count
  %t = urem i64 %turn, %thread_count
  %block_at = getelementptr i32, ptr %blocks, i64 %b
  %thread_at = getelementptr i32, ptr %threads, i64 %t
  %ctaid = load i32, ptr %block_at
  %tid = load i32, ptr %thread_at
  %status = call i32 @kernel({indices}, ptr %unused, {arguments})
  %failed = icmp sgt i32 %status, 0
  br i1 %failed, label %stop, label %passed
passed:
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, %total
  br i1 %more, label %loop, label %stop
stop:
  ret i32 %status
}}
"""

# `thread` is the body of a fiber. The kernel's arguments lie in an array of 64-bit words.
_FIBER_DRIVER = """
define i32 @thread(ptr %words) {{
  %unused = alloca ptr
  %all = load {{{kinds}}}, ptr %words
  {unpacking}
  %status = call i32 @kernel(ptr %unused, {arguments})
  ret i32 %status
}}
"""

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


@global_compiler_lock
def host_ir(body, signature):
    """The optimized IR, whose entry is `@kernel`. The name of `body` covers all kernel sources."""
    recipe = repr((body.__qualname__, body.__code__.co_code, body.__code__.co_consts, signature))
    recipe += metadata.version("numba-cuda") + metadata.version("llvmlite")
    recipe += Path(__file__).read_text() + Path(cooperation.__file__).read_text()
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:16]
    path = _CACHE / f"{body.__name__}-{digest}.ll"
    if not path.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(_translated(body, signature))
        draft.replace(path)
    return path.read_text()


@global_compiler_lock
def load(ir, argument_count):
    """The machine code of `host_ir`'s result: `run` and `no_pause`, or else a fiber's `thread`."""
    if "@fiber_" in ir:
        return _load_cooperative(ir, argument_count)
    head, kernel, tail = re.split(r"(?ms)(^define [^\n]*@kernel\(.*?^}$)", ir)
    arguments = ", ".join(["i64 %count", *(f"ptr %a{i}" for i in range(argument_count - 1))])
    driver = _DRIVER.format(arguments=arguments, indices=_INDICES)
    engine = _engine(head + re.sub(_WRITE, "  call void %pause()\n", kernel) + driver + tail)
    wide, narrow = ctypes.c_int64, ctypes.c_int32
    kind = ctypes.CFUNCTYPE(narrow, *[wide] * 4, narrow, narrow, *[wide] * (1 + argument_count))
    run, no_pause = map(engine.get_function_address, ("run", "no_pause"))
    return SimpleNamespace(run=kind(run), no_pause=no_pause, thread=None, engine=engine)


def _load_cooperative(ir, argument_count):
    kinds = ["i64", *["ptr"] * (argument_count - 1)]
    record = ", ".join(kinds)
    driver = _FIBER_DRIVER.format(
        kinds=record,
        unpacking="\n".join(
            f"%a{i} = extractvalue {{{record}}} %all, {i}" for i in range(argument_count)
        ),
        arguments=", ".join(f"{kind} %a{i}" for i, kind in enumerate(kinds)),
    )
    engine = _engine(cooperation.with_switches(ir) + driver)
    return SimpleNamespace(thread=engine.get_function_address("thread"), engine=engine)


def _engine(text):
    unknown = re.search(r"call .*(?:@llvm\.nvvm\.| asm ).*", text)
    assert not unknown, f"the emulator has no translation of `{unknown[0]}`"
    module = llvm.parse_assembly(text.replace("@__nv_", "@"))  # the C library for libdevice
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            library = fibers.library() if function.name.startswith("fiber_") else _LIBM
            address = ctypes.cast(getattr(library, function.name), ctypes.c_void_p).value
            llvm.add_symbol(function.name, address)
    engine = llvm.create_mcjit_compiler(module, _machine())
    engine.finalize_object()
    return engine


def _machine():
    return llvm.Target.from_default_triple().create_target_machine(opt=1)


def checking_bounds():
    """A device function is compiled once per process, so every compilation needs this context."""
    context = importlib.import_module("numba.cuda.target").CUDATargetContext
    return mock.patch.object(context, "enable_boundscheck", True)


def _translated(body, signature):
    compiler, dispatcher = (
        importlib.import_module(f"numba.cuda.{name}") for name in ("compiler", "dispatcher")
    )
    device = SimpleNamespace(compute_capability=(9, 0))
    with (
        mock.patch.object(dispatcher, "get_current_device", return_value=device),
        checking_bounds(),
    ):
        compiled = compiler.compile_cuda(body, types.void, signature, cc=(9, 0))
    entry, module = re.escape(compiled.fndesc.llvm_func_name), llvm.parse_assembly("")
    texts, indices = list(dict.fromkeys(compiled.library.llvm_strs)), f"{_INDICES}, "
    if cooperation.is_needed(texts):
        texts, indices = [*cooperation.rewritten(texts), cooperation.OPERATIONS], ""
    for text in texts:
        text = re.sub(r"(?m)^target .*$", "", text)
        text = re.sub(rf'(?m)^define .*@"?{entry}"?\(', f"define i32 @kernel({indices}", text)
        text = re.sub(r'call void @"?llvm\.nvvm\.membar\.\w+"?\(\)', "fence seq_cst", text)
        text = re.sub(r'call i32 @"?llvm\.nvvm\S+\.warpsize"?\(\)', "add i32 32, 0", text)
        register = r'call i32 @"?llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x"?\(\)'
        module.link_in(llvm.parse_assembly(re.sub(register, r"add i32 %\1, 0", text)))
    for function in module.functions:
        if not function.is_declaration and function.name != "kernel":
            function.linkage = "internal"
    machine = _machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1))
    passes.getModulePassManager().run(module, passes)
    return str(module)
