"""What every command has in common: an example in its help, `--debug`, and errors without a traceback."""

import functools
import inspect
import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from databuild.cli.pages import keep_pages_current
from databuild.cli.terminal import print_json, tell
from databuild.collector import collecting_rarely
from databuild.errors import DatabuildError

if TYPE_CHECKING:
    from databuild.privacy import Anonymizer
    from databuild.workspace import Workspace

Command = Callable[..., None]

DatasetOption = Annotated[
    str | None,
    typer.Option(
        "--dataset", metavar="NAME[@vN]", help="Default: the target's name, else the only dataset there is."
    ),
]
SkillOption = Annotated[
    str | None,
    typer.Option(
        "--skill", "--prompt", metavar="PATH|NAME", help="A SKILL.md, a prompt file or an installed skill."
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="NAME", help="A model at LLM_BASE_URL, cli:NAME, local:REPO_OR_PATH or files:DIR."
    ),
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="Default: the sheet that has the columns.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
"""Call the parameter `as_json`, so that errors are printed as JSON too."""
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to every question.")]

_DEBUG = inspect.Parameter(
    "debug",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")],
)


def program(name: str, summary: str, *groups: typer.Typer) -> typer.Typer:
    """A program made of the commands in `groups`."""
    app = typer.Typer(
        name=name,
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )

    def show_version(asked: bool) -> None:
        if asked:
            from importlib.metadata import version

            typer.echo(f"{name} {version('databuild-evolve')}")
            raise typer.Exit

    @app.callback()
    def start(
        version: Annotated[
            bool, typer.Option("--version", callback=show_version, is_eager=True, help="Show the version.")
        ] = False,
    ) -> None:
        # Windows gives a pipe its legacy code page, which can't carry Chinese.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    for group in groups:
        app.add_typer(group)
    return app


def command(group: typer.Typer, name: str, *, example: str) -> Callable[[Command], Command]:
    """Register a command. Import heavy modules inside it, so that `--help` stays quick."""

    def register(function: Command) -> Command:
        @functools.wraps(function)
        def guarded(*, debug: bool, **options: Any) -> None:
            try:
                with collecting_rarely():
                    function(**options)
            except (typer.Exit, typer.Abort, BrokenPipeError):
                raise
            except Exception as error:
                if debug:
                    raise
                raise typer.Exit(_report(error, options.get("as_json", False))) from None
            finally:
                if not options.get("dry_run") and not isinstance(sys.exc_info()[1], KeyboardInterrupt):
                    keep_pages_current()

        signature = inspect.signature(function)
        guarded.__signature__ = signature.replace(parameters=[*signature.parameters.values(), _DEBUG])  # type: ignore[attr-defined]
        guarded.__annotations__ = function.__annotations__ | {_DEBUG.name: _DEBUG.annotation}
        group.command(name, epilog=f"\b\nExample:\n  {example}")(guarded)
        return function

    return register


def workspace_anonymizer(workspace: "Workspace") -> "Anonymizer":
    from databuild.privacy import Anonymizer
    from databuild.settings import load_settings

    return Anonymizer.for_workspace(workspace, spacy_model=load_settings(workspace.root).privacy.spacy_model)


def _report(error: Exception, as_json: bool) -> int:
    if isinstance(error, DatabuildError):
        message, status = str(error), error.exit_status
    elif isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        message, status = f"{where}{error.strerror or error}. Put that right and run the command again.", 1
    else:
        # The text of an unforeseen error could quote raw history or a key.
        message, status = f"Unexpected {type(error).__name__}. Run again with --debug to see where.", 1
    tell(f"Error: {message}", "red")
    if as_json:
        print_json({"error": message, "exit_status": status})
    return status
