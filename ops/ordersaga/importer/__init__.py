"""`ordersaga import`: stock and orders from CSV files, through the REST API."""
