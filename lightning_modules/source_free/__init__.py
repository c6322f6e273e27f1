"""Source-free transfer: borrow ready-made classifiers of other classes, through the tags that relate them."""
