"""HTTP basics that all services share."""
