"""An ONNX graph of standard operators, in double precision."""

from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from naivete.data.labels import label_array
from naivete.families.terms import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT, Cloud, Curve, Line, Lookup
from naivete.kernels.softmax import NO_EVIDENCE
from naivete.model.formula import NEVER, Formula

_ML = "ai.onnx.ml"


def graph_of(formula: Formula) -> ModelProto:
    formula.refuse(["text", "date"], "ONNX")
    return _Graph(formula).model()


class _Graph:
    """Cells are rows x 1, and evidence is rows x classes."""

    def __init__(self, formula: Formula) -> None:
        self.formula, self.categories = formula, formula.categories
        self.nodes, self.constants, self.inputs = list[Any](), list[Any](), list[Any]()
        plan = formula.plan
        # Our own names must not clash with any column's.
        self.prefix = "_" * (1 + max(len(str(c)) - len(str(c).lstrip("_")) for c in plan.columns))
        self.columns = self._declare_inputs()

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a node's name, or else a constant."""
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
        plan, declare = self.formula.plan, helper.make_tensor_value_info
        used = [column for column, kind in enumerate(plan.kinds) if kind != "ignore"] or [0]
        if isinstance(plan.columns, range) and not any(map(self._is_words, used)):
            self.inputs.append(declare("X", TensorProto.DOUBLE, ["rows", len(plan.columns)]))
            return {column: self.node("Gather", "X", [column], axis=1) for column in used}
        for column in used:
            kind = TensorProto.STRING if self._is_words(column) else TensorProto.DOUBLE
            self.inputs.append(declare(plan.heading(column), kind, ["rows", 1]))
        return {column: plan.heading(column) for column in used}

    def model(self) -> ModelProto:
        formula, node, first = self.formula, self.node, next(iter(self.columns.values()))
        nothing = node("Expand", np.zeros((1, len(formula.classes))), node("Shape", first))
        scores = self._sum(nothing, *map(self._evidence, formula.terms))
        if formula.offset is not None:
            informed = node("Greater", self._total(node("Abs", scores)), NO_EVIDENCE)
            scores = node("Add", scores, node("Where", informed, formula.offset, 0.0))
        scores = node("Add", scores, formula.log_prior)
        if formula.unsmoothed:
            unpriced = np.where(formula.log_prior > NEVER, 0.0, np.inf)
            zeros = self._sum(
                nothing, unpriced, *filter(None, map(self._impossible, formula.terms))
            )
            fewest = node("Add", node("ReduceMin", zeros, axes=[1]), 1e-9)
            scores = node("Where", node("Greater", zeros, fewest), NEVER, scores)
        probabilities = node("Softmax", scores, axis=1)
        worth = scores if formula.costs is None else node("MatMul", probabilities, -formula.costs)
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

    def _output(self, name: str, value: str, dtype: np.dtype, shape: list[Any]) -> Any:
        name = f"output_{name}" if name in self.columns.values() else name
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)

    def _sum(self, *parts: Any) -> str:
        return reduce(lambda first, second: self.node("Add", first, second), parts)

    def _total(self, value: str) -> str:
        return self.node("ReduceSum", value, [1])

    def _cell(self, feature: int) -> str:
        column, transform = self.formula.plan.source(feature)
        return self.node("Log", self.columns[column]) if transform else self.columns[column]

    def _slot(self, feature: int, axis: Any) -> str:
        node, x = self.node, self._cell(feature)
        if isinstance(axis, ndarray):
            passed = node(
                "Cast", node("GreaterOrEqual", x, np.r_[-np.inf, axis]), to=TensorProto.INT64
            )
            return node("Add", self._total(passed), BLANK_SLOT)  # NaN passes no edge at all.
        slots = {value: slot for slot, value in enumerate(axis, FIRST_SLOT)}
        if self._is_words(feature):
            named = {str(value): slot for value, slot in slots.items()} | {"": BLANK_SLOT}
            keys, values = np.array(list(named), object), list(named.values())
        else:
            keys, values = np.array([*slots, np.nan], float), [*slots.values(), BLANK_SLOT]
        arrays = {"keys": keys, "values": np.array(values), "default": np.array([UNSEEN_SLOT])}
        tensors = {f"{name}_tensor": numpy_helper.from_array(a) for name, a in arrays.items()}
        return node("LabelEncoder", x, domain=_ML, **tensors)

    def _looked_up(self, term: Lookup, table: ndarray) -> str:
        slots = [self._slot(feature, axis) for feature, axis in zip(term.features, term.axes)]
        return self.node("GatherND", table, self.node("Concat", *slots, axis=1))

    def _line(self, term: Line, slope: ndarray, intercept: ndarray) -> str:
        node = self.node
        value = x = self._cell(term.features[0])
        if term.threshold is not None:
            value = node("Cast", node("Greater", x, float(term.threshold)), to=TensorProto.DOUBLE)
        return self._unless_blank(x, node("Add", node("Mul", value, slope), intercept))

    def _unless_blank(self, x: str, evidence: str) -> str:
        return self.node("Where", self.node("IsNaN", x), 0.0, evidence)

    def _held(self, x: str, low: Any, high: Any) -> str:
        raised = self.node("Where", self.node("Less", x, low), low, x)
        return self.node("Where", self.node("Greater", x, high), high, raised)

    def _curve(self, term: Curve) -> str:
        node, x, curve = self.node, self._cell(term.features[0]), term.factored()
        gap = node("Sub", self._held(x, curve.low, curve.high), curve.mean)
        less = node("Sub", node("Mul", gap, curve.narrower), curve.apart)
        more = node("Add", node("Mul", gap, curve.both), curve.apart)
        return self._unless_blank(x, node("Sub", curve.peak, node("Mul", less, more)))

    def _cloud(self, term: Cloud) -> str:
        node, x = self.node, self.node("Concat", *map(self._cell, term.features), axis=1)
        z = node(
            "Div", node("Sub", self._held(x, term.low, term.high), term.low), term.high - term.low
        )
        parts = [node("Neg", self._curve(curve)) for curve in term.curves if curve.weight]
        for power, slopes, shifts in zip(term.powers, term.slopes, term.shifts):
            white = node(
                "Add", node("MatMul", z, slopes.reshape(-1, len(term.low)).T), shifts.ravel()
            )
            far = node(
                "ReduceSumSquare", node("Reshape", white, [-1, *shifts.shape]), axes=[2], keepdims=0
            )
            parts.append(node("Mul", node("Log", node("Add", far, 1.0)), -power))
        return self._unless_blank(self._total(z), self._sum(*parts, term.height))

    def _evidence(self, term: Any) -> str:
        if isinstance(term, Lookup):
            return self._looked_up(term, term.evidence)
        if isinstance(term, Line):
            return self._line(term, term.slope, term.intercept)
        return self._curve(term) if isinstance(term, Curve) else self._cloud(term)

    def _impossible(self, term: Any) -> str | None:
        if getattr(term, "impossible", None) is None:
            return None
        if isinstance(term, Lookup) and term.impossible is not None:
            return self._looked_up(term, term.impossible)
        return self._line(term, *term.impossible)
