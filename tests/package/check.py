"""Builds the packages and tries them in fresh environments. `make test-package` runs this.

Arguments that it does not know go to pytest, in the oldest and newest environments.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GIT_URL = f"git+{ROOT.as_uri()}"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
STEPS = ("install", "extras", "oldest", "newest")
NEED_A_GPU, NEED_TORCH = {"gpu", "rapids"}, {"torch", "pyg"}
TEST_TOOLS = ["hypothesis", "networkx", "pytest", "pytest-xdist", "scikit-learn", "scipy", "tqdm"]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, **options):
    subprocess.run(command, check=True, **{"env": ENVIRONMENT, **options})


def new_environment(python, folder):
    run(python, "-m", "venv", "--without-pip", folder)
    return folder / "bin" / "python"


class Check:
    def __init__(self, folder, options, pytest_arguments):
        self.folder, self.options, self.pytest_arguments = folder, options, pytest_arguments
        left_out = NEED_TORCH if options.without_torch else set()
        self.extra_names = [name for name in EXTRAS if name not in left_out]
        self.tools = folder / "tools" / "bin" / "python"
        run(sys.executable, "-m", "venv", folder / "tools")
        run(self.tools, "-m", "pip", "install", "--quiet", "--upgrade", "build", "pip", "uv")
        run(self.tools, "-m", "build", "--quiet", "--outdir", folder, ROOT)
        (self.wheel,), (self.sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")

    def pip(self, python, *arguments):
        run(self.tools, "-m", "pip", "--python", python, "--quiet", *arguments, cwd=self.folder)

    def install(self):
        """The wheel, the sdist and the last commit each run the main job with no extras."""
        names = zipfile.ZipFile(self.wheel).namelist()
        for needed in ("sampling/py.typed", "sampling_kernels/py.typed", "licenses/LICENSE"):
            assert any(name.endswith(needed) for name in names), f"the wheel lacks {needed}"
        python = new_environment(self.options.python, self.folder / "plain")
        for source in (self.sdist, GIT_URL, self.wheel):
            print(f"   from {source}", flush=True)
            self.pip(python, "uninstall", "--yes", "--quiet", PROJECT["name"])
            self.pip(python, "install", source)
            home = self.job(python)
            assert any(home.rglob("*.nbi")), "the kernels were not cached in the home folder"
        print("   with no home folder", flush=True)
        self.job(python, HOME="/nonexistent")

    def job(self, python, *extras, **variables):
        """Not as root, and with the install folder read-only."""
        home = Path(tempfile.mkdtemp(dir=self.folder))
        home.chmod(0o777)
        shutil.copy(Path(__file__).with_name("job.py"), home)
        kept = {name: ENVIRONMENT[name] for name in ("PATH", "LANG") if name in ENVIRONMENT}
        run("chmod", "-R", "a-w", python.parents[1])
        environment = kept | {"HOME": str(home)} | variables
        try:
            run(python, "job.py", *extras, cwd=home, env=environment, **NOBODY)
        finally:
            run("chmod", "-R", "u+w", python.parents[1])
        return home

    def extras(self):
        """The wheel and the last commit run the main job with each extra, and with all."""
        # pip would unpack every wheel again for each extra; uv links what it has unpacked.
        uv = self.tools.with_name("uv"), "--quiet", "--cache-dir", self.folder / "cache"
        choices = [[name] for name in self.extra_names] + [self.extra_names]
        for extras, source in product(choices, (self.wheel.as_uri(), GIT_URL)):
            wanted = f"{PROJECT['name']}[{','.join(extras)}] @ {source}"
            print(f"   {wanted}", flush=True)
            python = new_environment(self.options.python, self.folder / "extra")
            run(*uv, "pip", "install", "--python", python, wanted)
            self.job(python, *extras)
            shutil.rmtree(python.parents[1])
        shutil.rmtree(self.folder / "cache")

    def oldest(self):
        """The tests pass with each requirement at its lower bound."""
        self.tests(self.options.python, lambda name: re.sub(r">=([^,]+).*", r"==\1", name))

    def newest(self):
        """The tests pass with the newest release of each requirement."""
        self.tests(self.options.newest_python, str)

    def tests(self, base_python, pinned):
        extras = set(self.extra_names) - NEED_A_GPU
        needed = PROJECT["dependencies"] + [name for extra in extras for name in EXTRAS[extra]]
        needed = [name for name in needed if not name.startswith(PROJECT["name"])]
        emulator = re.findall(r"(?m)^\S*cuda.*", (ROOT / "requirements-dev.txt").read_text())
        python = new_environment(base_python, self.folder / "tests")
        self.pip(python, "install", self.wheel, *map(pinned, needed), *TEST_TOOLS, *emulator)
        names = sorted(re.split(r"[<>=\[]", name)[0] for name in needed)
        report = (
            f"import importlib.metadata as m; print(*(n + '=' + m.version(n) for n in {names}))"
        )
        run(python, "-c", report, cwd=self.folder)
        pytest = python, "-m", "pytest", "-q", "-p", "no:cacheprovider"
        run(*pytest, *self.pytest_arguments, cwd=ROOT)
        shutil.rmtree(python.parents[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--step", action="append", choices=STEPS, help="by default, all of them")
    parser.add_argument("--python", default=sys.executable, help="one that any user may run")
    parser.add_argument("--newest-python", default=sys.executable)
    parser.add_argument("--without-torch", action="store_true", help="saves gigabytes")
    options, pytest_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory(prefix="cugraph-sampling-") as folder:
        Path(folder).chmod(0o755)
        check = Check(Path(folder), options, pytest_arguments)
        for step in options.step or STEPS:
            print(f"== {step}: {getattr(check, step).__doc__}", flush=True)
            getattr(check, step)()
    print("All steps passed.")


if __name__ == "__main__":
    main()
