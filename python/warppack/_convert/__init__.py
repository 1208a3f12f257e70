"""`warppack convert`. A format's library is imported only once that format is met."""
