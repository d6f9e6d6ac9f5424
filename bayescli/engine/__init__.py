"""Variable elimination over numbered variables: factors in, numbers out. It knows no names.

Read `problem`, `ordering` and `elimination` for the algorithm, and then `planner` and `engine` for how it is run.
`kernel` and `arrays` multiply the tables, `slicing` fits them into memory, and `batches` takes many cases at once.
`mpe` and `search` find most probable explanations, and `minibuckets` makes proposals for importance sampling.
"""
