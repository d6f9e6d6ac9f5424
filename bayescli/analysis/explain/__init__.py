"""Worked derivations: a query, taken apart by the rules of probability down to the numbers in the file.

- `terms`: the probabilities and formulas that a derivation is made of.
- `rules`: each rule of probability, as a function from a term to a `Step`.
- `prover`: applies rules until only the file's numbers are left. Its subclasses choose the rules: `by_hand` and
  `elimination` for a network, `facts` for facts, and `JointProver` for a joint table.
- `independence`, `equations`: the reasons that a network's graph gives, and the working that facts fall back on.
- `decisions`: rolls back a decision tree, whose values are not probabilities.
- `derivation`: `explain`, which picks a prover and puts its results in reading order.

To add a kind of derivation, subclass `Prover`, write its `rule`, and choose it in `derivation._prove`. Calculation that
is no formula in probabilities goes in `Step.working`. Every output format then shows it.
"""
