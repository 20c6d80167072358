"""The engine's process: llama.cpp's server, set up by one message from the parent."""

from typing import Any

import xllamacpp

from oxcart.core.system.child import Parent


def parameters_for(model: str, context_size: int, slots: int = 1) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = model
    parameters.n_ctx = context_size * slots
    parameters.n_parallel = slots
    parameters.n_gpu_layers = -1  # as many as fit, in a build that has a GPU backend
    if len(xllamacpp.get_device_info()) == 1:
        # Progress and a hang-up are noticed only between batches, and a CPU gains nothing from large ones.
        parameters.n_batch = parameters.n_ubatch = 128
        # Its CPU kernel is much the slower for the few tokens that follow a long cached prefix.
        parameters.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        # With no GPU there is nothing to fit, and trying loads the model's metadata again.
        parameters.fit_params = False
    # A recurrent model goes back only to a checkpoint. Qwen3.5's are 50 MB each, and the default is 32.
    parameters.n_ctx_checkpoints = 4
    parameters.warmup = False
    parameters.cache_ram_mib = 0
    parameters.hostnames = ["127.0.0.1"]
    parameters.cors_origins = "https://oxcart.invalid"  # by default it answers any web page
    parameters.ui = False
    return parameters


def main() -> None:
    parent = Parent()
    servers = []
    for settings in parent:
        parameters = parameters_for(settings["model"], settings["context_size"], settings["slots"])
        if settings["cache_folder"]:
            parameters.slot_save_path = settings["cache_folder"]
        else:
            parameters.embedding = True
            parameters.n_batch = parameters.n_ubatch = settings[
                "context_size"
            ]  # an encoder reads all at once
        parameters.api_keys = [settings["key"]]
        servers.append(xllamacpp.Server(parameters))
        parent.send(servers[-1].listening_address)


if __name__ == "__main__":
    main()
