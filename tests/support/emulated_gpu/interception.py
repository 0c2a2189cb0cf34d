"""Let Python see, or answer, the calls that CuPy makes to CUDA.

CuPy reaches CUDA through two Cython modules, `runtime` and `driver`. Its other modules call their
functions by C pointers, which they take from `__pyx_capi__` when they are imported. `redirect` puts
pointers there that call the module's Python attribute of the same name. That alone changes no
result, but from then on `setattr(runtime, "malloc", ...)` reaches all of CuPy.

The pointers are compiled, because a ctypes callback cannot pass an exception on to its caller.
"""

import ctypes
import re
import sys

import llvmlite.binding as llvm

_FORWARDER = """
@{name}.name = constant [{name_length} x i8] c"{name}\\00"
@{name}.format = constant [{format_length} x i8] c"{format}\\00"
define {result} @forward.{name}({parameters}) {{
  %state = call i32 @Py_IsInitialized()
  %has_ended = icmp eq i32 %state, 0
  br i1 %has_ended, label %skip, label %forward
skip:  ; CuPy still frees its memory when the module's attributes are gone
  {skipping}
forward:
  %object = call ptr (i64, ptr, ptr, ...) @PyObject_CallMethod(
      i64 {module}, ptr @{name}.name, ptr @{name}.format {arguments})
  {ending}
}}
"""
_RETURN_OBJECT = "ret ptr %object"
_RETURN_NONE = f"""%none = inttoptr i64 {id(None)} to ptr
  call void @Py_IncRef(ptr %none)
  ret ptr %none"""
_RETURN_NUMBER = """%failed = icmp eq ptr %object, null
  br i1 %failed, label %raise, label %convert
raise:
  ret {result} {error}
convert:
  %long = call i64 @PyLong_AsLong(ptr %object)
  call void @Py_DecRef(ptr %object)
  %number = {narrow} i64 %long to {result}
  ret {result} %number"""
_DECLARATIONS = """
declare ptr @PyObject_CallMethod(i64, ptr, ptr, ...)
declare i64 @PyLong_AsLong(ptr)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare i32 @Py_IsInitialized()
"""
# For each C type, LLVM's type and the letter of Python's format.
_C_TYPES = {
    "int": ("i32", "i"),
    "unsigned int": ("i32", "I"),
    "intptr_t": ("i64", "l"),
    "size_t": ("i64", "k"),
    "PyObject *": ("ptr", "O"),
}
_ERROR_VALUES = {"int": -1, "intptr_t": 0}  # what tells Cython to look for an exception

_address = ctypes.c_void_p
_capsule_name = ctypes.PYFUNCTYPE(_address, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, _address, _address, _address)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def redirect(module, names):
    """Send CuPy's own calls of these functions of `module` through its attributes."""
    assert "cupy" not in sys.modules, "CuPy has already taken the pointers"
    # A capsule's name is the function's C signature.
    signatures = {name: _capsule_name(module.__pyx_capi__[name]) for name in names}
    forwarders = [
        _forwarder(module, name, ctypes.string_at(signature).decode())
        for name, signature in signatures.items()
    ]
    engine = _compiled(_DECLARATIONS + "".join(forwarders))
    for name, signature in signatures.items():
        pointer = engine.get_function_address(f"forward.{name}")
        module.__pyx_capi__[name] = _new_capsule(pointer, signature, None)


def _forwarder(module, name, signature):
    result, listed = re.fullmatch(r"(.*?) ?\((.*)\)", signature).groups()
    listed = re.sub(r"^void$|(, )?int __pyx_skip_dispatch.*", "", listed)  # Cython's own come last
    types = [_C_TYPES[c_type] for c_type in listed.split(", ") if c_type]
    parameters = [f"{llvm_type} %a{number}" for number, (llvm_type, _) in enumerate(types)]
    letters = "(" + "".join(letter for _, letter in types) + ")"
    if result in _ERROR_VALUES:
        llvm_result = _C_TYPES[result][0]
        skipping = f"ret {llvm_result} 0"
        ending = _RETURN_NUMBER.format(
            result=llvm_result,
            error=_ERROR_VALUES[result],
            narrow="trunc" if result == "int" else "bitcast",
        )
    else:
        assert result.endswith("*"), signature
        llvm_result, skipping, ending = "ptr", _RETURN_NONE, _RETURN_OBJECT
    return _FORWARDER.format(
        module=id(module),
        name=name,
        name_length=len(name) + 1,
        format=letters,
        format_length=len(letters) + 1,
        result=llvm_result,
        parameters=", ".join(parameters),
        arguments="".join(f", {parameter}" for parameter in parameters),
        skipping=skipping,
        ending=ending,
    )


def _compiled(ir):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name in re.findall(r"@(\w+)", _DECLARATIONS):
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], _address).value)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(ir), machine)
    engine.finalize_object()
    # CuPy frees memory until the interpreter's last moment, so the code must never be unloaded.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return engine
