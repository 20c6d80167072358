"""The engine's process: llama.cpp's server, set up by one message from the parent."""

from typing import Any

import xllamacpp

from oxcart.system.child import Parent


def _parameters(settings: dict[str, Any]) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = settings["model"]
    parameters.n_ctx = settings["context_size"]
    parameters.n_parallel = 1
    parameters.n_gpu_layers = -1  # as many as fit, in a build that has a GPU backend
    if len(xllamacpp.get_device_info()) == 1:
        # Progress and a hang-up are noticed only between batches, and a CPU gains nothing from large ones.
        parameters.n_batch = parameters.n_ubatch = 128
    parameters.warmup = False
    parameters.cache_ram_mib = 0
    parameters.slot_save_path = settings["cache_folder"]

    # By default the port has no key and answers any web page.
    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [settings["key"]]
    parameters.cors_origins = "https://oxcart.invalid"
    parameters.ui = False
    return parameters


def main() -> None:
    parent = Parent()
    servers = []
    for settings in parent:
        servers.append(xllamacpp.Server(_parameters(settings)))
        parent.send(servers[-1].listening_address)


if __name__ == "__main__":
    main()
