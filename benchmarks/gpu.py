"""Race the CUDA backend against our CPU path, one call per type, plain torch, cuGraph and DGL."""

import math
import os

from cugraph_sampling.core.devices import gpu_available

from .racing import schedule
from .racing.tasks import gpu_tasks
from .report import print_caveats


def gpu_name() -> str:
    remedy = "`make bench` races the CPU path, and `--device cpu` tries this harness."
    if not gpu_available():
        raise SystemExit(f"No GPU is usable: this needs an NVIDIA driver and CuPy. {remedy}")
    import torch

    if not torch.cuda.is_available():
        raise SystemExit(f"torch {torch.__version__} sees no GPU; install a CUDA build. {remedy}")
    return torch.cuda.get_device_name()


def main(arguments: list[str] | None = None) -> None:
    parser = schedule.parser_for(__doc__, "gpu.json", threads=[os.cpu_count() or 1])
    parser.add_argument("--tasks", nargs="+", choices=gpu_tasks("cuda"))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--within",
        type=float,
        default=math.inf,
        metavar="SECONDS",
        help="skip the graphs that would probably not be done by then",
    )
    parser.add_argument(
        "--emulated", action="store_true", help="run on the emulated GPU, and report no time"
    )
    options = parser.parse_args(arguments)
    if options.emulated:
        device = "a GPU emulated on CPU threads, so nothing is timed"
    else:
        device = gpu_name() if options.device == "cuda" else "no GPU"
    print(f"Device: {device}")
    tasks = gpu_tasks(options.device)
    chosen = {name: tasks[name] for name in options.tasks or tasks}
    results = schedule.run(chosen, options, f", {device}", options.within, options.emulated)
    print_caveats(results)
    if results.problems:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
