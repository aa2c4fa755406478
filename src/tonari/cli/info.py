"""`tonari info`."""

from typing import Annotated

from typer import Argument

from tonari import __version__
from tonari.cli.options import AsJson, Text
from tonari.cli.terminal import say, say_json
from tonari.cli.training import model_facts, model_lines


def info(
    model: Annotated[Text, Argument(metavar="[MODEL]", help="A model file to describe.")] = None,
    as_json: AsJson = False,
) -> None:
    """Describe this installation, or a model file.

    \b
    Examples:
      tonari info
      tonari info flowers.tonari --json
    """
    if model is None:
        _installation(as_json)
    else:
        _model_file(model, as_json)


def _installation(as_json: bool) -> None:
    from tonari.runtime.cache import folder
    from tonari.runtime.cpu import instruction_set
    from tonari.runtime.threads import thread_count

    facts = {
        "version": __version__,
        "instruction_set": instruction_set(),
        "threads": thread_count(),
        "kernel_cache": folder(),
    }
    if as_json:
        say_json(facts)
    else:
        say("\n".join(f"{name.replace('_', ' ')}: {value}" for name, value in facts.items()))


def _model_file(path: str, as_json: bool) -> None:
    from tonari.files.models import SAVED_SETTINGS, load_model
    from tonari.files.tables.messages import counted, listing, quote

    saved = load_model(path)
    model, layout = saved.model, saved.table_layout()
    outputs = model.targets.classes
    if as_json:
        facts = {
            "rows": len(model.corpus),
            "target": layout.target,
            "features": layout.features,
            "kinds": layout.kinds,
            "classes": outputs if len(outputs) > 1 else model.classes,
            "settings": {name: getattr(model.settings, name) for name in SAVED_SETTINGS},
        }
        say_json(facts | model_facts(model))
        return
    say(f"{path} holds {counted(len(model.corpus), 'training row')}.")
    for kind, heading in (("number", "Numbers"), ("category", "Categories")):
        if names := layout.of_kind(kind):
            say(f"{heading}: {listing(names, most=30)}")
    for classes in outputs:
        of = "" if layout.target is None else f" of {quote(layout.target)}"
        say(f"Classes{of}: {listing(list(map(str, classes)), most=30)}")
    say(model_lines(model)[0])
