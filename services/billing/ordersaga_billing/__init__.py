"""The billing service: authorizes, captures, voids and refunds through a payment provider."""
