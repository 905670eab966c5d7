"""The value sweep: Theorem 8 for all paths at once, for any equations whose values repeat.

The equations are evaluated once, in order, for all worlds together, while a *token* walks down a path from
the root. A *state* is the token's node, the values that later equations still need, and for each game on the
path that is still open, how many of its edges have been switched on and off. Worlds that agree on these have
the same future, so they merge. A second pass, backward, finds each state's worth, and with it every edge's
value.

Take ``M = max(A, B); Y = M*C``. Once M is known, A and B are forgotten. The worlds in which A alone, B alone
or both have moved all give M = 1, so ``Y = M*C`` is worked out for one state and not for three.

| Module | Job |
|---|---|
| `schedule`, `tallies` | The order of the steps, and the values that each reads, writes and keeps |
| `registers` | What a step computes |
| `moves`, `ballots` | The ways in which a state goes on through a step |
| `layers` | Weights forward and worths backward, along those moves |
| `affine` | Merging states that differ only in values in which the outcome is linear |
| `counts` | Merging states that differ only in the counts of a wide game |
| `sweep`, `cost` | The two passes, and a bound on their work |
"""
