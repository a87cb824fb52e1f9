"""Cut-offs, costs and priors after training, and the measures that guide them."""

import io
import json

import numpy as np
import polars as pl
import pytest
from family_tables import model_of, rows_of
from pytest import approx
from scipy.special import expit
from scipy.stats import binomtest, ks_2samp
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from naivete import InputError, NaiveBayes, load


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    debt, region = random.normal(size=n_rows), random.choice(["north", "south"], n_rows)
    is_bad = random.random(n_rows) < expit(debt - 3)
    return pl.DataFrame({"debt": debt, "region": region, "status": np.where(is_bad, "bad", "good")})


@pytest.fixture
def lender(naivete):
    """A saved model, m.nb, and new rows, new.parquet."""
    NaiveBayes(columns={"region": "ignore"}).fit(loans(4000), "status").save("m.nb")
    loans(3000, seed=1).write_parquet("new.parquet")
    return load("m.nb"), loans(3000, seed=1)


def predicted(naivete, *options):
    return pl.read_csv(io.StringIO(naivete("predict", "m.nb", "new.parquet", *options).out))


def test_a_cutoff_costs_and_priors_apply_to_a_saved_model(naivete, lender):
    model, rows = lender
    chance = model.predict_proba(rows)[:, 0]
    for options in (["--cutoff", "BAD=0.1"], ["--cost", "bad:good=9"], ["--cutoff", "good=0.9"]):
        assert (
            (predicted(naivete, *options)["prediction"].to_numpy() == "bad") == (chance >= 0.1)
        ).all()
        facts = json.loads(
            naivete("evaluate", "new.parquet", "--model", "m.nb", "--json", *options).out
        )
        assert facts["classes"][0]["predicted"] == (chance >= 0.1).sum()
    odds = chance / (1 - chance) * model.class_prior_[1] / model.class_prior_[0]
    assert predicted(naivete, "--prior", "uniform")["p_bad"].to_numpy() == approx(odds / (1 + odds))
    exported = naivete("export", "m.nb", "--sql", "sqlite", "--cutoff", "bad=0.1").out
    assert exported.strip() == model.set_params(cutoff={"bad": 0.1}).to_sql(dialect="sqlite")
    model.save("cut.nb")
    assert ((load("cut.nb").predict(rows) == "bad") == (chance >= 0.1)).all()


@pytest.mark.parametrize(
    "cutoff", [{"bad": 30}, {"bad": 0}, {"ugly": 0.3}, 0.3, {"bad": 0.3, "good": 0.7}]
)
def test_a_bad_cutoff_is_refused(cutoff):
    with pytest.raises(InputError, match="cut-?off"):
        NaiveBayes(cutoff=cutoff).fit(loans(100), "status")


@pytest.mark.parametrize("options", [["--cutoff", "bad=0.1"], ["--cost", "bad:good=9"]])
def test_abstaining_is_near_the_decisions_own_boundary(naivete, lender, options):
    found = predicted(naivete, *options, "--min-confidence", 0.6)
    odds = (found["p_bad"] / found["p_good"]).to_numpy() * 9
    is_near = (odds > 0.4 / 0.6) & (odds < 0.6 / 0.4)
    assert is_near.any() and (found["prediction"].is_null().to_numpy() == is_near).all()


def test_among_many_classes(naivete):
    model, rows = model_of("tuned"), rows_of("tuned", 300, seed=1)
    model.save("m.nb")
    rows.write_parquet("new.parquet")
    probabilities = model.predict_proba(rows)
    found = predicted(naivete, "--top", 2, "--cutoff", "two=0.1")
    assert found.columns == ["prediction", "class_1", "probability_1", "class_2", "probability_2"]
    assert (
        found["class_2"].to_list() == model.classes_[probabilities.argsort(axis=1)[:, 1]].tolist()
    )
    assert found["probability_1"].to_numpy() == approx(probabilities.max(axis=1))
    otherwise = model.classes_[probabilities[:, :2].argmax(axis=1)]
    assert (
        found["prediction"].to_list()
        == np.where(probabilities[:, 2] >= 0.1, "two", otherwise).tolist()
    )
    # Costs that change nothing must leave the confidence as the probability.
    found = predicted(naivete, "--cost", "one:two=1", "--min-confidence", 0.9)
    assert (found["prediction"].is_null().to_numpy() == (probabilities.max(axis=1) < 0.9)).all()


