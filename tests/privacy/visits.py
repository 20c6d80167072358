"""What the offline tests do inside their namespace."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

from oxcart.batch.runfiles.folder import ResultsFolder
from oxcart.cli.chat.editor import InputHistory
from support.command import COMMAND
from support.web import Served


def modes_under(home):
    return {path: path.stat().st_mode & 0o777 for path in (home, *home.rglob("*"))}


def store_the_rest(home):
    """What only a terminal's chat and a Temporal worker would."""
    InputHistory(home).store_string("Hello.")
    job = ResultsFolder(home / "jobs/one")
    with job.held():
        job.inner("calls").write("first.json", "{}")
        job.log("log.jsonl", [{}])


def visit(home, *flags):
    """Use `oxcart serve`. Returns the modes as they are while it runs, since some files go when it stops."""
    with subprocess.Popen([*COMMAND, "serve", "--port", "0", *flags], stdout=subprocess.PIPE) as process:
        try:
            url, _, token = process.stdout.readline().decode().strip().partition("/?token=")
            served = Served(SimpleNamespace(url=url, token=token), SimpleNamespace(scripts={}), [])
            served.http.post("/api/uploads/tides.txt", content=b"High water is at six.").raise_for_status()
            assert served.ask("When is high water?", conversation="page")["status"] == "success"
            messages = [{"role": "user", "content": "Hello."}]
            served.http.post("/v1/chat/completions", json={"messages": messages}).raise_for_status()
            code = "open('sum.txt', 'w').write(str(sql('SELECT sum(kilos) FROM catch')))"
            (written,) = served.post("/tools/code_executor", code=code)["files"]
            assert "22.5" in Path(written).read_text()
            served.set(max_steps=3).raise_for_status()
            return modes_under(home)
        finally:
            process.terminate()
