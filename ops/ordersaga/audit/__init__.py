"""`ordersaga audit`: checks the five guarantees across every database and ledger."""
