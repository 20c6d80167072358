"""What the fuzzers share: a budget in CPU time, and going on past a finding."""

import argparse
import os
import signal
import sys
import tempfile
import time
import traceback
import zlib
from collections import Counter
from pathlib import Path

import atheris

DATA = Path(__file__).parents[2] / "tests/data"
HANG_SECONDS = 5


class Broken(Exception):
    """An oracle failed. The first argument names the kind of fault, and the rest describe this case."""


def expect(holds, kind, *details):
    if not holds:
        raise Broken(kind, *details)


def one_in(number, data):
    """Chance that depends only on the input, so that a finding can be replayed."""
    return zlib.crc32(data) % number == 0


def run(check, seeds, words, *, longest, mutator=None):
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("replay", nargs="*", type=Path, help="inputs to check, instead of fuzzing")
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time")
    parser.add_argument("--folder", type=Path, help="for the corpus and the findings; a later run goes on")
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, lambda *_: expect(False, "hang"))
    if options.replay:
        faults = {path: fault for path in options.replay if (fault := _fault(check, path.read_bytes()))}
        for path, (kind, details) in faults.items():
            print(f"{path}: {kind}: {details}")
        sys.exit(bool(faults))

    folder = options.folder or Path(tempfile.mkdtemp(prefix="oxcart-fuzz-"))
    corpus, findings, dictionary = folder / "corpus", folder / "findings", folder / "dictionary"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    for index, seed in enumerate(seeds):
        (corpus / f"seed-{index}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    dictionary.write_text("".join(f'"{word}"\n' for word in escaped), "ascii")
    started, inputs, kinds = time.process_time(), 0, Counter()

    def test(data):
        nonlocal inputs
        inputs += 1
        if fault := _fault(check, data):
            kind, details = fault
            kinds[kind] += 1
            if kinds[kind] <= 20:
                path = findings / f"{zlib.crc32(kind.encode()):08x}-{zlib.crc32(data):08x}"
                path.write_bytes(data)
                print(f"{path}: {kind}: {details}", flush=True)
        if (spent := time.process_time() - started) > options.minutes * 60:
            print(f"{inputs:,} inputs in {spent:.0f} s of CPU time. Faults: {dict(kinds)}", flush=True)
            os._exit(bool(kinds))  # libFuzzer never returns

    flags = [f"-dict={dictionary}", f"-max_len={longest}", "-len_control=0", f"-artifact_prefix={findings}/"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], test, custom_mutator=mutator)
    atheris.Fuzz()


def _fault(check, data):
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        check(data)
    except Broken as broken:
        return broken.args[0], repr(broken.args[1:])[:400]
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "oxcart" in Path(frame.filename).parts] or frames
        return f"{type(error).__name__} in {own[-1].name}", repr(str(error))[:400]
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None
