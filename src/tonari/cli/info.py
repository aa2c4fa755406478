"""`tonari info`."""

from tonari import __version__
from tonari.cli.options import AsJson
from tonari.cli.terminal import say, say_json


def info(as_json: AsJson = False) -> None:
    """Describe this installation."""
    from tonari.runtime.cpu import instruction_set
    from tonari.runtime.threads import thread_count

    facts = {
        "version": __version__,
        "instruction_set": instruction_set(),
        "threads": thread_count(),
    }
    if as_json:
        return say_json(facts)
    for name, value in facts.items():
        say(f"{name}: {value}")
