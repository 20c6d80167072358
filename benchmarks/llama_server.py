"""One llama-server for every contender in a benchmark."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from oxcart.models.store import ModelStore


@contextmanager
def serving(model, template=None, **changes):
    """Yields the URL. `template` is a file to use instead of the model's own chat template.

    The server is set up like the embedded engine, but for `changes`, which are the arguments of `_changed`.
    """
    store = ModelStore()
    list(store.ensure(model))
    changes["template"] = template and str(template)
    command = [sys.executable, __file__, store.find(model).path, json.dumps(changes)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http"))
        finally:
            server.kill()


def _changed(parameters, template=None, batch=None, flash_attention=None, cache_type=None, draft=None):
    if template:
        parameters.chat_template = Path(template).read_text("utf-8")
    if batch:
        parameters.n_batch = parameters.n_ubatch = batch
    if flash_attention is not None:
        parameters.flash_attn_type = xllamacpp.llama_flash_attn_type(int(flash_attention))
    if cache_type:
        parameters.cache_type_k = parameters.cache_type_v = xllamacpp.ggml_type[f"GGML_TYPE_{cache_type}"]
    if draft:
        speculative = parameters.speculative
        speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        speculative.ngram_simple.size_n, speculative.ngram_simple.size_m = draft
    return parameters


if __name__ == "__main__":
    import xllamacpp

    from oxcart.models.engines.host import parameters_for

    embedded = parameters_for(sys.argv[1], 8192)
    running = xllamacpp.Server(_changed(embedded, **json.loads(sys.argv[2])))
    print(running.listening_address, flush=True)
    sys.stdin.read()
