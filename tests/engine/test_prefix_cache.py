import os
import time

from oxcart.models.engines.prefix_cache import FROM_FILES, PrefixCache


def test_columns_do_not_push_out_the_instructions_in_use(tmp_path):
    cache = PrefixCache(tmp_path / "prefixes", limit=250)

    def add(key, hours_ago=0):
        cache.add(key, lambda file: file.write_bytes(bytes(100)))
        for entry in cache.folder.glob(f"{key}.*"):
            os.utime(entry, (time.time() - 3600 * hours_ago,) * 2)

    add("unused", 48)
    add("in-use", 2)
    for number in range(3):
        add(f"{FROM_FILES}{number}", 1 - number / 10)
    assert {entry.name.partition(".")[0] for entry in cache.folder.iterdir()} == {"in-use", f"{FROM_FILES}2"}
