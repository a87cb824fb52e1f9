"""An ONNX graph of standard operators, in double precision."""

from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from naivete.data.labels import label_array
from naivete.kernels.slots import BLANK_SLOT, UNSEEN_SLOT
from naivete.kernels.tolerances import DRIFT
from naivete.model.formula import NEVER, Formula
from naivete.terms.imputation import CONVERGED
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal
from naivete.terms.student_t import Dependence, StudentT

_ML = "ai.onnx.ml"


def graph_of(formula: Formula) -> ModelProto:
    formula.refuse(["text", "date"], "ONNX")
    return _Graph(formula).model()


class _Graph:
    """Builds the graph. A column's cells are rows x 1, and evidence is rows x classes."""

    def __init__(self, formula: Formula) -> None:
        self.formula, self.categories = formula, formula.categories
        self.nodes, self.constants, self.inputs = list[Any](), list[Any](), list[Any]()
        schema = formula.schema
        # Our own names must not clash with any column's.
        self.prefix = "_" * (1 + max(len(str(c)) - len(str(c).lstrip("_")) for c in schema.columns))
        self.columns = self._declare_inputs()

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. Inputs that are not names become constants."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{self.prefix}n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, order="C"), name))
        return name

    def _is_words(self, feature: int) -> bool:
        return not all(isinstance(v, int | float) for v in self.categories.get(feature, ()))

    def _declare_inputs(self) -> dict[int, str]:
        """One matrix for unnamed numbers; else one input for each column that is not ignored."""
        schema, declare = self.formula.schema, helper.make_tensor_value_info
        used = schema.used or [0]
        if isinstance(schema.columns, range) and not any(map(self._is_words, used)):
            self.inputs.append(declare("X", TensorProto.DOUBLE, ["rows", len(schema.columns)]))
            return {column: self.node("Gather", "X", [column], axis=1) for column in used}
        for column in used:
            kind = TensorProto.STRING if self._is_words(column) else TensorProto.DOUBLE
            self.inputs.append(declare(schema.heading(column), kind, ["rows", 1]))
        return {column: schema.heading(column) for column in used}

    def model(self) -> ModelProto:
        formula, node, first = self.formula, self.node, next(iter(self.columns.values()))
        no_evidence = node("Expand", np.zeros((1, len(formula.classes))), node("Shape", first))
        scores = self._sum(no_evidence, *map(self._evidence, formula.terms))
        if formula.offset is not None:
            informed = node("Greater", self._total(node("Abs", scores)), formula.offset.threshold)
            scores = node("Add", scores, node("Where", informed, formula.offset.values, 0.0))
        scores = node("Add", scores, formula.log_prior)
        if formula.zeros:
            # Only the classes with the fewest factors of 0 stay possible.
            without_prior = np.where(formula.log_prior > NEVER, 0.0, np.inf)
            zeros = self._sum(no_evidence, without_prior, *map(self._evidence, formula.zeros))
            fewest = node("Add", node("ReduceMin", zeros, axes=[1]), DRIFT)
            scores = node("Where", node("Greater", zeros, fewest), NEVER, scores)
        probabilities = node("Softmax", scores, axis=1)
        worth = self._worth(scores, probabilities)
        labels = label_array(formula.classes)
        labels = np.array(list(map(str, labels)), object) if labels.dtype == object else labels
        label = node("Gather", labels, node("ArgMax", worth, axis=1, keepdims=0))
        outputs = [
            self._output("label", label, labels.dtype, ["rows"]),
            self._output("probabilities", probabilities, np.dtype(float), ["rows", len(labels)]),
        ]
        return helper.make_model(
            helper.make_graph(self.nodes, "naivete", self.inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_ML, 4)],
            ir_version=9,
            producer_name="naivete",
        )

    def _worth(self, scores: str, probabilities: str) -> str:
        """Rows x classes. The prediction is the class where it is highest."""
        node, costs, cutoff = self.node, self.formula.rule.costs, self.formula.rule.cutoff
        worth = scores if costs is None else node("MatMul", probabilities, -costs)
        if cutoff is None:
            return worth
        reaches = node("GreaterOrEqual", probabilities, cutoff.probability)
        is_named = np.arange(len(self.formula.classes)) == cutoff.k
        return node("Where", is_named, node("Where", reaches, np.inf, -np.inf), worth)

    def _output(self, name: str, value: str, dtype: np.dtype, shape: list[Any]) -> Any:
        name = f"output_{name}" if name in self.columns.values() else name
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)

    def _sum(self, *parts: Any) -> str:
        return reduce(lambda first, second: self.node("Add", first, second), parts)

    def _total(self, value: str) -> str:
        return self.node("ReduceSum", value, [1])

    def _cell(self, feature: int) -> str:
        column, transform = self.formula.schema.source(feature)
        x = self.columns[column]
        if not self._is_words(feature):
            for mark in self.formula.schema.marks.numbers:
                x = self.node("Where", self.node("Equal", x, mark), np.nan, x)
        return self.node("Log", x) if transform else x

    def _slot(self, feature: int, axis: Any) -> str:
        node, x = self.node, self._cell(feature)
        if isinstance(axis, ndarray):
            passed = node(
                "Cast", node("GreaterOrEqual", x, np.r_[-np.inf, axis]), to=TensorProto.INT64
            )
            return node("Add", self._total(passed), BLANK_SLOT)  # NaN passes no edge at all.
        slots = axis.slots
        if self._is_words(feature):
            named = {str(value): slot for value, slot in slots.items()}
            named |= dict.fromkeys(["", *self.formula.schema.blank_marks], BLANK_SLOT)
            keys, values = np.array(list(named), object), list(named.values())
        else:
            keys, values = np.array([*slots, np.nan], float), [*slots.values(), BLANK_SLOT]
        arrays = {"keys": keys, "values": np.array(values), "default": np.array([UNSEEN_SLOT])}
        tensors = {f"{name}_tensor": numpy_helper.from_array(a) for name, a in arrays.items()}
        return node("LabelEncoder", x, domain=_ML, **tensors)

    def _lookup(self, term: Lookup) -> str:
        slots = [self._slot(feature, axis) for feature, axis in zip(term.features, term.axes)]
        return self.node("GatherND", term.evidence_by_slot, self.node("Concat", *slots, axis=1))

    def _linear(self, term: Linear) -> str:
        node = self.node
        value = x = self._cell(term.features[0])
        if term.domain.is_binary:
            above = node("Greater", x, float(term.domain.threshold))
            value = node("Cast", above, to=TensorProto.DOUBLE)
        return self._unless_blank(x, node("Add", node("Mul", value, term.slope), term.intercept))

    def _unless_blank(self, x: str, evidence: str) -> str:
        return self.node("Where", self.node("IsNaN", x), 0.0, evidence)

    def _clipped(self, x: str, low: Any, high: Any) -> str:
        raised = self.node("Where", self.node("Less", x, low), low, x)
        return self.node("Where", self.node("Greater", x, high), high, raised)

    def _normal(self, term: Normal) -> str:
        node, x, form = self.node, self._cell(term.features[0]), term.factored()
        deviation = node("Sub", self._clipped(x, form.low, form.high), form.mean)
        difference = node("Sub", node("Mul", deviation, form.scale_gap), form.mean_gap)
        both = node("Add", node("Mul", deviation, form.scale_sum), form.mean_gap)
        return self._unless_blank(x, node("Sub", form.peak, node("Mul", difference, both)))

    def _dependence(self, term: Dependence) -> str:
        node, scaled = self.node, self._scaled_and_filled(term.joint)
        whitening, shift, exponents, constant = term.joint.densities
        marginals = (own for own in term.joint.marginals.split() if not own.is_silent)
        parts = [node("Neg", self._normal(marginal)) for marginal in marginals]
        for exponent, matrices, shifts in zip(exponents, whitening, shift):
            products = node("MatMul", scaled, matrices.reshape(-1, len(term.features)).T)
            whitened = node("Reshape", node("Add", products, shifts.ravel()), [-1, *shifts.shape])
            distance = node("ReduceSumSquare", whitened, axes=[2], keepdims=0)
            parts.append(node("Mul", node("Log", node("Add", distance, 1.0)), -exponent))
        return self._unless_blank(self._total(scaled), self._sum(*parts, constant))

    def _scaled_and_filled(self, joint: StudentT) -> str:
        """The measurements scaled to run from 0 to 1, with their blanks imputed.

        Blanks stay NaN in a row that has too many.
        """
        node, (low, high) = self.node, joint.limits
        x = node("Concat", *map(self._cell, joint.features), axis=1)
        scaled = node("Div", node("Sub", x, low), high - low)
        is_far = node("Greater", node("Abs", node("Sub", scaled, 0.5)), joint.reach)
        scaled = node("Where", is_far, np.nan, self._clipped(scaled, 0.0, 1.0))
        if (imputation := joint.imputation) is None:
            return scaled
        is_blank = node("IsNaN", scaled)
        blanks = node("Cast", is_blank, to=TensorProto.DOUBLE)
        start = node("Mul", node("Sub", scaled, imputation.mean), imputation.scale)
        solved = imputation.solve(_GraphAlgebra(self, blanks), node("Where", is_blank, 0.0, start))
        guesses = node("Add", node("Div", solved, imputation.scale), imputation.mean)
        has_many = node("Greater", self._total(blanks), float(imputation.most_blanks))
        return node("Where", has_many, scaled, self._clipped(guesses, 0.0, 1.0))

    def _evidence(self, term: Any) -> str:
        shapes: Any = {
            Lookup: self._lookup,
            Linear: self._linear,
            Normal: self._normal,
            Dependence: self._dependence,
        }
        return next(write for shape, write in shapes.items() if isinstance(term, shape))(term)


class _GraphAlgebra:
    """`terms.imputation.Algebra`, on nodes. `blanks` is 1 for a blank cell, and else 0."""

    def __init__(self, graph: _Graph, blanks: str) -> None:
        self.node, self.blanks = graph.node, blanks

    def at_blanks(self, matrix: ndarray, vector: str) -> str:
        return self.node("Mul", self.node("MatMul", vector, matrix.T), self.blanks)

    def dot(self, first: str, second: str) -> str:
        return self.node("ReduceSum", self.node("Mul", first, second), [1])

    def ratio(self, above: str, below: str) -> str:
        is_usable = self.node("Greater", below, CONVERGED)
        return self.node("Div", above, self.node("Where", is_usable, below, np.inf))

    def add_scaled(self, vector: str, factor: str, other: str, sign: int = 1) -> str:
        return self.node("Add" if sign > 0 else "Sub", vector, self.node("Mul", factor, other))
