"""Prints random jobs for a network as JSON: draw_jobs.py NET SEED COUNT [half].

A job is a target, and evidence on a tenth of the variables, all of them leaves; or on any half of them. The evidence
comes from one forward sample, so that it is possible.
"""

import json
import sys
from random import Random

from tables import read_nodes


def parents_first(nodes):
    """The names in the file's order, but with each after its ancestors."""
    order = {}

    def visit(name):
        if name not in order:
            for parent in nodes[name].parents:
                visit(parent)
            order[name] = None

    for name in nodes:
        visit(name)
    return list(order)


nodes, random = read_nodes(sys.argv[1]), Random(sys.argv[2])
order = parents_first(nodes)
with_children = {parent for node in nodes.values() for parent in node.parents}
leaves = [name for name in nodes if name not in with_children]
jobs = []
for _ in range(int(sys.argv[3])):
    drawn = {}
    for name in order:
        states, parents, entries = nodes[name]
        case = 0
        for parent in parents:
            case = case * len(nodes[parent].states) + drawn[parent]
        size = len(states)
        drawn[name] = random.choices(range(size), entries[case * size : (case + 1) * size])[0]
    if sys.argv[4:] == ["half"]:
        observed = random.sample(order, len(order) // 2)
    else:
        observed = random.sample(leaves, min(len(leaves), max(1, len(nodes) // 10)))
    target = random.choice([name for name in order if name not in observed])
    jobs.append({"target": target, "evidence": {name: nodes[name].states[drawn[name]] for name in observed}})
print(json.dumps(jobs))
