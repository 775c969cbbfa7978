# Lyon's local policy, once it has taken most of its big host back for its own use.
capacity:
  lyon.big: { cpu: 1 }
