import os
import stat

import pytest

from plateread.io.files import remove_temporary_files, replace_atomically


@pytest.mark.parametrize(
    ("umask", "previous_mode", "max_mode", "expected"),
    [
        (0o077, None, 0o666, 0o600),
        (0o002, None, 0o666, 0o664),
        (0o022, None, 0o600, 0o600),
        (0o022, 0o600, 0o666, 0o600),
        (0o022, 0o660, 0o666, 0o660),
        (0o022, 0o644, 0o600, 0o600),
    ],
)
def test_the_mode_follows_the_umask_and_the_replaced_file(tmp_path, umask, previous_mode, max_mode, expected):
    path = tmp_path / "file"
    if previous_mode:
        path.touch()
        path.chmod(previous_mode)
    original_umask = os.umask(umask)
    try:
        with replace_atomically(path, max_mode) as file:
            assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) & ~expected == 0
    finally:
        os.umask(original_umask)
    assert stat.S_IMODE(path.stat().st_mode) == expected


def test_an_exception_leaves_the_file_unchanged_even_with_the_longest_name(tmp_path):
    (path := tmp_path / ("x" * 255)).write_text("previous")
    with pytest.raises(KeyError), replace_atomically(path) as file:
        file.write(b"partial")
        raise KeyError
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "previous")]


def test_only_the_temporary_files_of_the_given_path_are_removed(tmp_path):
    with pytest.raises(FileNotFoundError), replace_atomically(tmp_path / "a"), replace_atomically(tmp_path / "b"):
        remove_temporary_files(tmp_path / "a")
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
