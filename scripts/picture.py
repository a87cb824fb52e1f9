"""Draw the README's picture."""

from pathlib import Path

from matplotlib.figure import Figure

from naivete import NaiveBayes, read_table

root = Path(__file__).parents[1]
iris = read_table(root / "examples/iris.csv")
model = NaiveBayes().fit(iris, "species")
figure = Figure((10, 3.8), layout="constrained")
left, right = figure.subplots(1, 2)
model.plot("petal_length", ax=left)
model.explain(iris).plot(row=56, ax=right)
figure.savefig(root / "docs/iris.png", dpi=110, metadata={"Software": None})
