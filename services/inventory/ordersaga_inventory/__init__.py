"""The inventory service: counts stock, and reserves all of an order's lines or none."""
