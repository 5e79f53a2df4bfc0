import pytest

from dossel.networks.weights import weights_path


@pytest.mark.usefixtures("weights")
def test_a_stick_carries_the_weights_to_a_machine_that_is_never_online(run, tmp_path, request):
    stick = tmp_path / "weights.bin"
    assert run("prepare", "--to", stick).exit_code == 0
    assert "--overwrite" in run("prepare", "--to", stick).stderr
    request.getfixturevalue("offline")
    assert not weights_path().exists()
    assert run("prepare", "--from", stick).exit_code == 0
    assert weights_path().read_bytes() == stick.read_bytes()


@pytest.mark.usefixtures("offline")
def test_offline_it_says_what_to_do(run):
    result = run("prepare")
    assert result.exit_code == 2
    assert "--from FILE" in result.stderr


@pytest.mark.usefixtures("offline")
@pytest.mark.parametrize("content", [b"", b"half a file", None])
def test_a_wrong_file_is_refused_and_nothing_is_kept(run, tmp_path, content):
    if content is not None:
        (tmp_path / "stick").write_bytes(content)
    result = run("prepare", "--from", tmp_path / "stick")
    assert (result.exit_code, "stick" in result.stderr) == (2, True)
    assert not weights_path().exists()
