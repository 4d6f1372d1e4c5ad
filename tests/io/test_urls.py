import pytest

from plateread.io.urls import describe_source, mask_credentials


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("rtsp://admin:s3cret@host:554/x", "rtsp://host:554"),
        ("admin:s3cret@host/x", "host"),
        ("http:/admin:s3cret@host/x", "http:/host"),
        ("HTTP://admin:a/b@s3cret#@host/x", "HTTP://host"),
        ("rtsp//admin:s3cret@host/x", "host"),
        ("http://host/a.jpg?password=s3cret", "http://host"),
        ("http://host/a.jpg?password=a@s3cret", "http://..."),
    ],
)
def test_credentials_are_removed(source, expected):
    assert describe_source(source) == expected
    assert mask_credentials(f"cannot open {source}: refused") == f"cannot open {expected}: refused"


def test_file_names_are_unchanged(tmp_path):
    (path := tmp_path / "12:30@gate.jpg").touch()
    assert [describe_source(path), describe_source("car@2x.jpg")] == [str(path), "car@2x.jpg"]
    assert mask_credentials(f"{path}: the file is empty") == f"{path}: the file is empty"
