"""A network is an `nn.Sequential` of named stages, so "the first n layers" is `network[:n]`.

An architecture is a function from the number of classes to a freshly initialised network. The last stage is the
classifier, and no stage may write to its input.
"""
