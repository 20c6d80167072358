"""An `oxcart.toml` in the current folder, to which the user has said yes."""

from pathlib import Path

from oxcart.core.system.trust import trust


def trusted_settings(text):
    file = Path("oxcart.toml").absolute()
    file.write_text(text, encoding="utf-8-sig")
    trust(file, file.read_bytes())
    return file
