"""What all commands share: `--json`, and how a failure is reported."""

import json
from collections.abc import Callable
from typing import Any

import click
from pydantic import ValidationError

from ordersaga.terminal import Failure
from ordersaga_contracts.errors import field_errors
from ordersaga_kit.settings import Misconfigured

_JSON = "ordersaga.json"


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta[_JSON] = value or context.meta.get(_JSON, False)


json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_remember_json,
    help="Print one JSON document on standard output.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def emit(document: Any, show: Callable[[Any], None]) -> None:
    if wants_json():
        click.echo(json.dumps(document, indent=2))
    else:
        show(document)


class Command(click.Command):
    """Ends a failure with its message and exit code 1, not with a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (Failure, Misconfigured) as failure:
            message = str(failure)
        except ValidationError as error:
            if not error.title.endswith("Settings"):
                raise
            faults = field_errors(error.errors())
            message = "\n".join(f"ORDERSAGA_{f['field'].upper()}: {f['message']}" for f in faults)
        emit({"ok": False, "error": message}, lambda _: None)
        raise click.ClickException(message)
