"""All that the installed gemnet offers to programs, one string for each thing."""

import inspect

import typer.main

import gemnet
from gemnet.cli import app, main


def offered():
    return sorted([*_commands(typer.main.get_command(app), "gemnet"), *_names()])


def _commands(command, path):
    yield path
    arguments = [p.name for p in command.params if p.param_type_name == "argument"]
    yield from (f"{path} argument {at} {name}" for at, name in enumerate(arguments))
    for option in (p for p in command.params if p.param_type_name == "option"):
        yield from (f"{path} {flag}" for flag in option.opts)
        yield from [f"{path} ${option.envvar}"] if option.envvar else []
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")


def _names():
    yield from _parameters("cli.main", main)
    for name in gemnet.__all__:
        yield name
        if inspect.isclass(value := getattr(gemnet, name)) and not issubclass(value, Exception):
            yield from _parameters(name, value) if name != "Tagger" else ()  # It has `load`.
            for member in (member for member in vars(value) if not member.startswith("_")):
                yield f"{name}.{member}"
                if callable(method := getattr(value, member)):
                    yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name}({parameter.name})"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name} at {at})"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}={parameter.default!r})"
