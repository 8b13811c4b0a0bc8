"""The `ordersaga` command. Commands import what they need when they run, so each starts fast."""

import click

from ordersaga.cli import data, logs, run, stack
from ordersaga.cli.common import json_option


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ordersaga")
@json_option
def main() -> None:
    """An order pipeline on Kafka and MongoDB. State lives in $ORDERSAGA_HOME (~/.ordersaga)."""


for command in (stack.up, stack.demo, stack.down, stack.status, logs.logs, run.run):
    main.add_command(command)
main.add_command(data.import_file)
main.add_command(data.audit)