@pytest.mark.filterwarnings("ignore:.*relies on it")
def test_csv_has_few_digits_and_parquet_all(naivete):
    x = pl.DataFrame({"x": np.linspace(-3, 40, 200)})
    model = NaiveBayes(tune=False).fit({"x": [0, 1, 2, 9, 10, 11]}, list("aaabbb"))
    model.save("m.nb")
    x.write_parquet("new.parquet")
    naivete("predict", "m.nb", "new.parquet", "-o", "out.parquet")
    assert (pl.read_parquet("out.parquet")["p_a"].to_numpy() == model.predict_proba(x)[:, 0]).all()
    cells = [
        line.split(",")[1] for line in naivete("predict", "m.nb", "new.parquet").out.split()[1:]
    ]
    assert list(map(float, cells)) == approx(model.predict_proba(x)[:, 0], rel=1e-6, abs=0)
    assert max(map(len, cells)) <= len("1.234567e-100")


def test_measures_for_a_rare_class(lender):
    model, rows = lender
    facts, chance, is_bad = (
        model.evaluate(rows).facts,
        model.predict_proba(rows)[:, 0],
        (rows["status"] == "bad").to_numpy(),
    )
    assert facts["average_precision"] == approx(average_precision_score(is_bad, chance))
    assert facts["ks"] == approx(ks_2samp(chance[is_bad], chance[~is_bad]).statistic)
    top = np.argsort(-chance)[:300]
    assert facts["lift"][0]["lift"] == approx(is_bad[top].mean() / is_bad.mean(), rel=0.05)
    assert sum(own["lift"] for own in facts["lift"]) == approx(10)
    wilson = binomtest(round(facts["accuracy"] * 3000), 3000).proportion_ci(method="wilson")
    assert facts["intervals"]["accuracy"] == approx(list(wilson), abs=1e-5)


@pytest.mark.parametrize("measure", ["log_loss", "auc", "average_precision"])
def test_intervals_are_as_wide_as_the_spread_between_samples(lender, measure):
    facts = [lender[0].evaluate(loans(2000, seed)).facts for seed in range(1, 61)]
    widths = [np.ptp(own["intervals"][measure]) for own in facts]
    assert np.mean(widths) == approx(2 * 1.96 * np.std([own[measure] for own in facts]), rel=0.3)


def test_slices_by_a_column_that_the_model_ignores(naivete, lender):
    model, rows = lender
    rows.write_csv("new.csv")
    facts = json.loads(
        naivete("evaluate", "new.csv", "--model", "m.nb", "--by", "region", "--json").out
    )
    assert [own["value"] for own in facts["slices"]] == ["north", "south"]
    for own in facts["slices"]:
        part = rows.filter(region=own["value"])
        probabilities = model.predict_proba(part)
        assert own["log_loss"] == approx(log_loss(part["status"], probabilities))
        assert own["auc"] == approx(roc_auc_score(part["status"], probabilities[:, 1]))
    slices = model.evaluate(rows, by="debt").facts["slices"]
    assert len(slices) == 5 and sum(own["rows"] for own in slices) == 3000
    assert (
        "north" in naivete("evaluate", "new.csv", "--kind", "region=ignore", "--by", "region").out
    )


def test_a_class_that_is_never_predicted_is_named(naivete, lender):
    lender[1].filter(pl.col("debt") < 1).write_csv("mild.csv")
    out = naivete("evaluate", "mild.csv", "--model", "m.nb").out
    assert "never predicts 'bad'" in out and "--cutoff bad=" in out
    assert (
        "never predicts"
        not in naivete("evaluate", "mild.csv", "--model", "m.nb", "--cutoff", "bad=0.05").out
    )
