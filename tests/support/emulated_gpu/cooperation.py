"""Rewrite a kernel's barriers, warp operations and shared arrays as calls to `fibers.c`."""

import itertools
import re

_MEETING = r"llvm\.nvvm\.(barrier0[.\w]*|bar\.warp\.sync|shfl\.sync\.i32|vote\.sync)"
_REGISTER = r"llvm\.nvvm\.read\.ptx\.sreg\.(tid|ctaid|ntid|nctaid|laneid)(?:\.x)?(?!\.)"
_SHARED = r"addrspacecast (\[.*\]) addrspace\(3\)\* (@\S+) to i8\*"

# NVVM's operations, each with the number of its site as a first argument.
OPERATIONS = """
declare i32 @fiber_ntid()
declare i32 @fiber_barrier(i32, i32)
declare i32 @fiber_ballot(i32, i32, i32)
declare i64 @fiber_shuffle(i32, i32, i32, i64, i32)

define void @meet.barrier0(i32 %site) {
  call i32 @fiber_barrier(i32 %site, i32 0)
  ret void
}
define i32 @meet.barrier0.popc(i32 %site, i32 %vote) {
  %votes = call i32 @fiber_barrier(i32 %site, i32 %vote)
  ret i32 %votes
}
define i32 @meet.barrier0.or(i32 %site, i32 %vote) {
  %votes = call i32 @fiber_barrier(i32 %site, i32 %vote)
  %any = icmp ne i32 %votes, 0
  %result = zext i1 %any to i32
  ret i32 %result
}
define i32 @meet.barrier0.and(i32 %site, i32 %vote) {
  %votes = call i32 @fiber_barrier(i32 %site, i32 %vote)
  %threads = call i32 @fiber_ntid()
  %all = icmp eq i32 %votes, %threads
  %result = zext i1 %all to i32
  ret i32 %result
}
define void @meet.bar.warp.sync(i32 %site, i32 %mask) {
  call i32 @fiber_ballot(i32 %site, i32 %mask, i32 0)
  ret void
}
define {i32, i1} @meet.shfl.sync.i32(i32 %site, i32 %mask, i32 %mode, i32 %value, i32 %by, i32 %c) {
  %offered = zext i32 %value to i64
  %received = call i64 @fiber_shuffle(i32 %site, i32 %mask, i32 %mode, i64 %offered, i32 %by)
  %narrow = trunc i64 %received to i32
  %result = insertvalue {i32, i1} poison, i32 %narrow, 0
  ret {i32, i1} %result
}
; The modes are all, any, equal and ballot. The last reads the first half of the result.
define {i32, i1} @meet.vote.sync(i32 %site, i32 %mask, i32 %mode, i1 %vote) {
  %wide = zext i1 %vote to i32
  %votes = call i32 @fiber_ballot(i32 %site, i32 %mask, i32 %wide)
  %all = icmp eq i32 %votes, %mask
  %any = icmp ne i32 %votes, 0
  %equal = icmp eq i1 %all, %any
  %asks_all = icmp eq i32 %mode, 0
  %asks_any = icmp eq i32 %mode, 1
  %unless_all = select i1 %asks_any, i1 %any, i1 %equal
  %answer = select i1 %asks_all, i1 %all, i1 %unless_all
  %half = insertvalue {i32, i1} poison, i32 %votes, 0
  %result = insertvalue {i32, i1} %half, i1 %answer, 1
  ret {i32, i1} %result
}
"""


def is_needed(modules):
    return any(re.search(rf"{_MEETING}|sreg\.laneid|addrspace\(3\)", text) for text in modules)


def rewritten(modules):
    """The texts of numba-cuda's LLVM modules, which then need `OPERATIONS` to be linked in."""
    sites = itertools.count(1)

    def with_site(match):
        start, name, no_arguments = match.groups()
        site = "i32" if start.startswith("declare") else f"i32 {next(sites)}"
        return f"{start}@meet.{name}({site}{no_arguments or ', '}"

    def block_copy(match):
        kind, name = match.groups()
        size = f"ptrtoint (ptr getelementptr ({kind}, ptr null, i32 1) to i64)"
        return f"call ptr @fiber_shared(ptr {name}, i64 {size})"

    for text in modules:
        text = re.sub(rf'(?m)^(.*)@"?{_MEETING}"?\((\))?', with_site, text)
        text = re.sub(rf'@"?{_REGISTER}"?', r"@fiber_\1", text)
        text = re.sub(_SHARED, block_copy, text).replace(" addrspace(3)", "")
        yield text + "\ndeclare ptr @fiber_shared(ptr, i64)\n"


def with_switches(ir):
    """A thread gives way before each atomic, so that one that spins on it lets the others on."""
    ir = re.sub(r"(?m)^(?= +%\S+ = (?:atomicrmw|cmpxchg) )", "  call void @fiber_give_way()\n", ir)
    ir = re.sub(r"(?m)^(?= +store )", "  call void @fiber_before_write()\n", ir)
    return ir + "\ndeclare void @fiber_give_way()\ndeclare void @fiber_before_write()\n"
