"""Structural equations from lavaan's model syntax (Rosseel, 2012).

A parameter keeps its label, or else takes the name that lavaan's ``coef`` gives it: ``y~x``, ``f=~t``,
``y~1``, ``y~~y``. So a fit's estimates and their covariance can be passed on as they are.

The text does not say all that was fitted: ``sem`` adds covariances, and its options add intercepts or free
the first loadings. The estimates' names do say it, so each call completes the model from its ``params``.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from symrsv.core.inputs import normalise
from symrsv.core.order import ancestors_first
from symrsv.core.terms import ONE, ZERO, Name, Term, apply
from symrsv.errors import ModelError
from symrsv.formats.models.covariance import correlated_noise
from symrsv.formats.models.lavaan_syntax import Relation, read_relations
from symrsv.model.statements import Statements
from symrsv.model.tokens import Source
from symrsv.model.typos import typos

_ESTIMATE = re.compile(r"(.+?)(=~|~~|~)(.+)")
_SHORTEST_SLIP = 6


def lavaan_statements(text: str) -> Statements:
    if not isinstance(text, str):
        raise ModelError(f"Give lavaan syntax as text, such as 'y ~ a*x', not {type(text).__name__}.")
    return LavaanText(text).statements


class LavaanText:
    """A model's lavaan text, and the statements that it gives by itself."""

    def __init__(self, text: str) -> None:
        self.source = Source(normalise(text))
        self.relations = read_relations(self.source)
        if not any(relation.operator != "~~" and relation.right for relation in self.relations):
            raise ModelError("The lavaan text has no regression and no factor. Write one, such as `y ~ a*x`.")
        self.plain = _Translation(self.relations, self.source)
        self.statements = replace(self.plain.statements, origin=self)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return LavaanText, (self.source.text,)

    def completed(self, parameters: Collection[str], columns: Collection[str]) -> Statements | None:
        """The statements with the relations that ``parameters`` name, and no noise on a given predictor."""
        relations = {relation.key: relation for relation in self.relations}
        for named in self._relations_named(parameters):
            written = relations.get(named.key)
            if written is None and named.operator != "=~":
                relations[named.key] = named
            elif written is not None and written.label is None and written.value is None:
                relations[named.key] = replace(named, offset=written.offset)
        for variance in self._standardised(parameters):
            relations.setdefault(variance.key, variance)
        changed = list(relations.values())
        given = [name for name in self.plain.predictors if name in parameters or name in columns]
        if changed == self.relations and self.statements.definitions.keys().isdisjoint(given):
            return None
        statements = _Translation(changed, self.source, given).statements
        statements.parameters |= self.plain.predictors.keys() - statements.definitions.keys()
        return statements

    def _relations_named(self, parameters: Collection[str]) -> Iterator[Relation]:
        """The variances, covariances, intercepts and loadings that have estimates but no parameter yet."""
        offsets = self.statements.offsets
        for name in sorted(set(parameters) - self.statements.estimated):
            if match := _ESTIMATE.fullmatch(name):
                left, right = (
                    tuple(match[1].split(":")),
                    () if match[3] == "1" else tuple(match[3].split(":")),
                )
                if (match[2] == "~") == (not right) and all(variable in offsets for variable in left + right):
                    yield Relation(left, match[2], right, offsets[left[0]], is_freed=True)

    def _standardised(self, parameters: Collection[str]) -> Iterator[Relation]:
        """With ``std.lv``, a first loading is estimated, and the factor's variance is an unreported 1."""
        unreported = {
            name
            for name in self.statements.estimated
            if name not in parameters and _reversed(name) not in parameters
        }
        if unreported <= {f"{factor}~~{factor}" for factor in self.plain.latent}:
            for factor, loading in self.plain.first_loadings.items():
                if f"{factor}~~{factor}" in unreported and (loading.label or loading.name) in parameters:
                    yield Relation((factor,), "~~", (factor,), self.statements.offsets[factor], value=ONE)


def _reversed(covariance: str) -> str:
    return "~~".join(covariance.split("~~")[::-1])


