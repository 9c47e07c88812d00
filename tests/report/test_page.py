import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest

from smm4h.report.page import write_report
from tests.report.example import answers_of, example_run

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, folder, *run):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        write_report(folder, *run)
        self.html = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_page_tells_the_whole_run_and_needs_no_other_file(tmp_path):
    summary, answers = example_run()
    page, worst = Page(tmp_path, summary, answers), answers.posts.texts[answers.belief.argmin()]
    told = [
        "83.8 95% interval 81.1 to 86.2",
        "84.6",
        "The model on the test posts",
        "+5.9",
        "77.7",
        "duplicate posts",
        "left out 3 rows",
        worst,
    ]
    told += [summary["command"], "seed: 7", "2.13.0", "5f3a", "keep this page private"]
    assert [words for words in told if words not in page.text] == []
    assert page.tags.count("svg") == 4
    assert not {"script", "link", "img", "image", "iframe"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name.endswith(("href", "src")))
    assert not re.search(r"url\((?!#)|@import", page.html)


def test_the_confusion_matrix_has_true_classes_as_rows(tmp_path):
    probabilities = np.array([[0.9, 0.1]] * 3 + [[0.2, 0.8]] * 2)
    page = Page(tmp_path, example_run()[0], answers_of("01", [0, 0, 0, 0, 1], probabilities))
    body = page.html.split('class="matrix"')[1].split("</table>")[0]
    assert re.findall(r">(\d+)</td>", body) == ["3", "1", "0", "1"]


@pytest.mark.parametrize("classes", [2, 3, 50])
def test_users_text_stays_text(tmp_path, classes):
    odd = '"><script>x</script> $\\frac{$ {{ 7 * 7 }} 発熱'
    names = [f"{odd} {index}" for index in range(classes)]
    summary, answers = example_run(
        names, text=f"post {odd} \ud83d", recipe=odd, command=odd, settings={odd: odd}, versions={odd: odd}
    )
    summary["tables"][0].update(title=odd, note=odd, columns=[odd], rows=[[odd]])
    summary["data"].update(notes=[odd], audit={odd: 1})
    summary["ensemble"]["members"][0]["model"] = odd
    page = Page(tmp_path, summary, answers)
    assert "script" not in page.tags
    assert all(text in page.text for text in [*names, f"post {odd}"])


@pytest.mark.parametrize("sample", [True, False])
def test_every_file_says_whether_the_sample_was_used(tmp_path, sample):
    write_report(tmp_path, *example_run(sample=sample))
    said = {path.name: "model-written" in path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert said == dict.fromkeys(["report.html", "tables.md", "tables.tex"], sample)


def test_the_tables_hold_no_post(tmp_path):
    write_report(tmp_path, *example_run())
    assert all("invented post" not in (tmp_path / name).read_text() for name in ("tables.md", "tables.tex"))


def test_a_bare_run_with_a_perfect_score_and_an_absent_class_has_a_page(tmp_path):
    perfect = {"f1": 1.0, "low": 1.0, "high": 1.0}
    summary = example_run("abc", search=[], size_curve=[], estimate=perfect, validation={"f1": 1.0}, preset=None)[0]
    del summary["test"]
    page = Page(tmp_path, summary, answers_of("abc", [0, 1], np.eye(3)[:2]))
    assert page.tags.count("svg") == 2
    assert "None in 2 posts" in page.text


def test_a_search_in_which_every_trial_failed_has_a_chart(tmp_path):
    page = Page(tmp_path, *example_run(search=[{"trial": "a", "f1": None, "status": "failed"}]))
    assert "failed (1)" in page.text


def test_a_very_long_post_is_shortened(tmp_path):
    assert "z" * 1000 not in Page(tmp_path, *example_run(text="z" * 40_000)).html


def test_the_report_needs_no_torch():
    check = "import sys, smm4h.report.page; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"
