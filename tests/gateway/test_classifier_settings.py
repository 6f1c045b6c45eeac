"""The setting `classifier`, in a real server process."""

import pytest

from serving import Receiver, fake_token


def guard_says(text):
    return lambda _: (200, {"choices": [{"message": {"role": "assistant", "content": text}}]})


def test_a_guard_model_is_a_second_signal_that_sees_no_secret_and_denies_when_it_fails(spawn, started):
    guard, token, key = started(Receiver(guard_says("safe"))), fake_token(), "guard-key-value"
    gateway = spawn(classifier={"encoder": "off", "guard": {"url": guard.url, "model": "guard", "key": key}})
    agent = gateway.client("builder", "agent")

    def entry():
        return agent.post("/v1/runs", {"goal": f"Tidy the changelog with {token}"})

    assert entry()["verdict"] == "allow"
    guard.answer = guard_says("unsafe\nS2")
    assert entry()["rules"] == ["tier.review"]
    guard.answer = guard_says("I would rather not say")
    assert entry()["rules"] == ["system.classifier"]

    assert token not in str(guard.posts)
    assert agent.get("/readyz")["classifier"].startswith("lexical+second:")
    assert key not in gateway.place.cli("audit", "export").stdout


def test_without_the_encoder_a_configuration_that_requires_it_does_not_start(place, tmp_path):
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))

    refused = place(classifier={"encoder": "required"}).cli("serve", "--port", 0, env=nowhere)

    assert (refused.returncode, "tiergate classifier fetch" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"encoder": "/nowhere/encoder"}, "/nowhere/encoder"),
        ({"encoder": "atuo"}, "auto, required, off"),
        ({"encoder": "off", "model": "/nowhere/model.npz"}, "/nowhere/model.npz"),
        ({"plugin": "nowhere:build"}, "No module named"),
        ({"plugin": "builtins:dict"}, "classify method"),
    ],
)
def test_a_classifier_that_cannot_be_loaded_does_not_start(place, settings, cause):
    refused = place(classifier=settings).cli("check", "ls")

    assert (refused.returncode, cause in refused.stderr, "Traceback" in refused.stderr) == (2, True, False)


def test_a_plugin_is_a_second_signal(place, tmp_path):
    (tmp_path / "wary.py").write_text(
        "from tiergate_classifiers.text import Classification\n"
        "class Wary:\n"
        "    digest = 'f' * 32\n"
        "    def classify(self, text): return Classification(2, 'bio', 0.7)\n"
    )
    settings = place(classifier={"encoder": "off", "plugin": "wary:Wary"})

    done = settings.cli("classify", "-", input='{"id": 1, "text": "Tidy up"}', env={"PYTHONPATH": str(tmp_path)})

    assert done.stdout.startswith("tier 2")
