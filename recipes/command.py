"""What the recipes share as commands: types of flags, and exit statuses."""

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path

from labelled import InputError


def count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1 << 24:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 to {1 << 24}")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def share(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError("give a number that is at least 0 and below 1")
    return float(text)


def exit_status(run: Callable[[], None]) -> int:
    """Call run, and report an expected failure in one line."""
    try:
        run()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        requirements = Path(__file__).with_name("requirements.txt")
        print(f"error: {error}; run pip install -r {requirements}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"error: {error}; choose another --out", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
