import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "bitstreams/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    ]
    assert links and not [link for link in links if not (link[0].parent / link[1]).exists()]


@pytest.mark.parametrize("page", ["README.md", "docs/training.md", "docs/rule-bases.md"])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
