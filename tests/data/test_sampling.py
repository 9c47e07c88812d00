from hypothesis import given
from hypothesis import strategies as st

from smm4h.data import limits
from smm4h.data.layout import Layout
from smm4h.data.reading import load_unlabelled
from smm4h.data.sampling import sample_rows


@given(st.integers(0, 60), st.integers(0, 60))
def test_a_sample_is_as_large_as_allowed_and_in_order(size, most):
    rows = [(f"{number:02}", "post") for number in range(size)]
    sample = sample_rows(iter(rows), most)
    assert len(sample) == min(size, most) and sample == sorted(set(sample) & set(rows))


def test_long_posts_make_a_smaller_sample_that_is_still_fair(monkeypatch):
    monkeypatch.setattr(limits, "LOADED_CHARACTERS", 20_000)
    lengths = [len(text) for _, text in sample_rows([("", "x" * 99), ("", "x")] * 5000, 5000)]
    assert sum(lengths) <= 20_000 and 0.4 < lengths.count(1) / len(lengths) < 0.6


def test_an_unlabelled_file_past_the_limit_for_memory_is_sampled_throughout(write, monkeypatch):
    monkeypatch.setattr(limits, "LOADED_ROWS", 100)
    posts = load_unlabelled(
        write("big.csv", "id,text\n" + "".join(f"{n},post {n}\n" for n in range(1000))), Layout(), 50
    )
    assert posts.texts == [f"post {id_}" for id_ in posts.ids] and int(posts.ids[0]) < 100 < 900 < int(posts.ids[-1])
    assert posts.notes == ["big.csv: kept a random 50 of its 1,000 posts."]
