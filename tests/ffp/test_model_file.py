import hashlib
import json
import re

import numpy as np
import pytest
import safetensors.numpy

from ffp import model_file
from ffp.errors import FfpError
from ffp.model_file import Model, decode_model, encode_model, load_model, save_model
from tests.ffp import plain_network as plain


def small_model(seed=0):
    return Model({"one": plain.random_network(np.random.default_rng(seed))})


def rewritten(content, change):
    """The file with its description changed, and the checksum made as docs/ffp-format.md says."""
    tensors = safetensors.numpy.load(content)
    del tensors["sha256"]
    description = json.loads(bytes(tensors["description"]))
    change(description)
    tensors["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    parts = (json.dumps([name, str(t.dtype), t.shape]).encode() + t.tobytes() for name, t in sorted(tensors.items()))
    return safetensors.numpy.save(tensors | {"sha256": np.frombuffer(hashlib.sha256(b"".join(parts)).digest(), "u1")})


@pytest.mark.parametrize("seed", range(8))
def test_a_saved_model_comes_back_the_same(seed, tmp_path):
    rng = np.random.default_rng(seed)
    networks = {"eyes/brows": plain.random_network(rng), "口": plain.random_network(rng)}
    save_model(Model(networks, {"seed": np.int64(seed), "score": np.float32(0.5)}), tmp_path / "a.ffp")
    loaded = load_model(tmp_path / "a.ffp")
    assert loaded.notes == {"seed": seed, "score": 0.5}
    assert encode_model(loaded) == (tmp_path / "a.ffp").read_bytes()
    for name, network in networks.items():
        inputs = rng.integers(-128, 128, (3, *network.input_shape))
        assert loaded.networks[name].heads == network.heads
        assert np.array_equal(loaded.networks[name].run(inputs), network.run(inputs))


def test_no_changed_or_missing_byte_gives_another_model():
    content = encode_model(small_model())
    for place in range(len(content)):
        with pytest.raises(FfpError):
            decode_model(content[:place])
        with pytest.raises(FfpError):
            decode_model(content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda description: description.update(version=2), "version 2.*upgrade"),
        (lambda description: description.pop("networks"), "not an FFP model"),
        (lambda description: description["networks"]["one"].update(input_shape=[10**9] * 3), "input dimension"),
        (lambda description: description["networks"]["one"]["layers"][0].update(stride=[0, 1]), "stride"),
        (lambda description: description["networks"]["one"]["layers"][0].update(clamp=7), "not an FFP model"),
    ],
)
def test_a_wrong_description_is_refused(change, message):
    with pytest.raises(FfpError, match=message):
        decode_model(rewritten(encode_model(small_model()), change))


def test_errors_name_the_file(tmp_path, monkeypatch):
    (tmp_path / "text.ffp").write_text("not a model at all")
    safetensors.numpy.save_file({"weight": np.zeros(3)}, tmp_path / "other.ffp")
    for name, cause in (
        ("text.ffp", "not a model"),
        ("other.ffp", "not an FFP model"),
        ("none.ffp", "no such.*default"),
    ):
        with pytest.raises(FfpError, match=f"{re.escape(str(tmp_path / name))}: {cause}"):
            load_model(tmp_path / name)
    monkeypatch.setattr(model_file, "MAX_FILE_BYTES", 10)
    with pytest.raises(FfpError, match="at most"):
        load_model(tmp_path / "text.ffp")


def test_a_model_without_a_classifier_says_so():
    with pytest.raises(FfpError, match="no network 'classifier'"):
        _ = small_model().class_names