class _Translation:
    """Relations as ``statements``. The predictors that are ``given`` have values, and so no equation."""

    def __init__(self, relations: list[Relation], source: Source, given: Collection[str] = ()) -> None:
        self.source = source
        self.statements = Statements(source, decimals="." in re.sub(r"[^\W\d][\w.]*|[#!].*", "", source.text))
        self.offsets = self.statements.offsets
        for relation in relations:
            for name in relation.left + relation.right:
                self.offsets.setdefault(name, relation.offset)
        self.labels = {relation.label for relation in relations}
        self.addends: dict[str, list[Term]] = {}
        self.parents: dict[str, list[str]] = {}
        self.covariances: dict[str, dict[str, Term]] = {}
        self.intercepts: dict[str, Term] = {}
        self.latent: dict[str, list[str]] = {}
        """Each factor's indicators."""
        self.first_loadings: dict[str, Relation] = {}
        """Those that lavaan fixes unasked."""

        for relation in relations:
            self._add(relation)
        self.predictors = {
            name: None for name in self.offsets if name not in self.parents and name not in self.latent
        }
        """The observed variables without causes."""
        self._add_intercepts(relations)
        self._add_noise([name for name in given if name in self.addends])
        self.statements.definitions |= {node: apply("+", *terms) for node, terms in self.addends.items()}
        self.statements.estimated = self.statements.parameters - self.statements.definitions.keys()
        self.statements.parameters |= _lookalikes(self.predictors.keys() - self.addends.keys(), self.offsets)

    def _add(self, relation: Relation) -> None:
        left, right = relation.left, relation.right
        if len(left) > 1 or (len(right) > 1 and relation.operator != "~"):
            if relation.operator == "=~" or (relation.operator == "~" and right):
                raise self.source.error(
                    "A product such as x:w can only be a predictor, on the right of ~.", relation.offset
                )
            # A product's mean and covariances follow from its factors' equations, so this goes unused.
            self._coefficient(relation)
        elif relation.operator == "~~":
            coefficient = self._coefficient(relation)
            if left == right or coefficient != ZERO:
                for (one,), (other,) in [(left, right), (right, left)]:
                    self.addends.setdefault(one, [])
                    self.covariances.setdefault(one, {})[other] = coefficient
        elif relation.operator == "=~":
            self._add_loading(relation)
        elif right:
            self._add_edge(left[0], self._coefficient(relation), right)
        else:
            self.intercepts[left[0]] = self._coefficient(relation)
            self.addends.setdefault(left[0], []).append(self.intercepts[left[0]])

    def _add_loading(self, relation: Relation) -> None:
        (factor,) = relation.left
        self.addends.setdefault(factor, [])
        indicators = self.latent.setdefault(factor, [])
        for indicator in relation.right:
            if not indicators and relation.value is None and not relation.is_freed:
                self.first_loadings[factor] = relation
                relation = replace(relation, value=ONE if relation.start is None else relation.start)
            indicators.append(indicator)
            self._add_edge(indicator, self._coefficient(relation), (factor,))

    def _add_edge(self, node: str, coefficient: Term, causes: tuple[str, ...]) -> None:
        factors = [coefficient] * (coefficient != ONE) + [Name(cause) for cause in causes]
        self.addends.setdefault(node, []).append(apply("*", *factors))
        self.parents.setdefault(node, []).extend(causes)

    def _coefficient(self, relation: Relation) -> Term:
        # equal("y~x") borrows an unlabelled parameter's name as its label.
        name, value = relation.label or relation.name, relation.value
        if value is not None and name not in self.labels:
            return value
        if name in self.offsets:
            raise self.source.error(
                f"{name} is both a variable and a coefficient. Rename one; for a product of two variables, "
                "write x:w.",
                relation.offset,
            )
        if value is not None and self.statements.definitions.setdefault(name, value) != value:
            raise self.source.error(f"{name} is fixed at two values. Remove one.", relation.offset)
        self.statements.parameters.add(name)
        return Name(name)

    def _implied(self, node: str, operator: str, right: tuple[str, ...]) -> Term:
        return self._coefficient(Relation((node,), operator, right, self.offsets[node]))

    def _add_intercepts(self, relations: list[Relation]) -> None:
        """An effect through a product depends on its factors' means, so these count even if unwritten."""

        def cycle_error(cycle: list[str]) -> ModelError:
            message = f"The equations have a cycle: {' -> '.join(cycle)}. Remove one of its edges."
            return self.source.error(message, self.offsets[cycle[0]])

        factors = [name for r in relations if r.operator == "~" and len(r.right) > 1 for name in r.right]
        for node in ancestors_first(self.parents, factors, cycle_error):
            if node in self.addends and node not in self.intercepts and node not in self.latent:
                self.intercepts[node] = self._implied(node, "~", ())
                self.addends[node].insert(0, self.intercepts[node])

    def _add_noise(self, given: list[str]) -> None:
        # lavaan takes the only indicator of a factor to measure it without error.
        loadings = [indicator for indicators in self.latent.values() for indicator in indicators]
        sole = {
            found[0] for found in self.latent.values() if len(found) == 1 and loadings.count(found[0]) == 1
        }
        matrix = {node: dict(self.covariances.get(node, {})) for node in self.addends}
        for node, row in matrix.items():
            if node not in row:
                is_exact = node in sole and node not in self.latent and not row
                row[node] = ZERO if is_exact else self._implied(node, "~~", (node,))
        # Of the given predictors, only those matter that say something about noise that is left.
        drawn = [node for node in matrix if node not in given]
        tied = dict.fromkeys(drawn)
        for node in drawn:
            for other in matrix[node].keys() - tied.keys():
                tied[other] = None
                drawn.append(other)
        known = {
            node: apply("+", Name(node), apply("neg", self._mean(node))) for node in given if node in tied
        }
        for node in given:
            del self.addends[node]
        matrix = {node: row for node, row in matrix.items() if node in tied}
        for node, noise in correlated_noise(matrix, known, self._node).items():
            self.addends[node] += noise

    def _mean(self, predictor: str) -> Term:
        return (
            self.intercepts[predictor] if predictor in self.intercepts else self._implied(predictor, "~", ())
        )

    def _node(self, name: str, equation: Term) -> Term:
        statements = self.statements
        while name in self.offsets or name in statements.parameters or name in statements.definitions:
            name += "'"
        statements.definitions[name] = equation
        return Name(name)


def _lookalikes(predictors: Collection[str], variables: Collection[str]) -> set[str]:
    """The predictors that the rule on typos might suspect, but that are no slips of the pen.

    Columns of data often differ in one letter, as ``meduc`` and ``feduc`` do. So only a name that drops a
    letter within another, or swaps two, stays suspect.
    """
    slips = set()
    for name in variables:
        for place in range(1, len(name) - 2) if _SHORTEST_SLIP <= len(name) <= 200 else ():
            before, pair, after = name[:place], name[place : place + 2], name[place + 2 :]
            if pair.isalpha() and pair.islower() and before[-1].isalpha():
                slips |= {before + pair[1] + after, before + pair[::-1] + after} - {name}
    return {name for name, _ in typos(predictors, variables)} - slips
