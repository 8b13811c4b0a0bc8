"""The `ordersaga` command, and what it runs: the local stack, the demo, import and audit."""
