"""Runs the examples in the README and the docs.

In a `console` block, a line that starts with `$ ` is a command, and the lines under it are what it prints to a pipe,
messages included. `...` stands for any lines. A `yaml` block that starts with `# NAME.yaml` is saved under that name.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from bayescli import limits
from bayescli.cli import parsing

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def squeezed(text):
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, folder, tmp_path_factory, monkeypatch):
    tools = tmp_path_factory.mktemp("bin")
    (tools / "bayes").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m bayescli "$@"\n')
    (tools / "bayes").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tools), os.path.dirname(sys.executable), os.environ["PATH"]]))
    for kind, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8")):
        if kind == "yaml" and (name := re.match(r"# ([\w-]+\.yaml)\n", block)):
            (folder / name[1]).write_text(block, encoding="utf-8")
        elif kind == "python":
            exec(block, {})
        for example in re.split(r"(?m)^\$ ", block)[1:] if kind == "console" else ():
            command, _, wanted = example.replace("\\\n", "").partition("\n")
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            output = subprocess.run(["bash", "-c", command], **pipes, encoding="utf-8", check=False).stdout
            lines = (r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in squeezed(wanted).splitlines(True))
            assert re.fullmatch("".join(lines), squeezed(output)), f"{command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_page_command_and_option_is_documented():
    readme, commands = (path.read_text(encoding="utf-8") for path in (ROOT / "README.md", ROOT / "docs/commands.md"))
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    context = click.Context(parsing.bayes)
    for name in parsing.bayes.list_commands(context):
        assert f"`{name}" in commands
        for option in parsing.bayes.get_command(context, name).params:
            assert isinstance(option, click.Argument) or any(spelling in manual for spelling in option.opts), option


def test_every_limit_is_stated():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.isupper():
            assert (f" {value >> 20} MB" if name.endswith("BYTES") else f" {value:,}") in page, name
