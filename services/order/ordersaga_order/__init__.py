"""The order service: accepts orders, and alone decides between confirming and undoing."""
