import json
import os
from dataclasses import replace

import pytest
from pydantic import BaseModel

from syngraph.errors import InputError
from syngraph.utils.files import atomic_file, atomic_folder
from syngraph.utils.folder_format import FolderFormat


class Note(BaseModel):
    says: str


NOTES = FolderFormat("a note", "note.json", Note, version=1, files=("*.bin",))

needs_modes = pytest.mark.skipif(os.name != "posix", reason="only POSIX has these permissions")


def write(out, says, overwrite=False, then=None):
    with atomic_folder(out, NOTES, overwrite=overwrite) as folder:
        (folder / "data.bin").write_bytes(says.encode())
        if then:
            then()
        NOTES.write_manifest(folder, Note(says=says))


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", "first")
    return tmp_path / "out"


def test_replacing_needs_permission_and_leaves_nothing_behind(out):
    with pytest.raises(InputError, match="--overwrite"):
        write(out, "second")
    write(out, "second", overwrite=True)
    assert NOTES.read_manifest(out).says == "second"
    assert list(out.parent.iterdir()) == [out]


def test_an_interrupted_write_keeps_the_old_folder(out):
    with pytest.raises(KeyboardInterrupt):
        write(out, "second", overwrite=True, then=interrupt)
    assert NOTES.read_manifest(out).says == "first"
    assert list(out.parent.iterdir()) == [out]


def test_what_a_killed_run_left_is_cleared_or_put_back(out):
    out.rename(out.with_name("out.partial.old"))
    out.with_name("out.partial").mkdir()
    (out.with_name("out.partial") / "half.bin").touch()
    with pytest.raises(InputError, match="--overwrite"):
        write(out, "second")
    assert NOTES.read_manifest(out).says == "first"
    write(out, "second", overwrite=True)
    assert sorted(path.name for path in out.parent.rglob("*")) == ["data.bin", "note.json", "out"]


@pytest.mark.parametrize(
    ("theirs", "target"),
    [
        ("out/thesis.txt", "out"),
        ("out.partial/thesis.txt", "out"),
        ("other/lookalike.bin", "other"),
        ("other", "other"),
    ],
)
def test_other_peoples_files_are_never_replaced(out, theirs, target):
    path = out.parent / theirs
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"mine")
    with pytest.raises(InputError, match="another folder"):
        write(out.parent / target, "second", overwrite=True)
    assert path.read_bytes() == b"mine"


def test_an_empty_folder_may_be_filled(tmp_path):
    (tmp_path / "made").mkdir()
    write(tmp_path / "made", "first")
    assert NOTES.read_manifest(tmp_path / "made").says == "first"


def test_two_runs_cannot_write_one_folder(out):
    def compete():
        with pytest.raises(InputError, match="Another run"):
            write(out, "third", overwrite=True)

    write(out, "second", overwrite=True, then=compete)
    assert NOTES.read_manifest(out).says == "second"


@pytest.mark.parametrize("name", ["note.json", "data.bin"])
@pytest.mark.parametrize("damage", [lambda b: b[:3], lambda b: b.replace(b"first", b"worst"), None])
def test_damage_is_reported_with_the_files_name(out, name, damage):
    if damage:
        (out / name).write_bytes(damage((out / name).read_bytes()))
    else:
        (out / name).unlink()
    with pytest.raises(InputError, match=name):
        NOTES.read_manifest(out)


def test_a_newer_format_is_refused_by_its_version(out):
    manifest = json.loads((out / "note.json").read_bytes()) | {"format_version": 7}
    (out / "note.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(InputError, match="format version 7"):
        NOTES.read_manifest(out)


def test_an_interrupted_file_keeps_its_old_content(tmp_path):
    def write_half():
        with atomic_file(tmp_path / "out.csv") as path:
            path.write_bytes(b"ne")
            interrupt()

    (tmp_path / "out.csv").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("theirs", ["parts/notes.txt", "parts/drafts/notes.txt", "extra.bin"])
def test_a_file_that_the_manifest_does_not_list_is_never_deleted(tmp_path, theirs):
    kind, out = replace(NOTES, files=("*.bin", "parts/*")), tmp_path / "out"

    def save():
        with atomic_folder(out, kind, overwrite=True) as folder:
            (folder / "parts").mkdir()
            (folder / "parts" / "one[1].txt").touch()
            kind.write_manifest(folder, Note(says="hello"))

    save()
    save()
    (out / theirs).parent.mkdir(exist_ok=True)
    (out / theirs).write_bytes(b"mine")
    with pytest.raises(InputError, match=theirs):
        save()
    assert (out / theirs).read_bytes() == b"mine"


@needs_modes
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_a_replaced_file_stays_private(tmp_path, mode):
    (tmp_path / "out.csv").touch(mode)
    with atomic_file(tmp_path / "out.csv") as path:
        assert not path.stat().st_mode & 0o077
        path.write_bytes(b"new")
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == mode


@needs_modes
def test_a_replaced_folder_stays_private(out):
    def check_partial():
        assert not out.with_name("out.partial").stat().st_mode & 0o077

    out.chmod(0o750)
    (out / "data.bin").chmod(0o600)
    write(out, "second", overwrite=True, then=check_partial)
    assert [path.stat().st_mode & 0o777 for path in (out, out / "data.bin")] == [0o750, 0o600]
