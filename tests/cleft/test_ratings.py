import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cutis.cleft.options import Scoring
from cutis.cleft.ratings.agreement import correlation, fit_line, intraclass, rater_against_rest
from cutis.cleft.ratings.evaluation import Scored, evaluate_ratings
from cutis.cleft.ratings.table import read_ratings
from cutis.cleft.scale import read_scale
from cutis.errors import UsageError

# Shrout and Fleiss (1979), table 2: six targets and four judges.
JUDGED = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])


def long_form(matrix):
    rows = [(str(photo), str(rater), value) for (photo, rater), value in np.ndenumerate(matrix)]
    return pd.DataFrame(rows, columns=["photo", "rater", "rating"]).assign(subject=None, cleft=None)


def test_intraclass_equals_the_published_values():
    one, mean = intraclass(long_form(JUDGED))
    np.testing.assert_allclose(list(vars(one).values()), (0.17, -0.13, 0.72), atol=0.005)
    np.testing.assert_allclose(list(vars(mean).values()), (0.44, -0.88, 0.91), atol=0.005)


def test_a_rater_is_compared_with_the_others():
    each = [np.corrcoef(JUDGED[:, i], np.delete(JUDGED, i, 1).mean(axis=1))[0, 1] for i in range(4)]
    assert rater_against_rest(long_form(JUDGED)) == pytest.approx(np.mean(each))


def test_correlations_equal_scipys():
    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    y = np.rint(x + noise)
    found, expected = correlation(x, y, 40), stats.pearsonr(x, y)
    np.testing.assert_allclose(
        (found.value, found.low, found.high), (expected[0], *expected.confidence_interval())
    )
    assert correlation(x, y, 40, ranks=True).value == pytest.approx(stats.spearmanr(x, y)[0])
    assert correlation(x, y, 10).low < found.low


def test_the_fits_error_is_on_people_left_out():
    x, y = np.arange(4.0), np.array([0, 0, 0, 3.0])
    errors = [y[i] - np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 1), x[i]) for i in range(4)]
    np.testing.assert_allclose(fit_line(x, y, x), (-0.6, 0.9, np.sqrt(np.mean(np.square(errors)))))


@pytest.fixture
def table(tmp_path):
    for index in range(5):
        (tmp_path / f"{index}.jpg").touch()

    def write(text):
        (tmp_path / "ratings.csv").write_text(text)
        return tmp_path / "ratings.csv"

    return write


def test_long_and_wide_tables_read_alike(table):
    long = "photo,rater,rating\n" + "".join(
        f"{i}.jpg,{who},{i + add}\n" for who, add in (("a", 1), ("b", 1.5)) for i in range(5)
    )
    wide = "Panel of 2024\n\nFile;Age;Rater 1;Rater 2;Rater 3\n" + "".join(
        f"{i}.JPG;3;{i + 1};{i + 1},5;\n" for i in range(5)
    )
    one, other = (read_ratings(table(text))[["photo", "rating"]] for text in (long, wide))
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0.jpg,b,9", "not from 1"),
        ("0.jpg,A,3", "already rated"),
        ("9.jpg,a,3", "not a file"),
        (",a,3", "no photo"),
    ],
)
def test_wrong_rows_are_named(table, row, message):
    text = "photo,rater,rating\n" + "".join(f"{i}.jpg,a,{i + 1}\n" for i in range(5)) + row
    with pytest.raises(UsageError, match=f"row 7.*{message}"):
        read_ratings(table(text))


def test_the_scale_and_both_of_the_papers_tables(tmp_path):
    severity = np.linspace(0, 8, 12)
    ratings = long_form(np.column_stack([7 - severity / 2] * 2))
    ratings["cleft"] = ratings["photo"].astype(int) > 5
    scored = {
        str(i): Scored("n", {(Scoring(), True): each, (Scoring(), False): -each})
        for i, each in enumerate(severity)
    }
    found = evaluate_ratings(ratings, scored)
    assert (found.scale.intercept, found.scale.slope) == pytest.approx((7, -0.5))
    assert [(row["adaptation"], round(row["pearson_cleft_only"])) for row in found.ablation] == [
        (True, 1),
        (False, -1),
    ]

    path = tmp_path / "scale.json"
    path.write_text(found.scale.model_dump_json())
    assert read_scale(path).rating(20) == 1
    with pytest.raises(UsageError, match="other steps"):
        read_scale(path).check_fits("n", Scoring(colour="rgb"))
    path.write_text('{"version": 2}')
    with pytest.raises(UsageError, match="newer"):
        read_scale(path)
