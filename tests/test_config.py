import pytest

from syngraph.config import Config
from syngraph.errors import InputError
from syngraph.presets import find_config, to_toml


def test_values_from_a_command_line_take_their_types():
    changes = {"head.rounds": "2", "head.leaky": "true", "training.learning_rate": "1e-4"}
    config = Config().changed(changes | {"training.epochs": "7", "training.seed": None})
    assert config.differences_from(Config()) == {
        "head.rounds": 2,
        "head.leaky": True,
        "training.epochs": 7,
        "training.learning_rate": 1e-4,
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"head.round": 2}, "Did you mean 'head.rounds'"),
        ({"rounds": 2}, "Did you mean 'head.rounds'"),
        ({"head.rounds": 0}, "head.rounds cannot be 0"),
        ({"features.dropout": "nan"}, "features.dropout cannot be"),
        ({"context.direction": "up"}, "'to_head', 'to_dependents' or 'both'"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        Config().changed(changes)


def test_settings_survive_toml(tmp_path):
    config = Config().changed({"context.direction": "both", "training.epochs": 3})
    (tmp_path / "mine.toml").write_text(to_toml(config), encoding="utf-8")
    assert find_config(tmp_path / "mine.toml").by_key() == config.by_key()


@pytest.mark.parametrize("content", ["[head\n", "[head]\nround = 2\n", "rounds = 2\n"])
def test_a_wrong_toml_file_is_named(tmp_path, content):
    (tmp_path / "mine.toml").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=r"mine\.toml: "):
        find_config(tmp_path / "mine.toml")
