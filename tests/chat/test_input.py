"""Commands, file names and the history, in the cases that need no terminal."""

import json

import pytest

from oxcart.cli.chat.commands import command_in
from oxcart.cli.chat.editor import InputHistory
from oxcart.cli.chat.file_names import FileNames
from oxcart.core.errors import InputError


@pytest.mark.parametrize(
    "line",
    ["/etc/hosts", "/new/notes.md says what?", "/model.gguf 多大", "/数据 里有什么", " /help", "、and so on"],
)
def test_a_question_is_not_taken_for_a_command(line):
    assert command_in(line) is None


def test_a_folder_at_the_root_starts_a_question(tmp_path):
    assert command_in(f"/{tmp_path.parts[1]} is how large?") is None


def test_words_after_exit_do_not_end_the_chat():
    with pytest.raises(InputError, match="put a space before it"):
        command_in("/exit means what?")


@pytest.mark.parametrize(
    ("text", "fragment", "paths"),
    [
        ("Sum CAT", "CAT", ["catch.csv"]),
        ("Sum ./cat", "cat", ["catch.csv"]),
        ("把cat", "cat", ["catch.csv"]),
        ("Open no", "no", ["notes/"]),
        ("Open boa", "boa", ["notes/boat.md"]),
        ("用Excel钥", "钥", ["notes/钥匙.txt"]),
        ("请看《销售 2", "销售 2", ["销售 2025.csv"]),
        ("Open notes/", "notes/", ["notes/boat.md", "notes/钥匙.txt"]),
        ("A bobcat", "", []),
        ("Open .en", "", []),
        ("Open ../fol", "", []),
    ],
)
def test_file_names(folder, monkeypatch, text, fragment, paths):
    monkeypatch.setattr("oxcart.cli.chat.file_names._PATIENCE_SECONDS", None)
    for name in ("销售 2025.csv", ".env"):
        (folder / name).touch()
    assert FileNames(folder).completing(text) == (len(fragment), paths)


def test_chats_share_a_history_of_bounded_size(home, monkeypatch):
    monkeypatch.setattr("oxcart.cli.chat.editor._MOST_ENTRIES", 3)
    one, other = InputHistory(home), InputHistory(home)
    for history, line in [(one, "a"), (other, "b"), (one, "c\nd"), (other, "长" * 10_001), (other, "戊")]:
        history.store_string(line)
    assert InputHistory(home).load_history_strings() == ["戊", "c\nd", "b"]


@pytest.mark.parametrize(("stored", "cause"), [(json.dumps({"version": 2}), "newer"), ("{", "damaged")])
def test_a_history_that_cannot_be_used_is_reported_once_and_left_alone(home, capsys, stored, cause):
    home.mkdir()
    (home / "chat-history.json").write_text(stored)
    history = InputHistory(home)
    assert history.load_history_strings() == []
    history.store_string("Hello")
    assert capsys.readouterr().err.count(cause) == 1
    assert (home / "chat-history.json").read_text() == stored
