"""This repository's files, now and at earlier commits."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def unpack(commit, folder):
    """Puts the files of a commit of this repository in a folder."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
