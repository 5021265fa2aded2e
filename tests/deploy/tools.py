"""The outside tools that check deploy/, and the real commands that it must fit."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rinkcast.cli import main as rinkcast
from rinkcast.trainer_cli import main as trainer

ROOT = Path(__file__).parents[2]
PROGRAMS = {"rinkcast": rinkcast, "rinkcast-trainer": trainer}


def tool(name, *arguments, fails=False, **options):
    """What a tool prints: its output, or with `fails` its errors."""
    if not shutil.which(name):
        reason = f"{name} is not installed; .ci/tools fetches it"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    done = subprocess.run([name, *arguments], capture_output=True, text=True, cwd=ROOT, **options)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stderr if fails else done.stdout


def parsed(words, variables):
    """The parameters that the real command makes of a container's words and variables."""
    program, name, *arguments = words
    command = PROGRAMS[program].commands[name]
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in variables.items():
            patch.setenv(variable, value)
        parameters = command.make_context(name, arguments).params
    known = {f"RINKCAST_{parameter.upper()}" for parameter in parameters} | {
        "RINKCAST_PASSWORD",
        "RINKCAST_KEY",
    }
    assert {variable for variable in variables if variable.startswith("RINKCAST_")} <= known
    return parameters
