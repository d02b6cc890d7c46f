import pytest

from syngraph.config import Config
from syngraph.errors import InputError
from syngraph.presets import PRESETS, RECIPES, find_config, overridden, to_toml
from tests.support.samples import plan_for, topics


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
        ({"head.kind": "cnnn"}, "Did you mean 'cnn'"),
        ({"head.ngrams": "2,3"}, "a setting of head.kind=cnn"),
        ({"head.kind": "cnn", "head.ngrams": "2,x"}, "head.ngrams cannot be 'x'"),
        ({"training.class_weight": "equal"}, "training.class_weight cannot be 'equal'.*'sqrt'"),
        ({"training.epochs": "atuo"}, "valid integer.*or 'auto'"),
        ({"training.class_weight": {"spam": 0}}, "greater than 0"),
        ({"features.dropout": "nan"}, "features.dropout cannot be"),
        ({"context.direction": "up"}, "'to_head', 'to_dependents' or 'both'"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        Config().changed(changes)


def test_a_slot_that_changes_its_kind_keeps_what_both_kinds_have():
    config = overridden(
        Config(), {"features.encoder": "mine", "head.kind": "cnn", "head.ngrams": "[2, 3]"}
    )
    assert (config.features.kind, config.features.mean_length, config.head.ngrams) == (
        "encoder",
        3,
        (2, 3),
    )
    for start in PRESETS.values():
        assert start.changed(config.differences_from(start)).by_key() == config.by_key()


@pytest.mark.parametrize("asked", [None, True])
@pytest.mark.parametrize("at_once", [False, True])
def test_an_encoder_in_place_of_tuned_vectors_is_tuned_only_if_asked(asked, at_once):
    tuning, encoder = {"features.finetune": asked}, {"features.kind": "encoder"}
    preset = PRESETS["textcnn"]
    config = (
        preset.changed(tuning | encoder) if at_once else preset.changed(tuning).changed(encoder)
    )
    assert preset.features.finetune
    assert config.tunes_encoder == bool(asked)


def test_a_new_syntax_layer_reads_the_tree():
    assert PRESETS["textcnn"].changed({"context.kind": "typed-syntax"}).reads_trees


@pytest.mark.parametrize(
    ("changes", "rate"),
    [
        ({"features.encoder": "other"}, 5e-5),
        ({"features.vectors": "learned"}, 1e-3),
        ({"features.finetune": False}, 1e-3),
        ({"features.finetune": False, "training.learning_rate": 5e-5}, 5e-5),
    ],
)
def test_an_encoders_rate_goes_with_its_fine_tuning(changes, rate):
    assert overridden(PRESETS["bert-capsule"], changes).training.learning_rate == rate


@pytest.mark.parametrize("corpus", ["agnews", "imdb", "mr", "sst5"])
def test_a_recipe_scores_imbalanced_rows_as_the_paper_does(corpus):
    rows = topics("a" * 18 + "bb")
    recipe, preset = (
        plan_for(overridden(find_config(name), {"features.vectors": "learned"}), train=rows).config
        for name in (f"bert-capsule-{corpus}", "bert-capsule")
    )
    assert (recipe.training.metric, recipe.training.class_weight) == ("accuracy", "none")
    assert (preset.training.metric, preset.training.class_weight) == ("macro-f1", "sqrt")


def test_a_toml_file_changes_the_preset_that_it_names(tmp_path):
    content = 'preset = "textcnn"\n[head]\nngrams = [2]\n[training.class_weight]\nspam = 2\n'
    (tmp_path / "mine.toml").write_text(content, encoding="utf-8")
    assert find_config(tmp_path / "mine.toml").differences_from(PRESETS["textcnn"]) == {
        "head.ngrams": (2,),
        "training.class_weight": {"spam": 2},
    }


@pytest.mark.parametrize("name", PRESETS | RECIPES)
def test_settings_survive_toml(tmp_path, name):
    config = find_config(name).changed({"training.epochs": 3})
    (tmp_path / "mine.toml").write_text(to_toml(config), encoding="utf-8")
    assert find_config(tmp_path / "mine.toml").by_key() == config.by_key()


@pytest.mark.parametrize(
    "content", ["[head\n", "[head]\nround = 2\n", "rounds = 2\n", "preset = 'brt'"]
)
def test_a_wrong_toml_file_is_named(tmp_path, content):
    (tmp_path / "mine.toml").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=r"mine\.toml: "):
        find_config(tmp_path / "mine.toml")
