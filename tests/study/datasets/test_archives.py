import io
import shutil
import tarfile
import zipfile

import pytest

from study.datasets import archives
from study.datasets.archives import as_folder
from study.errors import InputError
from tests import trees


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_tar(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


either = pytest.mark.parametrize("write", [write_zip, write_tar])


@either
@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{tmp}/escaped"])
def test_nothing_is_written_outside_the_folder(tmp_path, cache, write, name):
    with pytest.raises(InputError, match="points outside"):
        as_folder(write(tmp_path / "archive", {name.format(tmp=tmp_path): b"x"}))
    assert not [*cache.rglob("*escaped"), *tmp_path.rglob("*escaped")]


def test_links_are_refused(tmp_path):
    link = tarfile.TarInfo("door")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(link)
    with pytest.raises(InputError, match="'door' is a link"):
        as_folder(tmp_path / "a.tar")


@either
@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 1999), ("MAX_FILES", 1)])
def test_past_a_limit_nothing_is_kept(tmp_path, cache, monkeypatch, write, limit, value):
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(InputError, match="holds more than"):
        as_folder(write(tmp_path / "archive", {"a.bin": bytes(1000), "b.bin": bytes(1000)}))
    assert not list(cache.rglob("*.bin"))


@pytest.mark.parametrize("kind", [kind for kind, _ in shutil.get_archive_formats()])
def test_a_cut_archive_is_named(tmp_path, kind):
    archive = trees.pack(trees.tiny_imagenet(tmp_path, train=1, val=1), kind)
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{archive.name}: not a whole zip or tar archive"):
        as_folder(archive)


@pytest.mark.parametrize("kind", [kind for kind, _ in shutil.get_archive_formats() if kind != "tar"])
def test_an_archive_with_damage_in_the_middle_is_named(tmp_path, kind):
    (folder := tmp_path / "words").mkdir()
    (folder / "numbers").write_text(str(list(range(300_000))))
    archive = trees.pack(folder, kind)
    with archive.open("r+b") as file:
        file.seek(archive.stat().st_size // 2)
        file.write(b"\xff" * 50_000)
    with pytest.raises(InputError, match=f"{archive.name}: not a whole zip or tar archive"):
        as_folder(archive)


def test_a_tar_cut_between_two_files_is_not_taken_for_whole(tmp_path):
    archive = trees.pack(trees.tiny_imagenet(tmp_path, train=1, val=1), "tar")
    with tarfile.open(archive) as tar:
        boundary = tar.getmembers()[-3].offset
    archive.write_bytes(archive.read_bytes()[:boundary])
    with pytest.raises(InputError, match="not a whole"):
        as_folder(archive)


@either
def test_a_changed_archive_replaces_its_old_files(tmp_path, cache, write):
    as_folder(write(tmp_path / "archive", {"old.bin": b"1"}))
    folder = as_folder(write(tmp_path / "archive", {"./deep/new.bin": b"2"}))
    assert list(cache.rglob("*.bin")) == [folder / "deep/new.bin"]


def test_unpacked_files_that_were_purged_come_back(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"a/gone": b"1", "a/kept": b"23"})
    (as_folder(archive) / "a/gone").unlink()
    assert (as_folder(archive) / "a/gone").read_bytes() == b"1"
