"""An identifiable effect as a short formula in the observed distribution.

The formula is always worked out in a diagram. An effect that a CPDAG, a MAG or a PAG identifies has one
expression for the whole class (Definition 5), so one member, read as a diagram, serves: its only constraints
on the distribution are the independences that the whole class shares.
"""

from symrsv.graphs.adjustment import BackDoors
from symrsv.graphs.structure import closure, components, image
from symrsv.identification.estimands import Algebra, Conditional, Product, multiply, separate_sums
from symrsv.identification.exchange import Query


def effect_formula(algebra: Algebra, asked: Query, exchanged: Query) -> Product:
    """The adjustment formula if there is one, or else Algorithm 1's. ``exchanged`` is after rule 2."""
    for query in dict.fromkeys((asked, exchanged)):
        if adjusted := _adjustment(algebra, query):
            return adjusted
    relevant = exchanged.relevant(algebra.diagram)
    joint = algebra.sum_over(relevant & ~exchanged.outcome & ~exchanged.given, q_formula(algebra, relevant))
    if exchanged.given:
        multiply(joint, algebra.sum_over(exchanged.outcome, joint).items(), -1)
    return algebra.merged(joint)


def _adjustment(algebra: Algebra, query: Query) -> Product | None:
    diagram = algebra.diagram
    # Rule 3: setting a node with no directed path left to the outcome or the condition changes nothing.
    treatment = query.treatment & image(diagram.parents, query.relevant(diagram))
    if image(diagram.descendants, query.treatment) & query.given:
        return None
    adjusted: int | None = 0
    if treatment:
        adjusted = BackDoors(diagram, diagram, treatment, query.outcome).set_nearest_outcome(query.given)
    if adjusted is None:
        return None
    product: Product = {algebra.conditional(query.outcome, treatment | adjusted | query.given): 1}
    if adjusted:
        product[algebra.conditional(adjusted, query.given)] = 1
    return separate_sums(adjusted, product)


def q_formula(algebra: Algebra, target: int) -> Product:
    """Q[target], which must be identifiable, as the product over its c-components (equation 1)."""
    product: Product = {}
    for component in components(algebra.diagram.spouses, target):
        multiply(product, _component_formula(algebra, component).items())
    return product


def _component_formula(algebra: Algebra, target: int) -> Product:
    """Lemma 1 for many nodes at once: keep the target's ancestors, then its c-component, and so on."""
    diagram = algebra.diagram
    district = closure(diagram.spouses, target, image(diagram.ancestors, target))
    product: Product = {}
    earlier = 0
    for node in diagram.ordered(district):
        # Of all the nodes before it, a node depends on its c-component among them, and on that one's parents.
        confounded = closure(diagram.spouses, 1 << node, earlier)
        product[Conditional(1 << node, (confounded | image(diagram.parents, confounded)) & ~(1 << node))] = 1
        earlier |= 1 << node
    while district != target:
        ancestors = closure(diagram.parents, target, district)
        assert ancestors != district, "Q[target] is not identifiable"
        marginal = algebra.sum_over(district & ~ancestors, product)
        district = closure(diagram.spouses, target, ancestors)
        product = marginal if district == ancestors else _factor(algebra, marginal, ancestors, district)
    return product


def _factor(algebra: Algebra, marginal: Product, nodes: int, district: int) -> Product:
    """Q[district] from Q[nodes]: the product of each of its nodes' conditionals on the nodes before it."""
    product: Product = {}
    for node in reversed(algebra.diagram.ordered(nodes)):
        if not district:
            break
        smaller = algebra.sum_over(1 << node, marginal)
        if district >> node & 1:
            multiply(multiply(product, marginal.items()), smaller.items(), -1)
            district &= ~(1 << node)
        marginal = smaller
    return product
