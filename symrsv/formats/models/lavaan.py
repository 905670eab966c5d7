"""Structural equations from lavaan's model syntax (Rosseel, 2012).

A parameter keeps its label, or else takes the name that lavaan's ``coef`` gives it: ``y~x``, ``f=~t``,
``y~1``, ``y~~y``. So a fit's estimates and their covariance can be passed on as they are.
"""

from dataclasses import replace

from symrsv.core.inputs import normalise
from symrsv.core.order import ancestors_first
from symrsv.errors import ModelError
from symrsv.formats.models.lavaan_syntax import Relation, read_relations
from symrsv.model.model import Key, Model
from symrsv.model.parser import parse_model
from symrsv.model.tokens import Source, quote

_LONGEST_INLINE = 120
_MAX_CORRELATED = 60


def lavaan_model(text: str, outcome: Key | None = None) -> Model:
    if not isinstance(text, str):
        raise ModelError(f"Give lavaan syntax as text, such as 'y ~ a*x', not {type(text).__name__}.")
    source = Source(normalise(text))
    relations = read_relations(source)
    if not any(relation.operator != "~~" and relation.right for relation in relations):
        raise ModelError("The lavaan text has no regression and no factor. Write one, such as `y ~ a*x`.")
    translation = _Translation(relations, source)
    statements = parse_model(translation.text())
    # Later errors should point at what the user wrote.
    return Model(replace(statements, source=source, offsets=translation.offsets), outcome)


class _Translation:
    def __init__(self, relations: list[Relation], source: Source) -> None:
        self.source = source
        self.offsets: dict[str, int] = {}
        for relation in relations:
            for name in relation.left + relation.right:
                self.offsets.setdefault(name, relation.offset)
        self.parameters: dict[str, str | None] = {}
        """Each with its fixed value, if it has one."""
        self.addends: dict[str, list[str]] = {}
        self.shared: dict[str, str] = {}
        """The nodes that correlated noise adds."""
        self.parents: dict[str, list[str]] = {}
        self.covariances: dict[str, dict[str, str]] = {}
        self.labels = {relation.label for relation in relations}

        self.latent: set[str] = set()
        for relation in relations:
            self._add(relation)
        self._add_intercepts(relations)
        self._add_noise()

    def text(self) -> str:
        lines = [f"parameter {quote(name)}" for name in self.parameters]
        lines += [f"{quote(name)} = {value}" for name, value in self.parameters.items() if value]
        lines += [f"{quote(name)} = {equation}" for name, equation in self.shared.items()]
        lines += [f"{quote(name)} = {' + '.join(addends)}" for name, addends in self.addends.items()]
        return "\n".join(lines)

    def _add(self, relation: Relation) -> None:
        left, right = relation.left, relation.right
        if len(left) > 1 or (len(right) > 1 and relation.operator != "~"):
            # A product's mean and covariances follow from its factors' equations.
            if relation.operator == "=~" or (relation.operator == "~" and right):
                raise self.source.error(
                    "A product such as x:w can only be a predictor, on the right of ~.", relation.offset
                )
            return
        if relation.operator == "=~" and left[0] not in self.latent:
            self.latent.add(left[0])
            self.addends.setdefault(left[0], [])
            relation = replace(relation, value=relation.value or "1")
        coefficient = self._coefficient(relation)
        if relation.operator == "~~":
            if left == right or not _is_zero(coefficient):
                for (one,), (other,) in [(left, right), (right, left)]:
                    self.addends.setdefault(one, [])
                    self.covariances.setdefault(one, {})[other] = coefficient
            return
        (node,), causes = (right, left) if relation.operator == "=~" else (left, right)
        factors = [coefficient] * (coefficient != "1" or not causes) + [*map(quote, causes)]
        self.addends.setdefault(node, []).append("*".join(factors))
        self.parents.setdefault(node, []).extend(causes)

    def _coefficient(self, relation: Relation) -> str:
        value = None if relation.value == "NA" else relation.value
        # equal("y~x") borrows an unlabelled parameter's name as its label.
        name = relation.label or relation.name
        if value and name not in self.labels:
            return value
        if name in self.offsets:
            raise self.source.error(
                f"{name} is both a variable and a coefficient. Rename one; for a product of two variables, "
                "write x:w.",
                relation.offset,
            )
        if value and self.parameters.get(name) not in (None, value):
            raise self.source.error(f"{name} is fixed at two values. Remove one.", relation.offset)
        self.parameters[name] = self.parameters.get(name) or value
        return quote(name)

    def _implied(self, node: str, operator: str, right: tuple[str, ...]) -> str:
        return self._coefficient(Relation((node,), operator, right, self.offsets[node]))

    def _add_intercepts(self, relations: list[Relation]) -> None:
        """An effect through a product depends on its factors' means, so these count even if unwritten."""

        def cycle_error(cycle: list[str]) -> ModelError:
            message = f"The equations have a cycle: {' -> '.join(cycle)}. Remove one of its edges."
            return self.source.error(message, self.offsets[cycle[0]])

        products = [r.right for r in relations if r.operator == "~" and len(r.right) > 1]
        written = {relation.left[0] for relation in relations if not relation.right}
        for node in ancestors_first(
            self.parents, [name for names in products for name in names], cycle_error
        ):
            if node in self.addends and node not in written and node not in self.latent:
                self.addends[node].insert(0, self._implied(node, "~", ()))

    def _add_noise(self) -> None:
        """Factor the residuals' covariance as L D Lᵀ: each passes part of its noise to later ones."""
        left = {node: dict(self.covariances.get(node, {})) for node in self.addends}
        for node, row in left.items():
            if node not in row:
                row[node] = self._implied(node, "~~", (node,))
        for node in self.addends:
            row = left.pop(node)
            variance = row.pop(node)
            noise = f"Normal(0, sqrt({variance}))"
            if len(row) > _MAX_CORRELATED:
                raise self.source.error(
                    f"The noise of {node} is tied to over {_MAX_CORRELATED} others. Use a latent variable.",
                    self.offsets[node],
                )
            if row:
                noise = self._node(f"noise({node})", noise)
            self.addends[node].append(noise)
            for other, covariance in row.items():
                self.addends[other].append(f"{covariance}/{variance}*{noise}")
                del left[other][node]
            later = list(row)
            for place, one in enumerate(later):
                for other in later[place:]:
                    rest = f"({left[one].get(other, '')} - {row[one]}*{row[other]}/{variance})"
                    if len(rest) > _LONGEST_INLINE:
                        rest = self._node(f"cov({one}, {other} | {node})", rest)
                    left[one][other] = left[other][one] = rest

    def _node(self, name: str, equation: str) -> str:
        while name in self.offsets or name in self.parameters or name in self.shared:
            name += "'"
        self.shared[name] = equation
        return quote(name)


def _is_zero(coefficient: str) -> bool:
    return not coefficient.strip("-0.")
