"""`oxcart index`."""

from contextlib import closing
from pathlib import Path

from oxcart.cli.options import Folder, HiddenFiles, limits_for
from oxcart.core.text import count_of


def index(folder: Folder = None, hidden_files: HiddenFiles = False) -> None:
    """Index all of a folder now, by keyword and by meaning. If it is interrupted, a rerun goes on."""
    from oxcart.cli.terminal import Terminal, printable
    from oxcart.core.generators import returned_by, with_reports
    from oxcart.system.storage import home_folder
    from oxcart.wiring.tools import Equipment

    limits = limits_for(folder, hidden_files)
    with (
        closing(Equipment((), folder or Path(), None, home_folder(), limits)) as equipment,
        Terminal() as terminal,
    ):
        found = returned_by(with_reports(equipment.index_all), terminal.show)
    for note in (*found.notes, *found.unread):
        print(printable(note))
    print(f"Indexed {count_of(found.searched, 'file')}.")
