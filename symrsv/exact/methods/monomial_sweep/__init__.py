"""The monomial sweep: Appendix F's rule without Appendix F's expansion.

Nodes are expanded one at a time from the outcome upward, while a *token* retraces a term's walk backward. A
*state* is a monomial in the nodes not yet expanded, the token's node, and for the token and its ancestors the
number of their out-edges that the term has used. Terms that agree on these have the same future, so they
merge. A second pass, downward, finds each state's worth, and with it every edge's value.

Take ``M = 2*X; Y = X*M``, with X going from 0 to 1. Expanding Y gives the monomial X·M, with the token on
X or on M. Expanding M turns both into 2·X², with the token on X and two of its out-edges used. So each of
those edges gets half of the effect of 2.

| Module | Job |
|---|---|
| `deviations` | The equations as polynomials in the deviations from the background |
| `chains` | Wide equations cut into chains of narrow ones |
| `sweep`, `cost` | The two passes, and a bound on their work |
"""
