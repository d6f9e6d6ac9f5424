"""The commands that hand out bundled files. A shell runs `completion` at every start, so they import little."""

import sys

from bayescli import bundled
from bayescli.cli import options
from bayescli.cli.command import Parameter, command
from bayescli.cli.shared import Shared
from bayescli.errors import Source

_SHELL = Parameter("shell", choices=("bash", "zsh", "fish"), required=True)


@command(Parameter("name", completes="example"), options.FORMAT, options.output_file("yaml"))
def example(shared: Shared, name: str | None = None) -> None:
    """Print a bundled network, or list them.

    Examples:
      bayes example
      bayes example home > home.yaml
      bayes example asia | bayes query - "P(Lung | Dyspnoea)"
    """
    from bayescli.formats.destination import promised_format

    promised_format(shared.output, options.TABLES if name is None else ["yaml"])
    with shared.open_output() as output:
        if name is None:
            output.table(["name", "description"], [(each, _description(each)) for each in bundled.example_names()])
        else:
            output.write(bundled.example_text(name))


def _description(name: str) -> str:
    from bayescli.formats.yaml_reader import read

    return read(Source(bundled.example_text(name))).description.strip()


@command(options.output_file("json"))
def schema(shared: Shared) -> None:
    """Print the JSON Schema of network files.

    Examples:
      bayes schema -o network.schema.json

    Editors that use the YAML language server take it from a first line such as
    `# yaml-language-server: $schema=network.schema.json`.
    """
    shared.write_bytes(bundled.schema_text().encode())


@command(_SHELL, Parameter("line"), Parameter("word"))
def completion(shared: Shared, shell: str, line: str | None = None, word: str = "") -> None:
    """Print the script that gives a shell Tab completion.

    Examples:
      eval "$(bayes completion bash)"
      eval "$(bayes completion zsh)"
      bayes completion fish | source

    Put the line for your shell in its start-up file. Commands, options, and a file's variables, states and parameters
    are completed. LINE and WORD are for the scripts, which pass what has been typed.
    """
    if line is None:
        from importlib.resources import files

        sys.stdout.write(files("bayescli.cli.completion").joinpath(f"bayes.{shell}").read_text("utf-8"))
    else:
        from bayescli.cli.completion.shells import reply

        print("\n".join(reply(shell, line, word)))
