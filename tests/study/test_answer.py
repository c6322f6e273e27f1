import pandas as pd
import pytest

from study.answer import sentence


def table(scratch_behind, images=1000):
    shared = {"margin": 2, "val_images": images, "left_out": 0, "test_top1": None}
    return pd.DataFrame(
        {
            "treatment": ["base", "AnB", "AnB+"],
            "choice": ["train from scratch", "freeze all but the head", "fine-tune everything"],
            "top1": [0.8, 0.9, 0.91],
            "cost": [1, 0.33, 1],
            "behind_low": [scratch_behind, 0, 0],
            "recommended": ["no", "yes", "no"],
        }
        | shared
    )


def test_the_answer_names_the_choice_its_rival_and_its_cost():
    assert sentence(table(5)) == (
        "Freeze all but the head: within 2 points of the best (fine-tune everything), at 33% of the cost of training "
        "every layer."
    )


@pytest.mark.parametrize(
    ("options", "doubt"), [((1.5,), "the donor may add nothing"), ((5, 20), "not shown to be behind the best")]
)
def test_it_claims_no_more_than_the_images_show(options, doubt):
    assert doubt in sentence(table(*options))
