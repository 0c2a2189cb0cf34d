import re
import shutil

import pandas as pd
import pytest

from tests.support.processes import ROOT, python

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
CODE = {page: re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES}
TUTORIAL = ROOT / "docs" / "tutorial.md"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if CODE[page] and page != TUTORIAL],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in CODE[page]:
        exec(example, names)


def test_the_tutorial_ends_with_a_model_that_a_second_process_serves(
    data_dir, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "nycflights13" / "data").mkdir(parents=True)
    shutil.copy(data_dir / "nycflights13" / "planes.csv", folder)
    shutil.copy(data_dir / "nycflights13" / "airports.csv", folder)
    flights = pd.read_parquet(data_dir / "nycflights13" / "flights.parquet")
    flights[::3].to_csv(folder / "flights.csv.zip", index=False)
    files = {}
    for example in CODE[TUTORIAL]:  # each starts with its file's name
        name = re.match(r"# (\w+\.py)", example)[1]
        files[name] = files.get(name, "") + example
    for name, code in files.items():
        (tmp_path / name).write_text(code)
    trained, served = python("train.py"), python("serve.py")
    assert (trained.returncode, served.returncode) == (0, 0), trained.stderr + served.stderr
    assert float(re.search(r"AUROC ([\d.]+)", trained.stdout)[1]) > 0.6
    assert 0 < float(served.stdout.split()[-1]) < 1


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
