"""The shipping service: books carriers, keeps the pack list, and reports dispatch."""
