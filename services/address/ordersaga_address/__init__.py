"""The address service: validates and normalises addresses by each country's rules."""
