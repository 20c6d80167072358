"""One llama-server for every contender in a benchmark."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from oxcart.models.store import ModelStore


@contextmanager
def serving(model, template=None):
    """Yields the URL. `template` is a file to use instead of the model's own chat template."""
    store = ModelStore()
    list(store.ensure(model))
    command = [sys.executable, __file__, store.find(model).path, *filter(None, [template])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http"))
        finally:
            server.kill()


if __name__ == "__main__":
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path, parameters.n_ctx, parameters.n_parallel = sys.argv[1], 8192, 1
    parameters.hostnames, parameters.ui = ["127.0.0.1"], False
    parameters.n_batch = parameters.n_ubatch = 128  # so that a request that is given up ends soon
    if len(sys.argv) > 2:
        parameters.chat_template = Path(sys.argv[2]).read_text("utf-8")
    running = xllamacpp.Server(parameters)
    print(running.listening_address, flush=True)
    sys.stdin.read()
