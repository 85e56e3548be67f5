"""The tree of commands."""

from typing import Annotated

import typer

from natmal import __version__
from natmal.cli import (
    convert,
    demo,
    document_commands,
    embed,
    inspect,
    label,
    predict,
    query,
    report_commands,
    serve,
    tokenize,
    train_tasks,
    train_vectors,
    words,
)
from natmal.cli.option_groups import with_groups_expanded

app = typer.Typer(
    help="Word vectors and text models from raw text, Korean first. Start with: natmal demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
train = typer.Typer(help="Train a model and save it to one file.", no_args_is_help=True)
for trainer in (
    train_vectors.vectors,
    train_tasks.classifier,
    train_tasks.tagger,
    train_tasks.seq2seq,
    train_tasks.lm,
    train_tasks.images,
):
    train.command()(with_groups_expanded(trainer))
app.add_typer(train, name="train")
for command in (
    demo.demo,
    label.label,
    predict.predict,
    predict.generate,
    query.similar,
    query.analogy,
    report_commands.keywords,
    report_commands.topics,
    document_commands.index,
    document_commands.search,
    document_commands.duplicates,
    embed.embed,
    inspect.info,
    inspect.explore,
    convert.export,
    convert.compress,
    tokenize.tokenize,
    words.words,
    serve.serve,
):
    app.command()(with_groups_expanded(command))
app.command("eval")(with_groups_expanded(inspect.evaluate))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"natmal {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
